"""A protocol is one collector's contract with compiled code, in a range of releases.

Each has a file here. It says how the protocol is recognized from what a JVM has, which routines belong to it, and where
each of its facts comes from. No fact comes from C2's code, as a bad patch changes all of that at once. The axioms of
the same name, in oracles/proof/protocols/, say which rules apply and what the routines promise.
"""
