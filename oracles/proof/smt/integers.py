"""Restates bit-vector conditions in linear integer arithmetic.

Loop limits are sums, comparisons and choices. Z3 takes seconds over a chain of 64-bit adders, and
milliseconds over the same chain in integers. A bit-vector becomes its signed value, and a sum wraps
explicitly. Truncation keeps a value that fits, and a shift divides. Any other result becomes a
variable that has only its range. So each model of the conditions is a model of the restatement, and only the answer
"unsatisfiable" carries over.
"""

from __future__ import annotations

from collections.abc import Sequence

from .terms import Term, signed

_SAME_IN_BOTH = ("=", "not", "and", "or", "ite")


def restate(conditions: Sequence[Term]) -> str:
    """As SMT-LIB text. Terms are numbered as they are met, so conditions of one shape give one text."""
    names: dict[Term, str] = {}
    lines: list[str] = []
    pending = list(conditions)
    while pending:
        term = pending.pop()
        if term in names:
            continue
        args = term.args if _is_linear(term) else ()
        if missing := [arg for arg in args if arg not in names]:
            pending += [term, *missing]
        elif term.value is not None:
            names[term] = _number(signed(term.value, term.width)) if term.width else term.op
        else:
            name = names[term] = f"t{len(lines)}"
            sort = "Int" if term.width else "Bool"
            if args and "extract" in term.op:
                whole, half = names[args[0]], 1 << term.width - 1
                fits = f"(<= (- {half}) {whole} {half - 1})"
                lines.append(f"(declare-const {name} Int){_range(term, name)}(assert (=> {fits} (= {name} {whole})))")
            elif args and (divisor := _divisor(term)):
                lines.append(_divided(term, name, names[args[0]], divisor))
            elif args:
                lines.append(f"(define-fun {name} () {sort} {_meaning(term, [names[arg] for arg in args])})")
            else:
                lines.append(f"(declare-const {name} {sort}){_range(term, name)}")
    return "".join(lines) + "".join(f"(assert {names[condition]})" for condition in conditions)


def _is_linear(term: Term) -> bool:
    if "extract" in term.op:  # C2 computes some int limits in longs
        return bool(term.args[0].args)
    return (
        _divisor(term) is not None
        or term.op in (*_SAME_IN_BOTH, "bvadd", "bvsub", "bvslt", "bvult")
        or "_extend" in term.op
    )


def _divisor(term: Term) -> int | None:
    """A shift to the right, or a mask of the upper bits, divides by a power of two. C2 rounds a trip count so."""
    number = term.args[1].value if term.op in ("bvlshr", "bvashr", "bvand") else None
    if number is None:
        return None
    if term.op != "bvand":
        return 1 << number if 0 < number < term.width else None
    step = (1 << term.width) - number
    return step if step.bit_count() == 1 and number else None


def _divided(term: Term, name: str, whole: str, divisor: int) -> str:
    if term.op == "bvlshr":
        whole = f"(ite (< {whole} 0) (+ {whole} {1 << term.width}) {whole})"
    quotient, rounded = f"q{name}", f"(* {divisor} q{name})"
    return (
        f"(declare-const {quotient} Int)(assert (<= 0 (- {whole} {rounded}) {divisor - 1}))"
        f"(define-fun {name} () Int {rounded if term.op == 'bvand' else quotient})"
    )


def _meaning(term: Term, args: list[str]) -> str:
    op, width = term.op, term.args[0].width
    if op in _SAME_IN_BOTH:
        return f"({op} {' '.join(args)})"
    if op in ("bvadd", "bvsub"):
        half, exact = 1 << width - 1, f"({'+' if op == 'bvadd' else '-'} {args[0]} {args[1]})"
        return f"(let ((s {exact})) (ite (>= s {half}) (- s {2 * half}) (ite (< s (- {half})) (+ s {2 * half}) s)))"
    if op == "bvult" or "zero_extend" in op:
        args = [f"(ite (< {arg} 0) (+ {arg} {1 << width}) {arg})" for arg in args]
    return args[0] if "_extend" in op else f"(< {args[0]} {args[1]})"


def _range(term: Term, name: str) -> str:
    if not term.width:
        return ""
    least, greatest = -(1 << term.width - 1), (1 << term.width - 1) - 1
    mask = term.args[1].value if term.op == "bvand" else None
    if mask is not None and mask <= greatest:
        least, greatest = 0, mask
    return f"(assert (<= {_number(least)} {name} {greatest}))"


def _number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"
