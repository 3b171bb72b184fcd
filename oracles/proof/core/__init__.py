"""What a proof is made of: values, states, obligations, operations, and the check of an invariant."""
