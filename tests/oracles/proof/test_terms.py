"""Terms are simplified as they are built, and most obligations end there. Z3 must agree with every simplification."""

import z3
from hypothesis import given, settings
from hypothesis import strategies as st
from oopsieve.oracles.proof.smt import terms as t

BINARY = {
    "bvadd": lambda a, b: a + b,
    "bvsub": lambda a, b: a - b,
    "bvmul": lambda a, b: a * b,
    "bvand": lambda a, b: a & b,
    "bvor": lambda a, b: a | b,
    "bvxor": lambda a, b: a ^ b,
    "bvshl": lambda a, b: a << b,
    "bvlshr": z3.LShR,
    "bvashr": lambda a, b: a >> b,
}
WIDTH = 8
VARIABLES = {t.variable(WIDTH): z3.BitVec(name, WIDTH) for name in "xy"}


# Each function takes and returns pairs: our term, and the same expression built in Z3 with no help from us.
def binary(op, a, b):
    return t.binary(op, a[0], b[0]), BINARY[op](a[1], b[1])


def cut_and_extended(a, width, sign, as_sum):
    low = t.low_sum(a[0], width) if as_sum else t.low(a[0], width)
    extend = z3.SignExt if sign else z3.ZeroExt
    return t.extend(low, WIDTH, sign=sign), extend(WIDTH - width, z3.Extract(width - 1, 0, a[1]))


def with_low_half(a, b):
    return binary("bvor", binary("bvand", a, constant(0xF0)), b)


def constant(value):
    return t.constant(value, WIDTH), z3.BitVecVal(value, WIDTH)


def comparison(kind, a, b):
    if kind == "=":
        return t.equal(a[0], b[0]), a[1] == b[1]
    return t.less(a[0], b[0], sign=kind == "signed"), a[1] < b[1] if kind == "signed" else z3.ULT(a[1], b[1])


def chosen(tests, is_all, is_negated, a, b):
    ours, theirs = zip(*tests, strict=True)
    test = (t.all_of(*ours), z3.And(*theirs)) if is_all else (t.any_of(*ours), z3.Or(*theirs))
    test = (t.negation(test[0]), z3.Not(test[1])) if is_negated else test
    return t.choice(test[0], a[0], b[0]), z3.If(test[1], a[1], b[1])


def larger(parts):
    tests = st.lists(
        st.builds(comparison, st.sampled_from(["=", "signed", "unsigned"]), parts, parts), min_size=1, max_size=2
    )
    return st.one_of(
        st.builds(binary, st.sampled_from(sorted(BINARY)), parts, parts),
        st.builds(cut_and_extended, parts, st.sampled_from([2, 4]), st.booleans(), st.booleans()),
        st.builds(with_low_half, parts, parts),
        st.builds(chosen, tests, st.booleans(), st.booleans(), parts, parts),
    )


LEAVES = st.sampled_from([*VARIABLES.items(), *map(constant, (0, 1, 4, 8, 9, 0x7F, 0x80, 0xF0, 0xFF))])


def as_text(term):
    if term in VARIABLES:
        return str(VARIABLES[term])
    if term.value is not None:
        return f"(_ bv{term.value} {term.width})" if term.width else term.op
    return f"({term.op} {' '.join(map(as_text, term.args))})"


def can_differ(ours, theirs):
    names = {str(variable): variable for variable in (*VARIABLES.values(), z3.BitVec("ours", WIDTH))}
    solver = z3.SimpleSolver()
    solver.add(z3.parse_smt2_string(f"(assert (= ours {as_text(ours)}))", decls=names), names["ours"] != theirs)
    return solver.check() != z3.unsat


@settings(max_examples=400)
@given(st.recursive(LEAVES, larger, max_leaves=8))
def test_a_simplified_term_means_what_it_was_built_from(pair):
    assert not can_differ(*pair)


def test_a_wrong_simplification_would_be_noticed():
    (x, in_z3), _ = VARIABLES.items()
    assert can_differ(x, in_z3 & 0x7F)
