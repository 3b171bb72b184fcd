"""Cases are the inputs that a user can save and replay. This package holds them as data, and their text."""
