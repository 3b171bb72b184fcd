"""Bit-vector and Boolean terms, shared by structure and folded where that is trivial.

Terms are built here and reach Z3 as text, which is ten times faster than through its Python API.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count


class Term:
    """`op` is its SMT-LIB name, and `width` is 0 for a Boolean. Equal terms are the same object."""

    __slots__ = ("args", "op", "serial", "value", "variables", "width")

    def __init__(self, op: str, width: int, args: tuple[Term, ...], value: int | None = None) -> None:
        self.op, self.width, self.args, self.value = op, width, args, value
        self.serial = next(_serials)  # later than that of each argument
        self.variables: frozenset[Term] = frozenset()
        for arg in args:
            self.variables = self.variables | arg.variables if self.variables else arg.variables

    def __repr__(self) -> str:
        return f"({self.op} {' '.join(map(repr, self.args))})" if self.args else f"{self.op}{self.value or self.serial}"


UNMODELLED = "unmodelled"
_serials = count()
_table: dict[tuple[object, ...], Term] = {}


@contextmanager
def term_scope() -> Iterator[None]:
    """Forgets the terms that are made within, so that memory stays flat from proof to proof."""
    before = dict(_table)
    try:
        yield
    finally:
        _table.clear()
        _table.update(before)


def now() -> int:
    """Greater than the serial of every term so far."""
    return next(_serials)


def _make(op: str, width: int, *args: Term) -> Term:
    key = (op, *args)
    term = _table.get(key)
    if term is None:
        term = _table[key] = Term(op, width, args)
    return term


def constant(value: int, width: int = 64) -> Term:
    key = (value & (1 << width) - 1, width)
    term = _table.get(key)
    if term is None:
        term = _table[key] = Term("constant", width, (), key[0])
    return term


def unmodelled(width: int = 64) -> Term:
    """A variable for a result that we do not compute. Unlike an input, it cannot really be chosen freely."""
    return variable(width, UNMODELLED)


def variable(width: int = 64, name: str = "variable") -> Term:
    term = Term(name, width, ())
    term.variables = frozenset((term,))
    return term


TRUE, FALSE, ZERO = Term("true", 0, (), 1), Term("false", 0, (), 0), constant(0)


def signed(value: int, width: int) -> int:
    return value - (value >> width - 1 << width)


_FOLD: dict[str, Callable[[int, int, int], int]] = {
    "bvadd": lambda a, b, width: a + b,
    "bvsub": lambda a, b, width: a - b,
    "bvmul": lambda a, b, width: a * b,
    "bvand": lambda a, b, width: a & b,
    "bvor": lambda a, b, width: a | b,
    "bvxor": lambda a, b, width: a ^ b,
    "bvshl": lambda a, b, width: a << min(b, width),
    "bvlshr": lambda a, b, width: a >> b,
    "bvashr": lambda a, b, width: signed(a, width) >> b,
}
_COMMUTATIVE = {"bvadd", "bvmul", "bvand", "bvor", "bvxor"}


def _ordered(a: Term, b: Term) -> tuple[Term, Term]:
    return (b, a) if a.value is not None or (b.value is None and a.serial > b.serial) else (a, b)


def binary(op: str, a: Term, b: Term) -> Term:
    width = a.width
    if a.value is not None and b.value is not None:
        return constant(_FOLD[op](a.value, b.value, width), width)
    if op in _COMMUTATIVE:
        a, b = _ordered(a, b)
    if b.value is not None:
        if op == "bvsub":
            return binary("bvadd", a, constant(-b.value, width))
        if op == "bvadd" == a.op and a.args[1].value is not None:
            return binary(op, a.args[0], constant(a.args[1].value + b.value, width))
        if b.value == 0:
            return b if op in ("bvand", "bvmul") else a
    if a is b and op in ("bvand", "bvor", "bvxor", "bvsub"):
        return a if op in ("bvand", "bvor") else constant(0, width)
    return _make(op, width, a, b)


def plus(term: Term, amount: int) -> Term:
    return binary("bvadd", term, constant(amount, term.width))


def difference(term: Term, base: Term) -> int | None:
    """`term - base`, where their shapes show it to be a constant."""

    def split(whole: Term) -> tuple[Term, int]:
        addend = whole.args[1].value if whole.op == "bvadd" else None
        return (whole, 0) if addend is None else (whole.args[0], addend)

    (stem, high), (base_stem, low_) = split(term), split(base)
    return signed(high - low_ & (1 << term.width) - 1, term.width) if stem is base_stem else None


def constant_part(term: Term) -> int:
    """Adds up the constants in a sum."""
    if term.op == "bvadd":
        return sum(map(constant_part, term.args))
    return signed(term.value or 0, term.width)


def low(term: Term, width: int) -> Term:
    if term.width == width:
        return term
    if term.value is not None:
        return constant(term.value, width)
    if "extend" in term.op and term.args[0].width >= width:
        return low(term.args[0], width)
    if term.op == "bvor":  # as a write to a register's low byte makes it
        for upper, lower in (term.args, term.args[::-1]):
            mask = upper.args[1].value if upper.op == "bvand" else None
            if mask is not None and not mask % (1 << width):
                return low(lower, width)
    return _make(f"(_ extract {width - 1} 0)", width, term)


def low_sum(term: Term, width: int, depth: int = 3) -> Term:
    """The same as `low`, but as a sum of the parts' low bits. C2 adds ints that way, as if they were an address."""
    if depth and term.op == "bvadd":
        return binary("bvadd", *(low_sum(arg, width, depth - 1) for arg in term.args))
    return low(term, width)


