"""Follows running JVMs, and records the nmethods that C2 installs in them."""
