"""Runs and reduces a bug report's own Java file. The same JVM with -Xint says what the program should do."""
