"""The prover. `prover` states the argument."""
