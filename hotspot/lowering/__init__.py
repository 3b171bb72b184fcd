"""Program to Java."""
