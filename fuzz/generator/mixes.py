"""Which features the programs have, and how much each weighs. A new feature is listed here.

The first three lists serve the model and real JDKs, the next two the model, and the others real JDKs. A weight counts
only against those of other producers of the same kind, such as statements or numbers. Order matters, and any change to
a list changes the programs that a seed stands for.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .choices import Choices, repeated_by_weight
from .core.feature import Feature
from .features import (
    access_modes,
    accesses,
    allocation,
    arithmetic,
    array_loops,
    atomics,
    branches,
    bulk,
    calls,
    conditions,
    copies,
    counted_loops,
    counter_tests,
    divisions,
    exits,
    fences,
    general_loops,
    hand_unrolling,
    handlers,
    hot_loops,
    idioms,
    intrinsics,
    late_constants,
    local_objects,
    locks,
    long_array_elements,
    long_arrays,
    narrow_numbers,
    null_checks,
    off_heap,
    opaque_bounds,
    partial_escapes,
    plain_numbers,
    polls,
    races,
    reference_flows,
    repeats,
    segments,
    statics,
    subclasses,
    sweeps,
    switches,
    tiny_bodies,
    updates,
    value_objects,
    value_ranges,
    vectors,
    virtual_calls,
    weak_references,
)


class Occasional(NamedTuple):
    """A feature is in `percent` of the programs, and has about this weight there."""

    percent: int
    weight: int


# Every program has these, as other features build on them.
ALWAYS = {
    plain_numbers.VARIABLE: 6,
    plain_numbers.LITERAL: 2,
    plain_numbers.SLOT: 3,
    plain_numbers.BINARY: 6,
    plain_numbers.CONVERSION: 3,
    counted_loops.PLAIN_LOOP: 4,
    counted_loops.TINY_LOOP: 3,
    counted_loops.NEST: 2,
    array_loops.ARRAY_LOOP: 2,
    counted_loops.MID_EXIT_LOOP: 1,
    tiny_bodies.ACCUMULATION: 1,
    tiny_bodies.FIXED_STORE: 1,
    tiny_bodies.CACHED_SLOT: 2,
    tiny_bodies.INVARIANT_TEST: 1,
}
# Most general programs have each of these, at one to three times this weight.
COMMON = {
    accesses.LOAD: 10,
    accesses.STORE: 8,
    arithmetic.ARITHMETIC: 7,
    repeats.REPEAT: 5,
    polls.POLL: 3,
    allocation.ALLOCATE: 2,
    atomics.ATOMIC: 3,
    branches.BRANCH: 3,
    branches.NULL_TEST: 2,
    branches.ACMP: 2,
    counted_loops.COUNTED_LOOP: 5,
    general_loops.GENERAL_LOOP: 1,
    calls.CALL: 2,
    exits.EXIT: 1,
}
# Some general programs have each of these, and so do some kernels on the heap.
OCCASIONAL = {
    weak_references.WEAK: Occasional(percent=25, weight=6),
    races.RACE: Occasional(percent=15, weight=6),
    copies.CLONE: Occasional(percent=25, weight=4),
    copies.ARRAY_COPY: Occasional(percent=20, weight=4),
    off_heap.OFF_HEAP: Occasional(percent=10, weight=3),
    vectors.VECTOR: Occasional(percent=15, weight=5),
    locks.LOCK: Occasional(percent=15, weight=3),
    local_objects.LOCAL_OBJECT: Occasional(percent=15, weight=3),
}
# So do some programs for the model. Those for real JDKs have them from the lists further down.
MODEL_OCCASIONAL = {
    subclasses.SUBCLASS: Occasional(percent=8, weight=6),
    virtual_calls.VIRTUAL_CALL: Occasional(percent=4, weight=4),
    handlers.TRY: Occasional(percent=8, weight=4),
    partial_escapes.PARTIAL_ESCAPE: Occasional(percent=4, weight=3),
    repeats.BURST: Occasional(percent=30, weight=3),
    counted_loops.EDGE_LOOP: Occasional(percent=30, weight=3),
}
# Each program for the model also dwells on one of these groups. Its bugs need shapes that any even mix makes rare.
FOCUSES = (
    *({feature: 16} for feature in OCCASIONAL if feature is not off_heap.OFF_HEAP),
    {subclasses.SUBCLASS: 24, subclasses.DOWNCAST: 1, virtual_calls.VIRTUAL_CALL: 12, handlers.TRY: 12},
    {allocation.ALLOCATE: 12, atomics.ATOMIC: 4, branches.ACMP: 12},
    {repeats.REPEAT: 16, repeats.BURST: 16, null_checks.LAST_NULL_CHECK: 1},
    {counted_loops.COUNTED_LOOP: 24, counted_loops.NEST: 24},
    {counted_loops.COUNTED_LOOP: 24, counted_loops.TINY_LOOP: 12, tiny_bodies.CACHED_SLOT: 4},
)

# On a real JDK, these features of the lists above are replaced or left out.
JDK_REPLACEMENTS = {locks.LOCK: locks.RELOADED_LOCK}
MODEL_ONLY = {vectors.VECTOR}  # It is in VECTOR_API, for the dialects that have that.

# Every program and probe for a real JDK also has these.
JDK_ALWAYS = {
    long_arrays.LONG_ARRAYS: 1,
    statics.STATICS: 1,
    long_array_elements.ELEMENTS: 1,
    repeats.REPEATED_NUMBER: 1,
    hot_loops.COUNTER_VALUES: 1,
    idioms.IDIOMS: 1,
    opaque_bounds.OPAQUE_BOUNDS: 1,
    late_constants.LATE_CONSTANTS: 1,
    long_arrays.FRESH_ARRAYS: 1,
    counted_loops.MORE_TRIPS: 1,
}
# Probes lack these. On the probe input a counter runs far beyond the end of any array.
# The others have no statements: they offer their kinds of expression, at a rate that is zero in most programs.
JDK_EXCEPT_PROBES = {
    long_array_elements.LINEAR_INDICES: 1,
    narrow_numbers.NARROW_NUMBERS: 1,
    intrinsics.INTRINSICS: 1,
    conditions.CONDITIONS: 1,
}

# A kernel on numbers draws a few of these.
NUMERIC_KERNEL = {
    updates.REDUCTION: 1,
    updates.SECOND_COUNTER: 1,
    updates.FIXED_UPDATE: 2,
    sweeps.SWEEP: 2,
    sweeps.GATHER: 1,
    divisions.DIVISION: 1,
    updates.EXTREMUM: 1,
    counter_tests.GUARDED: 2,
    arithmetic.ARITHMETIC: 1,
    hot_loops.HOT_LOOP: 2,
    hot_loops.TINY_HOT_BODIES: 3,
    counter_tests.COUNTER_EXIT: 1,
    handlers.TRY: 3,
    narrow_numbers.NARROW_STORE: 2,
    narrow_numbers.NARROW_REDUCTION: 1,
    narrow_numbers.IN_PARTS: 1,
    narrow_numbers.SUM_OF_PRODUCTS: 1,
    hand_unrolling.HAND_UNROLLED: 2,
    intrinsics.MAPPED: 2,
    value_ranges.RANGED: 2,
    conditions.SELECTION: 1,
    switches.SWITCH: 1,
    switches.CONTINUE: 1,
    segments.SEGMENT: 1,
    bulk.BULK_NUMBERS: 1,
}
# What Java can do with references beyond the lists above. Each program of the next two kinds draws from these too.
JDK_HEAP = {
    subclasses.SUBCLASS: 2,
    virtual_calls.VIRTUAL_CALL: 1,
    reference_flows.FLOW: 2,
    repeats.BURST: 1,
    access_modes.ACCESS_MODE: 2,
    access_modes.YIELD: 1,
    partial_escapes.PARTIAL_ESCAPE: 2,
    bulk.BULK_REFERENCES: 1,
}
# Where the dialect has them, many programs have these.
VECTOR_API = {vectors.VECTOR: 3, vectors.BOXED_VECTOR: 1}
VALUE_CLASSES = {value_objects.VALUE_OBJECT: 3}
# A kernel on the heap draws a few of these.
HEAP_KERNEL = {
    accesses.LOAD: 2,
    accesses.STORE: 2,
    repeats.REPEAT: 1,
    atomics.ATOMIC: 1,
    branches.ACMP: 2,
    exits.SEARCH: 2,
    branches.NULL_TEST: 1,
    allocation.ALLOCATE: 1,
    polls.POLL: 1,
    calls.CALL: 1,
    sweeps.SWEEP: 1,
    locks.IDLE_LOCK: 1,
    counter_tests.GUARDED: 1,
    hot_loops.HOT_LOOP: 1,
    handlers.TRY: 2,
    switches.SWITCH: 1,
    **JDK_HEAP,
}
# A general program for a real JDK adds a few of these to its mix.
JDK_GENERAL = {
    **NUMERIC_KERNEL,
    **JDK_HEAP,
    exits.SEARCH: 1,
    fences.FENCE: 1,
    locks.IDLE_LOCK: 1,
}
# A probe draws a few of these. It has no calls and no allocations that escape, because those would poll on every
# trip, whatever C2 made of the loop.
PROBE = {
    updates.REDUCTION: 1,
    updates.SECOND_COUNTER: 1,
    updates.FIXED_UPDATE: 1,
    sweeps.SWEEP: 1,
    sweeps.GATHER: 1,
    divisions.DIVISION: 1,
    updates.EXTREMUM: 1,
    counter_tests.GUARDED: 1,
    fences.FENCE: 1,
    locks.IDLE_LOCK: 1,
    accesses.LOAD: 1,
    accesses.STORE: 1,
    branches.BRANCH: 1,
    branches.ACMP: 1,
    hot_loops.HOT_LOOP: 1,
}


def listed(weights: Mapping[Feature, int]) -> list[Feature]:
    """Returns the mix that has each feature at exactly its weight."""
    return repeated_by_weight(weights.items())


def general_mix(choices: Choices) -> list[Feature]:
    """Draws from COMMON and OCCASIONAL. Leaving some features out lets the others meet each other more often."""
    weights = [(feature, weight * choices.pick((1, 1, 1, 0, 2, 3))) for feature, weight in COMMON.items()]
    # The last two see to it that no mix is without a statement.
    return [*repeated_by_weight(weights), *_some_of(choices, OCCASIONAL), accesses.LOAD, accesses.STORE]


def _some_of(choices: Choices, features: Mapping[Feature, Occasional]) -> list[Feature]:
    chosen = (feature for feature in features if choices.chance(features[feature].percent))
    return repeated_by_weight((feature, features[feature].weight * choices.pick((1, 2))) for feature in chosen)


def model_mix(choices: Choices) -> list[Feature]:
    return [*general_mix(choices), *_some_of(choices, MODEL_OCCASIONAL), *listed(choices.pick(FOCUSES))]


def for_jdks(mix: Iterable[Feature]) -> list[Feature]:
    return [JDK_REPLACEMENTS.get(feature, feature) for feature in mix if feature not in MODEL_ONLY]
