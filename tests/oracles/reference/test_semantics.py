"""Java's answers, from the interpreter and from compiled code."""

import pytest
from oopsieve.fuzz.judging.harness import Harness
from oopsieve.fuzz.judging.replay import replay
from oopsieve.oracles.reference.evaluation import OverLimit
from support import SHENANDOAH, ZGC, case_of, with_nodes

MIN, MAX = -(2**31), 2**31 - 1


@pytest.mark.parametrize(
    ("result", "operand", "expression", "x", "y", "expected"),
    [
        ("int", "int", "x + y", MAX, 1, MIN),
        ("int", "int", "x * y", 65536, 65537, 65536),
        ("int", "int", "x / y", -7, 2, -3),
        ("int", "int", "x % y", -7, 2, -1),
        ("int", "int", "x / y", MIN, -1, MIN),
        ("int", "int", "x % y", MIN, -1, 0),
        ("int", "int", "x << y", 1, 33, 2),
        ("int", "int", "x >> y", -8, 1, -4),
        ("int", "int", "x >>> y", -1, -4, 15),
        ("long", "int", "(long) x << y", 1, 33, 2**33),
        ("long", "long", "x / y", "-9223372036854775808L", -1, -(2**63)),
        ("int", "long", "(int) (x + y)", "4294967296L", 5, 5),
        ("int", "double", "(int) (x / y)", 0.0, 0.0, 0),
        ("int", "double", "(int) (x / y)", 1.0, 0.0, MAX),
        ("int", "double", "(int) (x / y)", 1.0, -0.0, MIN),
        ("int", "double", "(int) (x * y)", -2.5, 1.0, -2),
        ("long", "double", "(long) (x * y)", 1e300, 1.0, 2**63 - 1),
        ("double", "double", "-x * y", 0.0, 1.0, "-0.0"),
        ("double", "long", "x + y", "9007199254740993L", 0, "9007199254740992.0"),
    ],
)
def test_arithmetic(result, operand, expression, x, y, expected):
    case = case_of(f"{result} f({operand} x, {operand} y) {{ return {expression}; }} run f({x}, {y});")
    assert Harness(case.program, ZGC).reference.outcome.result == expected
    assert replay(case) == []


@pytest.mark.parametrize("op", ["==", "!=", "<", "<=", ">", ">="])
def test_only_not_equal_holds_of_nan(op):
    case = case_of(f"int f(double x) {{ if (x {op} 1.0) return 1; return 0; }} run f(NaN);")
    assert Harness(case.program, ZGC).reference.outcome.result == (op == "!=")
    assert replay(case) == []


@pytest.mark.parametrize("gc", [ZGC, SHENANDOAH])
@pytest.mark.parametrize(
    ("body", "thrown"),
    [
        ("p = null; return p.value;", "NullPointerException"),
        ("p = null; p.value = n / 0;", "ArithmeticException"),  # the value comes before the null check
        ("int[] v = new int[n]; return v[n];", "ArrayIndexOutOfBoundsException"),
        ("int[] v = new int[n]; return v[-1];", "ArrayIndexOutOfBoundsException"),
        ("int[] v = new int[-n];", "NegativeArraySizeException"),
    ],
)
def test_exceptions(gc, body, thrown):
    case = with_nodes(body, gc, "all")
    assert Harness(case.program, gc).reference.outcome.thrown == thrown
    assert replay(case) == []


def test_compound_assignments():
    case = with_nodes("n++; n *= 3; n <<= 33L; /* 36 */ n -= 0.5; p.value--; return n + p.value;")
    assert Harness(case.program, ZGC).reference.outcome.result == 35
    assert replay(case) == []


def test_outcomes_tell_sharing_from_equal_contents():
    def outcome(second):
        text = f"class N {{ }} static N x; static N y; void f() {{ x = new N(); y = {second}; }} run f();"
        return Harness(case_of(text).program, ZGC).reference.outcome

    assert outcome("x") != outcome("new N()")


@pytest.mark.parametrize(
    ("body", "cause"), [("while (n == n) {}", "does not end"), ("long[] v = new long[1000000];", "allocates")]
)
def test_a_program_past_a_limit_is_invalid(body, cause):
    with pytest.raises(OverLimit, match=cause):
        Harness(with_nodes(body).program, ZGC)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("arraycopy(a, 0, a, n, 3); return a[1] * 100 + a[2] * 10 + a[3];", 123),
        ("arraycopy(a, n, a, 0, 3); return a[0] * 100 + a[1] * 10 + a[2];", 234),
        ("arraycopy(a, 5, a, 5, 0); return 7;", 7),
        ("arraycopy(a, 3, a, 0, 3);", "ArrayIndexOutOfBoundsException"),
        ("arraycopy(a, 0, a, 0, -n);", "ArrayIndexOutOfBoundsException"),
        ("arraycopy(a, 2147483647, a, 0, n);", "ArrayIndexOutOfBoundsException"),
        ("int[] none; arraycopy(a, -1, none, 0, 0);", "NullPointerException"),
        ("int[] b = a.clone(); b[0] = 9; return a[0] * 10 + b[4] + b.length;", 20),
        ("return (int) (a[n : 4] * (int4) 2147483647);", -14),
        ("return (int) a[n + 1 : 4];", "ArrayIndexOutOfBoundsException"),
        ("offheap[-n] = 5; return (int) offheap[15];", 5),
        ("int[] none; synchronized (none) { }", "NullPointerException"),
        ("while (n > 0) { synchronized (a) { synchronized (a) { break; } } } synchronized (a) { return 3; }", 3),
    ],
)
@pytest.mark.parametrize("options", ["", "all"])
def test_copies_vectors_and_locks(body, expected, options):
    case = case_of(
        f"object int[] ints = {{1, 2, 3, 4, 5}}; int main(int[] a, int n) {{ {body} }} run main(ints, 1);",
        SHENANDOAH,
        options,
    )
    outcome = Harness(case.program, case.collector).reference.outcome
    assert (outcome.thrown or outcome.result) == expected
    assert replay(case) == []
