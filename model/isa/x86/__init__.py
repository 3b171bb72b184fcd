"""x86-64 as HotSpot uses it on Linux."""
