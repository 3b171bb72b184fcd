"""What arithmetic instructions compute and what conditions mean, on bit-vectors.

Whatever is left out here, such as a quotient, is a fresh variable: it may be
anything, which can cost a proof but never yields a false one.
"""

from __future__ import annotations

from collections.abc import Callable

from . import terms as t
from .terms import Term

Result = tuple[Term, Term | None]  # the value, and the flags unless they stay as they are


def _flags(kind: str, *args: Term) -> Term:
    """Kept as the operation that set them. `condition` takes this apart, so Z3 never sees it."""
    return Term(kind, 64, args)


def _add(a: Term, b: Term) -> Result:
    return t.binary("bvadd", a, b), _flags("added", a, b)


def _subtract(a: Term, b: Term) -> Result:
    return t.binary("bvsub", a, b), _flags("subtracted", a, b)


def _logic(op: str) -> Callable[[Term, Term], Result]:
    def compute(a: Term, b: Term) -> Result:
        result = t.binary(op, a, b)
        return result, _subtract(result, t.constant(0, a.width))[1]

    return compute


def _step(amount: int) -> Callable[[Term], Result]:
    return lambda a: (t.plus(a, amount), _flags("stepped", a, t.constant(amount, a.width)))


def _is_among(term: Term, values: range) -> bool:
    return all(_is_among(arm, values) for arm in term.args[1:]) if term.op == "ite" else term.value in values


def _shift(op: str, sets_flags: bool) -> Callable[[Term, Term], Result]:
    def compute(a: Term, count: Term) -> Result:
        masked = t.binary("bvand", count, t.constant(63 if a.width == 64 else 31, a.width))
        # A count of zero leaves the flags alone, and one past the width leaves CF undefined.
        is_modelled = op == "bvlshr" and _is_among(count, range(1, a.width))
        flags = _flags("shifted right", a, masked) if is_modelled else t.variable()
        return t.binary(op, a, masked), flags if sets_flags else None

    return compute


def _anything(*operands: Term) -> Result:
    return t.unmodelled(operands[0].width), t.variable()


# These read their destination too, unless they have three operands.
UPDATING: dict[str, Callable[..., Result]] = {
    "add": _add,
    "sub": _subtract,
    "and": _logic("bvand"),
    "or": _logic("bvor"),
    "xor": _logic("bvxor"),
    "inc": _step(1),
    "dec": _step(-1),
    "neg": lambda a: _subtract(t.constant(0, a.width), a),
    "not": lambda a: (t.binary("bvxor", a, t.constant(-1, a.width)), None),
    "imul": lambda a, b: (t.binary("bvmul", a, b), t.variable()),
    "andn": lambda a, b: _logic("bvand")(t.binary("bvxor", a, t.constant(-1, a.width)), b),
    **{name: _shift(op, True) for name, op in {"shl": "bvshl", "shr": "bvlshr", "sar": "bvashr"}.items()},
    **{name: _shift(op, False) for name, op in {"shlx": "bvshl", "shrx": "bvlshr", "sarx": "bvashr"}.items()},
    **dict.fromkeys(("rol", "ror", "bzhi", "bts", "btr"), _anything),
    **dict.fromkeys(("rorx", "bswap", "pext", "pdep"), lambda *operands: (t.unmodelled(operands[0].width), None)),
}
COUNTING = dict.fromkeys(("popcnt", "lzcnt", "tzcnt", "blsi", "blsr", "blsmsk", "bsf", "bsr"), _anything)
COMPARING: dict[str, Callable[..., Result]] = {"cmp": _subtract, "test": _logic("bvand")}

_NEGATIONS = {"ne": "e", "ae": "b", "a": "be", "ge": "l", "g": "le", "ns": "s", "no": "o", "np": "p"}
CONDITIONS = frozenset((*_NEGATIONS, *_NEGATIONS.values()))
_FLAG_BITS = {"b": 0, "p": 2, "e": 6, "s": 7, "o": 11}


def condition(flags: Term, name: str) -> Term:
    if name in _NEGATIONS:
        return t.negation(condition(flags, _NEGATIONS[name]))
    if name in ("be", "le"):
        return t.any_of(condition(flags, name[0]), condition(flags, "e"))
    if name == "l" and flags.op != "subtracted":
        return _differ(condition(flags, "s"), condition(flags, "o"))
    if flags.op == "shifted right" and name in ("e", "b"):
        a, count = flags.args
        last_out = t.binary("bvand", t.binary("bvlshr", a, t.plus(count, -1)), t.constant(1, a.width))
        return t.is_zero(t.binary("bvlshr", a, count)) if name == "e" else t.negation(t.is_zero(last_out))
    if not flags.args or flags.op == "shifted right" or (flags.op, name) == ("stepped", "b"):
        unknown = t.variable() if flags.args else flags
        return t.negation(t.is_zero(t.binary("bvand", unknown, t.constant(1 << _FLAG_BITS[name]))))
    (a, b), subtracts = flags.args[:2], flags.op == "subtracted"
    if subtracts and name in ("e", "b", "l"):
        return t.equal(a, b) if name == "e" else t.less(a, b, sign=name == "l")
    result = t.binary("bvsub" if subtracts else "bvadd", a, b)
    if name == "e":
        return t.is_zero(result)
    if name == "p":
        byte = t.low(result, 8)
        for distance in (4, 2, 1):
            byte = t.binary("bvxor", byte, t.binary("bvlshr", byte, t.constant(distance, 8)))
        return t.is_zero(t.low(byte, 1))
    if name == "b":
        return t.less(result, a, sign=False)
    if name == "s":
        return _is_negative(result)
    signs_differ = _differ(_is_negative(a), _is_negative(b))
    return t.all_of(
        signs_differ if subtracts else t.negation(signs_differ), _differ(_is_negative(a), _is_negative(result))
    )


def _is_negative(term: Term) -> Term:
    return t.less(term, t.constant(0, term.width), sign=True)


def _differ(a: Term, b: Term) -> Term:
    return t.any_of(t.all_of(a, t.negation(b)), t.all_of(t.negation(a), b))
