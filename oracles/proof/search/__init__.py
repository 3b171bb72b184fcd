"""Guesses invariants, and looks for paths that break a rule. No proof depends on this code being right."""
