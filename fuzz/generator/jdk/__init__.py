"""Programs, poll probes, inputs and JVM flags for real JDKs."""
