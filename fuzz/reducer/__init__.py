"""Shrinks a failing case. `search` states the principles."""
