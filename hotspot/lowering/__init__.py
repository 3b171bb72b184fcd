"""Writes a program as a Java class that the harness in java/ can run and check."""
