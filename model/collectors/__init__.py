"""Hostile collectors that mark, move, heal and free objects in emulated memory."""
