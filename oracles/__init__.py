"""What judges compiled code: the interpreter, the traced rules and the prover."""
