"""This subject is oopsieve's own compiler, whose code runs in the emulator."""
