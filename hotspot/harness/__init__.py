"""Compiles and runs the Java in `java/`, which checks generated programs from within the JVM."""
