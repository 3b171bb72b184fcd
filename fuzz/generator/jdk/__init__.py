"""Programs, inputs and JVM flags for real JDKs: the model's programs, and what C2's loop optimizations need."""
