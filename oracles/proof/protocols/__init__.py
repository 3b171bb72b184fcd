"""The axioms of each protocol: which rules apply, what its routines promise, and what it asks of the code in return."""
