"""From the nmethods of a real JVM to verdicts."""
