"""Code that no known edge reaches.

A bare dump leaves out most null-check edges and all handler edges. The code that they lead to is
executed here from a state of which nothing is known. That suffices for the usual case, an
uncommon trap that needs no value.
"""

from __future__ import annotations

from ...model.nmethod.locations import RAX, STACK
from . import terms as t
from .axioms import DISARMED, EPOCH
from .calls import SAVED_RBP
from .executor import Executor
from .state import Kind, State, Taint, Value, junk
from .verdict import Result, Verdict

MAX_SEGMENTS = 8
_PADDING = ("nop", "hlt", "int3")


def check_hidden_code(executor: Executor) -> tuple[bool, Result | None]:
    """Returns whether there is any, and a verdict if it stands in the way of all proofs."""
    flow, nmethod = executor.flow, executor.nmethod
    if nmethod.tables_complete:
        return False, None
    hidden = [pc for pc in flow.instructions if pc > nmethod.entry and pc not in flow.predecessors]
    starts, covered, joins = [], set(), set()
    for pc in hidden:
        if pc not in covered and flow.instructions[pc].mnemonic not in _PADDING:
            starts.append(pc)
            pending = [pc]
            while pending:
                for successor in flow.successors(pending.pop()):
                    if successor in covered or successor in starts:
                        joins.add(successor)
                    elif successor not in flow.predecessors:
                        covered.add(successor)
                        pending.append(successor)
    executor = Executor(flow, executor.axioms, joins)
    for start in starts:
        if not _is_harmless(executor, start):
            return True, _unreached(start)
    return bool(starts), None


def _unreached(pc: int) -> Result:
    return Result(Verdict.UNKNOWN, "a safepoint or exit that no known edge reaches", pc)


def _is_harmless(executor: Executor, start: int) -> bool:
    state = State(rsp=8 - executor.nmethod.frame_size)
    state.values.update(dict.fromkeys(range(STACK), junk(Taint.UNSURE | Taint.UNHEALED)))
    state.values.update({EPOCH: Value(t.variable()), SAVED_RBP: Value(t.variable(), Kind.CALLER_RBP)})
    state.learn(DISARMED, t.ZERO)
    state.values[RAX] = Value(t.variable(), Kind.UNTYPED)  # a handler's exception
    executor.axioms.received(state, state.values[RAX])
    pending = [(start, state)]
    for _ in range(MAX_SEGMENTS):
        segment = executor.run(*pending.pop())
        pending += [(exit_.edge.target, exit_.state) for exit_ in segment.exits]
        if segment.findings.obligations or not pending:
            return not segment.findings.obligations
    return False
