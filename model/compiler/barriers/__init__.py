"""Each collector's barrier set: what the compiler adds to heap accesses."""
