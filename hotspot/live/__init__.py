"""What a dump does not say, read from the memory of the JVM that prints it."""
