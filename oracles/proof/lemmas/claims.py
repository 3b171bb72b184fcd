"""Claims about one emitted expression, over all of its inputs.

The rules allow whatever does no harm, such as a strip that is too short. A lemma says what the
expression must be exactly. Its terms come from the machine code of a snippet; only the claim is written here.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ....model.nmethod import NMethod, Routine
from ....model.nmethod.instructions import Mem
from ..core.verdict import Result, Verdict
from ..isa.catalog import cpu_of
from ..smt import terms as t
from ..smt.solver import SolverLimit, contradict_as_integers, evaluate, find_model
from ..smt.terms import Term
from .snippets import Snippet

# Stated here afresh, so that a mistake in the model's collector cannot become part of a claim.
HAS_FORWARDED, EVACUATION, TRAVERSAL = 1, 4, 16
LEGAL_GC_STATES = (0, 1, 2, 3, 5, 9, 17)  # those that a mutator can see, traversal mode included
ALL_GC_STATES = range(32)
_BROOKS_OFFSET = -8


def strip_limit(nmethod: NMethod, stride: int, span: int) -> Result:
    """
    `next` is `i` moved towards `limit` by min(distance, span), without wrapping, for every positive span.
    The snippet takes `i` and `limit`, and runs `do { i += stride } while (i < limit)` or its mirror image.
    """
    assert nmethod.signature
    cpu = cpu_of(nmethod)
    types = nmethod.signature.parameters
    width = 32 if types[0] == "int" else 64
    with t.term_scope():
        start, limit, any_span = (t.variable(width) for _ in range(3))
        arguments = dict(
            zip(cpu.argument_locations(types, cpu.java_arguments), map(t.extend, (start, limit)), strict=True)
        )
        end = _end_of_strip(Snippet(nmethod, cpu, arguments, immediates={span: t.extend(any_span)}), start, stride)
        if end is None or not end.variables <= {start, limit, any_span}:
            return Result(Verdict.UNKNOWN, "no loop runs to a limit that is made of the snippet's inputs")

        def ahead(value: Term) -> Term:
            """How far beyond the start it lies, with bits enough that nothing wraps."""
            pair = [t.extend(term, width + 2, sign=True) for term in (value, start)]
            return t.binary("bvsub", *(pair if stride > 0 else pair[::-1]))

        distance, most, zero = ahead(limit), t.extend(any_span, width + 2, sign=True), t.constant(0, width + 2)
        has_way_to_go = t.less(zero, distance, sign=True)
        length = t.choice(has_way_to_go, t.choice(t.less(most, distance, sign=True), most, distance), zero)
        wrong = [t.less(zero, most, sign=True), t.negation(t.equal(ahead(end), length))]
        # The review's formulas sit behind a test of `i < limit`, so the telling counterexample passes it.
        as_compiled = t.equal(any_span, t.constant(span, width))
        shown = {"i": start, "limit": limit, "span": any_span, "next": end}
        return _judge(wrong, shown, preferred=([as_compiled, has_way_to_go], [as_compiled]))


def _end_of_strip(snippet: Snippet, start: Term, stride: int) -> Term | None:
    """What the inner loop compares the advanced counter with. Every strip runs the same instructions as the first."""
    looping = [path.conditions for path in snippet.paths() if path.loops and path.conditions]
    advanced, test = t.plus(start, stride), min(looping, key=len, default=(t.TRUE,))[-1]
    for end in (term.args[1] for term in t.subterms([test]) if term.op == "bvslt"):
        below = t.less(advanced, end, sign=True)
        if test is (below if stride > 0 else t.negation(t.any_of(below, t.equal(advanced, end)))):
            return end
    return None


def has_forwarded_test(nmethod: NMethod, gc_states: Iterable[int]) -> Result:
    """
    In these gc-states, the write barrier does nothing exactly when no object is forwarded or being
    evacuated, and calls its stub whenever one may be evacuated. The snippet stores a number in a field.
    """
    with t.term_scope():
        cpu, state = cpu_of(nmethod), t.variable(8)
        snippet = Snippet(
            nmethod, cpu, memory={Mem(1, cpu.thread, None, 1, nmethod.thread.gc["gc_state"]): t.extend(state)}
        )
        skips, resolves, evacuates = list[Term](), list[Term](), list[Term]()
        for path in snippet.paths():
            # Leaving out a test only makes a path easier to take, and each claim is about all that can be taken.
            taken = t.all_of(*(test for test in path.conditions if test.variables == {state}))
            if path.call is Routine.BARRIER:
                evacuates.append(taken)
            elif path.call is None:
                (resolves if any(load.displacement == _BROOKS_OFFSET for load in path.loads) else skips).append(taken)
        if not (skips or resolves):
            return Result(Verdict.UNKNOWN, "no path through the snippet returns")

        def has(bits: int) -> Term:
            return t.negation(t.is_zero(t.binary("bvand", state, t.constant(bits, 8))))

        is_needed = has(HAS_FORWARDED | EVACUATION | TRAVERSAL)
        unsafe = t.any_of(
            t.all_of(t.any_of(*skips), is_needed), t.all_of(t.any_of(*resolves), has(EVACUATION | TRAVERSAL))
        )
        wasteful = t.all_of(t.any_of(*resolves, *evacuates), t.negation(is_needed))
        possible = t.any_of(*(t.equal(state, t.constant(value, 8)) for value in gc_states))
        return _judge([possible, t.any_of(unsafe, wasteful)], {"gc-state": state}, preferred=([unsafe],))


def _judge(wrong: Sequence[Term], shown: Mapping[str, Term], preferred: Iterable[Sequence[Term]]) -> Result:
    """The claim holds if `wrong` has no model. A counterexample meets the first preferred conditions that it can."""
    try:
        for extra in (*preferred, ()):
            conditions = [*wrong, *extra]
            model = None if contradict_as_integers(conditions) else find_model(conditions)
            if model is not None:
                values = (f"{name} = {evaluate(term, model)}" for name, term in shown.items())
                return Result(Verdict.REFUTED, ", ".join(values))
    except SolverLimit:
        return Result(Verdict.UNKNOWN, "the solver reached its limit")
    return Result(Verdict.PROVED)
