"""A model of HotSpot: the IR, a compiler, collectors, and the machine that runs them."""
