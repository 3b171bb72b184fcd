"""From the machine code that HotSpot prints to NMethod."""