def extend(term: Term, width: int = 64, *, sign: bool = False) -> Term:
    if term.width == width:
        return term
    if term.value is not None:
        return constant(signed(term.value, term.width) if sign else term.value, width)
    return _make(f"(_ {'sign' if sign else 'zero'}_extend {width - term.width})", width, term)


def _truth(value: bool) -> Term:
    return TRUE if value else FALSE


def equal(a: Term, b: Term) -> Term:
    if a is b or (a.value is not None and b.value is not None):
        return _truth(a is b)
    return _make("=", 0, *_ordered(a, b))


def is_zero(term: Term) -> Term:
    return equal(term, constant(0, term.width))


def less(a: Term, b: Term, *, sign: bool) -> Term:
    if a.value is not None and b.value is not None:
        return _truth(signed(a.value, a.width) < signed(b.value, b.width) if sign else a.value < b.value)
    return FALSE if a is b else _make("bvslt" if sign else "bvult", 0, a, b)


def negation(term: Term) -> Term:
    if term.value is not None:
        return _truth(not term.value)
    return term.args[0] if term.op == "not" else _make("not", 0, term)


def _connective(op: str, absorbing: Term, terms: Iterable[Term]) -> Term:
    kept = dict.fromkeys(term for term in terms if term.value is None or term is absorbing)
    if absorbing in kept:
        return absorbing
    return _make(op, 0, *kept) if len(kept) > 1 else next(iter(kept), negation(absorbing))


def any_of(*terms: Term) -> Term:
    return _connective("or", TRUE, terms)


def all_of(*terms: Term) -> Term:
    return _connective("and", FALSE, terms)


def choice(condition: Term, then: Term, otherwise: Term) -> Term:
    if condition.value is not None or then is otherwise:
        return then if condition.value else otherwise
    return _make("ite", then.width, condition, then, otherwise)


def subterms(roots: Iterable[Term]) -> list[Term]:
    """Each once, arguments first."""
    seen, pending = set(), list(roots)
    while pending:
        term = pending.pop()
        if term not in seen:
            seen.add(term)
            pending += term.args
    return sorted(seen, key=operator.attrgetter("serial"))


def substitute(root: Term, replacements: Mapping[Term, Term]) -> Term:
    if root in replacements or not root.args:
        return replacements.get(root, root)
    done: dict[Term, Term] = {}
    for term in subterms([root]):
        args = [done[arg] for arg in term.args]
        unchanged = all(map(operator.is_, args, term.args))
        done[term] = replacements.get(term) or (term if unchanged else _rebuild(term, args))
    return done[root]


def _rebuild(term: Term, args: list[Term]) -> Term:
    op = term.op
    if op in _FOLD:
        return binary(op, *args)
    if op in ("bvslt", "bvult"):
        return less(args[0], args[1], sign=op == "bvslt")
    if "extract" in op:
        return low(args[0], term.width)
    if "extend" in op:
        return extend(args[0], term.width, sign="sign" in op)
    builders: dict[str, Callable[..., Term]] = {"=": equal, "not": negation, "or": any_of, "and": all_of, "ite": choice}
    return builders[op](*args) if op in builders else _make(op, term.width, *args)
