"""Puts refutations and barriers into words. No verdict depends on this code."""
