"""What `--baseline-jdk` takes for a change, and where it says that the change is."""

import pytest
from oopsieve.fuzz.judging.proving import Barrier
from oopsieve.fuzz.subjects.jdk.baseline import Change, change_of
from oopsieve.fuzz.subjects.jdk.baseline_source import Source
from oopsieve.fuzz.subjects.jdk.expected import Expected
from support import corpus_case


def site(source="", kept=True):
    return Barrier(0, source, "load", "Node", 16, "load barrier", kept, "")


@pytest.mark.parametrize(
    ("baseline", "changed", "change"),
    [
        ("k", "e", Change.ELIDED),
        ("k", "kee", Change.ELIDED),
        ("kke", "kee", Change.ELIDED),
        ("e", "k", Change.KEPT),
        ("kee", "kke", Change.KEPT),
        ("ke", "ek", None),
        ("k", "kkkk", None),
        ("ke", "keee", None),
        ("kkee", "ke", None),
        ("ke", "e", None),
        ("", "k", None),
        ("k", "", None),
    ],
)
def test_more_or_fewer_sites_are_no_change(baseline, changed, change):
    assert change_of(*([site(kept=fate == "k") for fate in fates] for fates in (baseline, changed))) is change


def test_a_line_of_a_batch_is_found_in_its_program_s_own_source(bench17):
    cases = [corpus_case(f"jdk/{name}") for name in ("large-stride-runs-on", "cas-overwrites-its-base")]
    with bench17.compiled([Expected(case.program) for case in cases], cases[0].setup) as compiled:
        source = Source.of(compiled, "Program1")
        batch = (compiled.folder / "Programs.java").read_text().splitlines()
    number, text = next(pair for pair in enumerate(batch, 1) if "compareAndSet" in pair[1])
    line = source.line_of(source.renumbered(site(f"Program1$UnderTest::main, line {number}")))
    assert (source.lines[line - 1], line < number, "Program0" in "".join(source.lines)) == (text, True, False)
    inlined = site("java.lang.ref.Reference::get, line 7")
    assert (source.renumbered(inlined), source.line_of(inlined)) == (inlined, None)
