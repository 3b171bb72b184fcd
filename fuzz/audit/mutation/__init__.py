"""Breaks machine code on purpose, to see whether the prover notices."""
