"""Which locals the interpreter may still read, at each point where it can take over."""

from __future__ import annotations

from typing import assert_never

from ..nmethod import Resume
from . import program as ir
from .walk import assigned_local, expressions

Live = frozenset[str]
_NONE: Live = frozenset()


class MethodLiveness:
    def __init__(self, method: ir.Method) -> None:
        self.live: dict[tuple[int, Resume], Live] = {}
        self._reads: dict[int, Live] = {}
        self._read_first: dict[int, Live] = {}  # loop -> what a trip may read before writing it
        self._locked = _NONE  # a return unlocks these
        self._after_throw = _NONE
        self._block(method.body, _NONE, _NONE)

    def _block(self, block: ir.Block, live: Live, at_break: Live) -> Live:
        """Given what is live after the block and where a `break` leads, returns what is live before it."""
        for statement in reversed(block):
            site = statement.site
            if site not in self._reads:
                self._reads[site] = frozenset(e.name for e in expressions(statement) if isinstance(e, ir.Local))
            reads = self._reads[site]
            if isinstance(statement, (ir.Assign, ir.Atomic, ir.Call, ir.ReferentLoad, ir.ArrayCopy, ir.Poll)):
                if local := assigned_local(statement):
                    live -= {local.name}
                self.live[site, Resume.AFTER] = live
            elif isinstance(statement, ir.If):
                live = self._block(statement.then, live, at_break) | self._block(statement.otherwise, live, at_break)
            elif isinstance(statement, ir.Loop):
                live = self._loop(statement, live, reads)
            elif isinstance(statement, ir.Synchronized):
                outer, self._locked = self._locked, self._locked | reads
                live = self._block(statement.body, live | reads, at_break | reads)
                self._locked = outer
            elif isinstance(statement, ir.Try):
                outer, self._after_throw = self._after_throw, live
                live = self._block(statement.body, live, at_break)
                self._after_throw = outer
            elif isinstance(statement, ir.Break):
                live = at_break
            elif isinstance(statement, ir.Return):
                live = self._locked
            else:
                assert_never(statement)
            live = self.live[site, Resume.BEFORE] = live | reads | self._after_throw
        return live

    def _loop(self, loop: ir.Loop, after: Live, reads: Live) -> Live:
        if loop.site not in self._read_first:
            self._read_first[loop.site] = self._block(loop.body, _NONE, _NONE)
        at_test = self.live[loop.site, Resume.AT_TEST] = after | reads | self._read_first[loop.site]
        self._block(loop.body, at_test, after)
        return at_test
