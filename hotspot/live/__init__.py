"""A running JVM, read from outside: its tables, symbols, classes, interpreter and code cache."""
