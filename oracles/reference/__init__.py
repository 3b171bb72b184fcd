"""The reference interpreter, which says what a program means, and the outcomes that compiled code must match.

`interpreter` is the way in. `execution` runs statements and `evaluation` expressions, on `own_heap` or on the
machine's heap. `timeline` replays the timing that a run saw, and `hot_loops` speeds up long loops.
"""
