"""What HotSpot's routines and stubs are, by the names that JDK 17 and later give them."""

from __future__ import annotations

import re
from functools import lru_cache

from ...model.nmethod import OBJECT, POINTER, CallTarget, Routine, Signature

JAVA_CALLS = ("static_call", "virtual_call", "optimized virtual_call")
_TYPES = {"o": OBJECT, "p": POINTER, "i": "int", "l": "long", "d": "double", "v": "void"}
_BARRIER = re.compile(
    r"\w*(load|store)_barrier_on_\w+|load_reference_barrier_\w+|write_ref_field_p(re|ost)|write_barrier_pre"
    r"|clone_barrier"
)
# The first pattern that a name contains decides. A signature has a letter for each parameter and for the result.
_ROUTINES = (
    ("UncommonTrapBlob", Routine.UNCOMMON_TRAP, ""),
    ("SafepointBlob", Routine.SAFEPOINT_BLOB, ""),
    ("rethrow", Routine.RETHROW, ""),
    ("entry_barrier", Routine.ENTRY_BARRIER, ""),
    ("new_instance", Routine.NEW_INSTANCE, ""),
    ("new_array_nozero", Routine.NEW_ARRAY_UNZEROED, ""),
    ("new_array", Routine.NEW_ARRAY, ""),
    ("monitor_locking", Routine.MONITOR_ENTER, "o>v"),
    ("monitor_unlocking", Routine.MONITOR_EXIT, ""),
    ("register_finalizer|monitor_notify", Routine.RUNTIME, "o>v"),
    ("slow_arraycopy", Routine.RUNTIME, "oioii>v"),
    ("oop(_disjoint)?_arraycopy_uninit", Routine.COPY_OOPS_UNINITIALIZED, ""),
    ("oop(_disjoint)?_arraycopy", Routine.COPY_OOPS, ""),
    ("j(byte|short|int|long)(_disjoint)?_arraycopy", Routine.COPY_BYTES, ""),
    ("checkcast_arraycopy", Routine.LEAF, "pplll>i"),
    ("generic_arraycopy", Routine.LEAF, "pipii>i"),
    ("unsafe_arraycopy|BarrierSetRuntime::clone", Routine.LEAF, "ppl>v"),
    ("j(byte|short|int)_fill", Routine.LEAF, "pil>v"),
    ("vectorizedMismatch", Routine.LEAF, "ppii>i"),
    ("updateBytes", Routine.LEAF, "ipi>i"),
    ("OSR_migration_end", Routine.LEAF, ">v"),
    ("javaTime(Nanos|Millis)", Routine.LEAF, ">l"),
    (r"::(libm)?([df]rem|d?[pP]ow|[fF]mod)\b", Routine.LEAF, "dd>d"),
    (r"::(libm|d)(?i:sin|cos|tan|tanh|cbrt|exp|log|log10)\b", Routine.LEAF, "d>d"),
    ("[fd]2[il]_fixup", Routine.CONVERT, ""),
    ("lookup_secondary_supers", Routine.SEARCH_SUPERS, ""),
    ("MacroAssembler::debug", Routine.ABORT, ""),
)


@lru_cache(maxsize=1024)
def routine_named(name: str) -> CallTarget | None:
    if barrier := _BARRIER.search(name):
        is_pre = barrier[0].endswith("_pre")
        suffixed = "write_ref_field_pre_entry" if is_pre else barrier[0].replace("_post", "_post_entry")
        return CallTarget(suffixed, Routine.BARRIER)
    for pattern, routine, letters in _ROUTINES:
        if match := re.search(pattern, name):
            parameters, _, result = letters.partition(">")
            signature = Signature(tuple(map(_TYPES.__getitem__, parameters)), _TYPES[result]) if letters else None
            return CallTarget(match[0].lstrip(":"), routine, signature)
    return None
