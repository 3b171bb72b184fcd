"""The prover. `prover` is its entry, and `checker.proof` states the argument."""
