"""Questions for Z3. This is the only module that knows it.

Each query is written out with its variables numbered afresh, so the same barrier in another
method is the same text and is answered from a cache. A query that is not in the cache gets a new
context and a resource limit, so no answer depends on earlier queries or on the machine's load.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice

import z3

from .integers import restate
from .state import Assumptions
from .terms import FALSE, TRUE, Term, constant, negation, signed, substitute, subterms

RESOURCE_LIMIT = 4_000_000
_RECENT = 100  # assumptions that a quick query looks at, so that long methods take linear time
Model = dict[Term, int]


class _Work:
    """In Z3's resource units. An answer from the cache counts in full, so the cache changes no verdict."""

    done = 0


WORK = _Work()


class SolverLimit(Exception):
    """Z3 used up its resource limit without an answer."""


def entails(assumptions: Assumptions, goal: Term, *, thorough: bool = False) -> bool:
    """Uses the latest assumptions about the goal's variables alone or, if thorough, all related ones."""
    if goal is TRUE:
        return True
    close = [term for term in islice(assumptions, _RECENT) if term.variables <= goal.variables]
    if goal in close or (goal.op == "or" and any(term in close for term in goal.args)):
        return True
    if goal is not FALSE and _solve([*close, negation(goal)]) is None:
        return True
    if not thorough or goal is FALSE:
        return False
    related = next(group for group in _independent([negation(goal), *assumptions]) if negation(goal) in group)
    return _solve(related) is None


def find_model(conditions: Iterable[Term]) -> Model | None:
    model: Model = {}
    for group in _independent(list(conditions)):
        values = _solve(group)
        if values is None:
            return None
        model |= values
    return model


def can_add(added: Sequence[Term], satisfiable: Iterable[Term]) -> bool:
    groups = _independent([*added, *satisfiable]) if added else []
    return all(_solve(group) is not None for group in groups if any(term in group for term in added))


def evaluate(term: Term, model: Model) -> int:
    """As a signed number. Variables that the model leaves free are zero."""
    value = substitute(term, {v: constant(model.get(v, 0), v.width) for v in term.variables}).value
    return signed(value or 0, term.width)


def contradict_as_integers(conditions: Sequence[Term]) -> bool:
    """True only if the conditions have no model. Fast for sums and comparisons, and blind to most else."""
    answer, _, cost = _ask(restate(conditions), integers=True)
    WORK.done += cost
    return answer == "unsat"


def _independent(conditions: Sequence[Term]) -> list[list[Term]]:
    """Groups that share no variable with each other."""
    groups: list[tuple[frozenset[Term], list[Term]]] = []
    for condition in dict.fromkeys(conditions):
        variables, members, apart = condition.variables, [], []
        for group in groups:
            if group[0].isdisjoint(condition.variables):
                apart.append(group)
            else:
                variables |= group[0]
                members += group[1]
        groups = [*apart, (variables, [*members, condition])]
    return [members for _, members in groups]


def _solve(conditions: list[Term]) -> Model | None:
    if FALSE in conditions:
        return None
    names: dict[Term, str] = {}
    variables: list[Term] = []
    lines: list[str] = []
    for term in subterms(conditions):
        sort = f"(_ BitVec {term.width})" if term.width else "Bool"
        if term.value is not None:
            names[term] = f"(_ bv{term.value} {term.width})" if term.width else term.op
        elif term.args:
            names[term] = f"t{len(lines)}"
            lines.append(
                f"(define-fun {names[term]} () {sort} ({term.op} {' '.join(map(names.__getitem__, term.args))}))"
            )
        else:
            names[term] = f"v{len(variables)}"
            variables.append(term)
            lines.append(f"(declare-const {names[term]} {sort})")
    lines += sorted({f"(assert {names[condition]})" for condition in conditions})
    answer, values, cost = _ask("".join(lines))
    WORK.done += cost
    if answer == "unknown":
        raise SolverLimit
    return None if answer == "unsat" else {term: values.get(names[term], 0) for term in variables}


@lru_cache(maxsize=4096)
def _ask(query: str, integers: bool = False) -> tuple[str, dict[str, int], int]:
    solver = z3.SimpleSolver(ctx=z3.Context()) if integers else z3.SolverFor("QF_BV", ctx=z3.Context())
    solver.set("rlimit", RESOURCE_LIMIT)
    solver.set("ctrl_c", False)  # or Z3 takes the signal, and answers "unknown"
    solver.from_string(query)
    answer = str(solver.check())
    model = solver.model() if answer == "sat" else {}
    values = {name.name(): model[name].as_long() for name in model if z3.is_bv_value(model[name])}
    return answer, values, int(solver.statistics().get_key_value("rlimit count"))
