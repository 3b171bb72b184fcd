"""Programs: a small typed, structured IR with Java's semantics, and its text form."""
