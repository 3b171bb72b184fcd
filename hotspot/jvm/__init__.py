"""Starts JVMs, and asks a JDK which collectors and flags it has."""
