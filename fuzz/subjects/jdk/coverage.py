"""Lists what a campaign on real JDKs can exercise."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ....model.ir import program as ir
from ...findings.tally import Tally
from ...generator.jdk.setups import KNOBS, flags_of
from ..coverage import Coverage
from . import loop_pairs, reference_pairs

_PAIRS = {"Ways of a reference": reference_pairs, "Loops": loop_pairs}

JDK_EVENTS = {
    "programs_run_as_c2": "programs ran as C2 code",
    "compilations": "compilations ran and were checked, each of one program with one set of flags",
    "holds": "times the collector was held in a phase",
    "runs_stopped": "runs were stopped at a poll or a runtime call of their compiled code",
    "collections": "collections",
    "objects_moved": "objects moved",
    "programs_proved": "programs were proved too",
    "osr_nmethods": "OSR nmethods",
    "c1_jvms": "JVMs with C1 alone",
    "deoptimizations": "deoptimizations",
    "probes": "poll probes",
    "probes_answered": "probes answered a safepoint request from within C2 code",
}
# A summary shows these only if they happened.
UNUSUAL_EVENTS = {
    "wasted_programs": "programs were wasted: not C2 code, or no collection moved their objects",
    "programs_too_slow": "programs were dropped from a JVM, as their warm-up took over 8 seconds",
    "jvms_unheld": "JVMs could not be held, and had free-running collections instead; holding takes JDK 17 or later",
    "holds_stuck": "holds were given up at their time limit, and their programs ran with free-running collections",
    "crashes_untraced": "crashes named no program, and needed luck or several programs together",
    "unexamined": "failures were only saved in unexamined/, for 'oopsieve reduce'",
    "setups_refused": "sets of flags that the JVM refused, and that were replaced by plain ones",
    "timeouts_not_repeated": "probes that were slow to answer, but not when tried again",
    "probes_without_polls": "probes were not judged, as the flags let loops run without polls",
}


def covered(collector: str, flags: Iterable[str]) -> set[tuple[str, str]]:
    return {(collector, flag) for flag in flags if not flag.startswith("-XX:StressSeed")}


def pairs_made(programs: Iterable[ir.Program]) -> set[tuple[str, str]]:
    methods = [method for program in programs for method in program.methods]
    return {(heading, pair) for heading, kind in _PAIRS.items() for method in methods for pair in kind.pairs_in(method)}


def _gaps(tally: Tally) -> Iterator[tuple[str, list[str]]]:
    drawn = {flag for knob in KNOBS for setting in knob.settings for flag in flags_of(setting)}
    yield "Flags", sorted(drawn - {flag for _, flag in tally.coverage})
    for heading, kind in _PAIRS.items():
        yield heading, [pair for pair in kind.ALL_PAIRS if (heading, pair) not in tally.coverage]


JDK_COVERAGE = Coverage(JDK_EVENTS, _gaps)
