"""Records each step by which a term is simplified as it is built, so that another solver can check those steps too.

Most goals are true by the time that they are built, and never reach Z3. The builders are the prover's hottest code, so
they are wrapped only while a record is being kept.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from . import terms as t
from .terms import Term


def _plain(op: str, width: int, *args: Term) -> Term:
    return args[0] if len(args) == 1 and op in ("and", "or") else Term(op, width, args)


def _low(term: Term, width: int, depth: int = 0) -> Term:
    return term if width == term.width else _plain(f"(_ extract {width - 1} 0)", width, term)


def _extend(term: Term, width: int = 64, *, sign: bool = False) -> Term:
    op = f"(_ {'sign' if sign else 'zero'}_extend {width - term.width})"
    return term if width == term.width else _plain(op, width, term)


# For each builder, the term that it is asked for, with nothing simplified.
_AS_ASKED: dict[str, Callable[..., Term]] = {
    "binary": lambda op, a, b: _plain(op, a.width, a, b),
    "low": _low,
    "low_sum": _low,
    "extend": _extend,
    "equal": lambda a, b: _plain("=", 0, a, b),
    "less": lambda a, b, sign: _plain("bvslt" if sign else "bvult", 0, a, b),
    "negation": lambda term: _plain("not", 0, term),
    "any_of": lambda *terms: _plain("or", 0, *terms or (t.FALSE,)),
    "all_of": lambda *terms: _plain("and", 0, *terms or (t.TRUE,)),
    "choice": lambda condition, then, otherwise: _plain("ite", then.width, condition, then, otherwise),
}


@contextmanager
def recorded_rewrites(record: Callable[[Term], None]) -> Iterator[None]:
    """For each simplification, `record` is given the condition under which it would be wrong."""

    def recording(build: Callable[..., Term], as_asked: Callable[..., Term]) -> Callable[..., Term]:
        def built(*args: Any, **named: Any) -> Term:
            result, asked = build(*args, **named), as_asked(*args, **named)
            if result is not asked and (result.op, result.args) != (asked.op, asked.args):
                record(_plain("distinct", 0, asked, result))
            return result

        return built

    builders = {name: getattr(t, name) for name in _AS_ASKED}
    vars(t).update({name: recording(build, _AS_ASKED[name]) for name, build in builders.items()})
    try:
        yield
    finally:
        vars(t).update(builders)
