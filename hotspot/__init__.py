"""Real HotSpot: its printed machine code, read into NMethod."""
