"""Shrinks a failing case. `greedy` states the principles."""
