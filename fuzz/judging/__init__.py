"""This package calls the oracles: the emulator for a program, the prover for an nmethod, and both for a case."""
