"""What a campaign can exercise, and what it has not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ....model.compiler.pipeline import OPTIONAL_PASSES
from ...cases.registry import COLLECTORS
from ...findings.tally import Tally
from ...generator.jdk.setups import KNOBS, flags_of

MODEL_EVENTS = {
    "collections": "collections",
    "objects_moved": "objects moved",
    "slow_paths": "barrier slow paths",
    "entry_barriers": "entry barriers",
    "deoptimizations": "deoptimizations",
    "spills": "spills",
    "elisions": "elided barriers",
    "strips": "strip-mined loops",
    "derived_pointers": "derived pointers in oop maps",
    "lazy_frames": "frames fixed behind a stack watermark",
    "referents_cleared": "referents cleared",
    "racing_stores": "stores of the second mutator",
    "entries_refused": "entries refused for unloading",
    "osr_entries": "OSR entries",
}
# A summary leaves these out.
MINOR_EVENTS = {
    "implicit_null_checks": "implicit null checks that failed",
    **{f"{kind}_loops": f"{kind} loops" for kind in ("peeled", "unrolled", "unswitched", "empty", "short")},
    **{f"{kind}_loops": f"{kind}-loops" for kind in ("pre", "post")},
    **{f"{kind}_gc_state_tests": f"{kind} gc-state tests" for kind in ("merged", "fused")},
    **{key: key.replace("_", " ") for key in ("sunk_stores", "redundant_polls", "promotions")},
    **{key: key.replace("_", " ") for key in ("eliminated_allocations", "eliminated_locks", "cards_refined")},
    **{key: key.replace("_", " ") for optional in OPTIONAL_PASSES for key in optional.counted},
}
JDK_EVENTS = {
    "programs_run_as_c2": "programs ran as C2 code",
    "collections": "collections",
    "objects_moved": "objects moved",
    "programs_proved": "programs were proved too",
    "osr_nmethods": "OSR nmethods",
    "deoptimizations": "deoptimizations",
    "probes": "poll probes",
    "probes_answered": "probes answered a safepoint request from within C2 code",
}


def of_model(collector: str, counts: Mapping[str, int], reached: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
    events = (key for key, count in counts.items() if count and (key in MODEL_EVENTS or key in MINOR_EVENTS))
    return {(collector, what) for what in (*events, *(f"{routine} in {phase}".lstrip() for phase, routine in reached))}


def of_jvm(collector: str, flags: Iterable[str]) -> set[tuple[str, str]]:
    return {(collector, flag) for flag in flags if not flag.startswith("-XX:StressSeed")}


def events_of(is_model: bool) -> dict[str, str]:
    return MODEL_EVENTS | MINOR_EVENTS if is_model else JDK_EVENTS


def never_exercised(tally: Tally, is_model: bool) -> Iterator[tuple[str, list[str]]]:
    """By kind."""
    tried = {collector for collector, _ in tally.coverage}
    yield "Events", [label for key, label in events_of(is_model).items() if not tally.counts[key]]
    if not is_model:
        drawn = {flag for knob in KNOBS for setting in knob.settings for flag in flags_of(setting)}
        yield "Flags", sorted(drawn - {flag for _, flag in tally.coverage})
        return
    yield "Collectors", [name for name in COLLECTORS if name not in tried]
    for name in filter(tried.__contains__, COLLECTORS):
        runtime, seen = COLLECTORS[name].runtime, {what for collector, what in tally.coverage if collector == name}
        yield f"Phases of {name}", [phase for phase in runtime.transitions if f"in {phase}" not in seen]
        called = {what.partition(" ")[0] for what in seen}
        yield f"Slow paths of {name}", [routine for routine in runtime.barrier_routines if routine not in called]
