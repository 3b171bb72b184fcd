"""Real HotSpot: programs as Java, the JVMs that run them, and the machine code that those print."""
