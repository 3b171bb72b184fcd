"""Questions for Z3. This is the only module that knows it.

Each query is written out with its variables numbered afresh, so the same barrier in another
method is the same text and is answered from a cache. Making a context takes
longer than most queries, so easy ones share one. A hard one, or one whose model is read, gets a new
context and a resource limit, so no answer depends on earlier queries or on the machine's load.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, lru_cache, partial
from itertools import islice
from typing import NamedTuple

import z3

from .assumptions import Assumptions
from .integers import restate
from .rewrites import recorded_rewrites
from .terms import FALSE, TRUE, Term, constant, negation, signed, substitute, subterms

RESOURCE_LIMIT = 4_000_000
_EASY, _COST_OF_EASY_QUERY = 50_000, 3000
_RECENT = 100  # assumptions that a quick query looks at, so that long methods take linear time
Model = dict[Term, int]


class Query(NamedTuple):
    purpose: str
    logic: str
    text: str
    answer: str

    def as_smtlib(self) -> str:
        body = self.text.replace(")(de", ")\n(de").replace(")(assert", ")\n(assert")
        heading = f"; {self.purpose}\n(set-logic {self.logic})\n(set-info :status {self.answer})"
        return f"{heading}\n{body}\n(check-sat)\n(reset)\n"


class _Work:
    """In Z3's resource units. An answer from the cache counts in full, so the cache changes no verdict."""

    done = 0
    purpose = ""  # of the queries now being made
    queries: dict[str, Query] | None = None  # by their purpose and text, while they are being kept


WORK = _Work()


@contextmanager
def kept_queries(keep: bool) -> Iterator[dict[str, Query]]:
    queries: dict[str, Query] = {}
    WORK.queries = queries if keep else None
    try:
        with recorded_rewrites(partial(_keep_unasked, "a step of simplifying a term")) if keep else nullcontext():
            yield queries
    finally:
        WORK.queries = None


def _keep_unasked(purpose: str, *conditions: Term) -> None:
    """We hold these conditions to have no model, without asking Z3."""
    if WORK.queries is not None:
        text = _as_text(conditions)[0]
        WORK.queries.setdefault(f"{purpose}{text}", Query(purpose, "QF_BV", text, "unsat"))


def keep_evident(goal: Term, premises: Sequence[Term] = ()) -> None:
    """Writes out a goal that follows from the premises by its form."""
    _keep_unasked(WORK.purpose, *premises, Term("not", 0, (goal,)))


def _answer(text: str, integers: bool = False, wants_model: bool = False) -> tuple[str, dict[str, int]]:
    answer, values, cost = _ask(text, integers, wants_model)
    WORK.done += cost
    if WORK.queries is not None:
        WORK.queries.setdefault(
            f"{WORK.purpose}{text}", Query(WORK.purpose, "QF_LIA" if integers else "QF_BV", text, answer)
        )
    return answer, values


class SolverLimit(Exception):
    """Z3 used up its resource limit without an answer."""


def entails(assumptions: Assumptions, goal: Term, *, thorough: bool = False) -> bool:
    """Uses the latest assumptions about the goal's variables alone or, if thorough, all related ones."""
    if goal is TRUE:
        return True
    close = [term for term in islice(assumptions, _RECENT) if term.variables <= goal.variables]
    if goal in close or (goal.op == "or" and any(term in close for term in goal.args)):
        if WORK.queries is not None:
            keep_evident(goal, close)
        return True
    if goal is not FALSE and _solve([*close, negation(goal)]) is None:
        return True
    if not thorough or goal is FALSE:
        return False
    return _solve(_related([negation(goal)], assumptions)) is None


def find_model(conditions: Iterable[Term]) -> Model | None:
    model: Model = {}
    for group in _independent(list(conditions)):
        values = _solve(group, wants_model=True)
        if values is None:
            return None
        model |= values
    return model


def can_add(added: Sequence[Term], satisfiable: Iterable[Term]) -> bool:
    return not added or all(_solve(group) is not None for group in _independent(_related(added, satisfiable)))


def evaluate(term: Term, model: Model) -> int:
    """As a signed number. Variables that the model leaves free are zero."""
    value = substitute(term, {v: constant(model.get(v, 0), v.width) for v in term.variables}).value
    return signed(value or 0, term.width)


def contradict_as_integers(conditions: Sequence[Term]) -> bool:
    """True only if the conditions have no model. Fast for sums and comparisons, and blind to most else."""
    return _answer(restate(conditions), integers=True)[0] == "unsat"


def _related(start: Sequence[Term], others: Iterable[Term]) -> list[Term]:
    """With those of the others that a chain of shared variables leads to."""
    group = dict.fromkeys(start)
    variables, pending = set[Term]().union(*(term.variables for term in start)), list(others)
    while True:
        apart = []
        for term in pending:
            if variables.isdisjoint(term.variables):
                apart.append(term)
            else:
                variables |= term.variables
                group[term] = None
        if len(apart) == len(pending):
            return list(group)
        pending = apart


def _independent(conditions: Sequence[Term]) -> Iterator[list[Term]]:
    """Groups that share no variable with each other."""
    pending = list(dict.fromkeys(conditions))
    while pending:
        yield (group := _related(pending[:1], pending[1:]))
        members = set(group)
        pending = [term for term in pending if term not in members]


def _solve(conditions: list[Term], wants_model: bool = False) -> Model | None:
    """Reading a model can take longer than finding it."""
    if FALSE in conditions:
        return None
    text, variables = _as_text(conditions)
    answer, values = _answer(text, wants_model=wants_model)
    if answer == "unknown":
        raise SolverLimit
    return None if answer == "unsat" else {term: values.get(f"v{number}", 0) for number, term in enumerate(variables)}


def _as_text(conditions: Sequence[Term]) -> tuple[str, list[Term]]:
    """Returns SMT-LIB text, and the variables in the order of their numbers in it."""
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
    return "".join(lines), variables


@lru_cache(maxsize=4096)
def _ask(query: str, integers: bool, wants_model: bool) -> tuple[str, dict[str, int], int]:
    """The answer, a model if one is wanted, and the cost."""
    easy_cost = _COST_OF_EASY_QUERY + len(query)
    if not wants_model:
        answer = str(_solver(query, integers, _shared_context(), min(RESOURCE_LIMIT, _EASY)).check())
        if answer != "unknown":
            return answer, {}, easy_cost
    solver = _solver(query, integers, z3.Context(), RESOURCE_LIMIT)
    answer = str(solver.check())
    model = solver.model() if answer == "sat" and wants_model else {}
    values = {name.name(): value.as_long() for name in model if z3.is_bv_value(value := model[name])}
    cost = int(solver.statistics().get_key_value("rlimit count"))
    # Whether a query near the limit counts as easy may vary, so both sides of it cost the same.
    return answer, values, cost if cost > 4 * _EASY or wants_model else easy_cost


@cache
def _shared_context() -> z3.Context:
    return z3.Context()


def _solver(query: str, integers: bool, context: z3.Context, limit: int) -> z3.Solver:
    solver = z3.SimpleSolver(ctx=context) if integers else z3.SolverFor("QF_BV", ctx=context)
    solver.set("rlimit", limit)
    solver.set("ctrl_c", False)  # or Z3 takes the signal, and answers "unknown"
    solver.from_string(query)
    return solver
