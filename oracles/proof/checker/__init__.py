"""Decides what is proved. Nothing else in the prover can give that verdict."""
