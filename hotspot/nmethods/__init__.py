"""Joins a record to its JVM's facts to make an NMethod, and saves both in a file."""
