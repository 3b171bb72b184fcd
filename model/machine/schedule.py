"""A schedule: what the collector does, and when.

Events are anchored to the program's sites, not to addresses, so one schedule fits every build.
An event whose moment never comes does nothing.
"""

from __future__ import annotations

from typing import NamedTuple

from ..collectors.collector import EVERY_OBJECT

START, ANY_SITE, ANY_REFILL = -1, -2, -3  # the last stands for each allocation that the runtime makes
EVERY_VISIT = 0

# Any other action is the name of a phase, which the collector then goes on to.
NEXT_PHASE = "next-phase"
WORK = "work"
DEOPTIMIZE = "deoptimize"
DEOPTIMIZE_CALLERS = "deoptimize-callers"
UNLOAD = "unload"  # from now on, a marking unloads the selected nmethods unless they run during it
INTERPRET = "interpret"  # at the start: the run begins in the interpreter
STORE = "store"  # the second mutator's next
ACTIONS = (NEXT_PHASE, WORK, DEOPTIMIZE, DEOPTIMIZE_CALLERS, UNLOAD, INTERPRET, STORE)
CONCURRENT_ACTIONS = (WORK, STORE)


class Event(NamedTuple):
    """
    It happens when the thread stops at a safepoint of `site` for the `visit`th time. With
    `instruction`, it is concurrent instead, and comes just before that instruction of the site's code
    (counted round, if there are fewer).
    """

    site: int
    visit: int
    action: str
    selection: int = EVERY_OBJECT
    instruction: int | None = None


Schedule = tuple[Event, ...]
