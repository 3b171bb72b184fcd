"""This subject is the C2 compiler of real JDKs."""
