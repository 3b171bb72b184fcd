"""A CPU and its memory, kept for the life of the process and loaded with one build at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from ..memory import Memory
from ..nmethod import NMethod
from ..vm import CODE_BASE, CODE_SIZE
from .code_cache import CodeCache
from .cpu import Cpu
from .schedule import Event, Schedule
from .stubs import stub_code


class Machine:
    def __init__(self, traced: bool) -> None:
        self.memory = Memory()
        self.cpu = Cpu(self.memory, stub_code())
        self.traced = traced
        self.on_instruction: Callable[[int], None] = lambda pc: None
        self.code: CodeCache
        if traced:
            self.cpu.watch([(CODE_BASE, CODE_BASE + CODE_SIZE)], self._instruction)
        else:
            self.cpu.start_watchdog()

    def load(self, nmethods: Sequence[NMethod], schedules: Iterable[Schedule]) -> None:
        """Only the given schedules can be run: their hooks must be there before the code is translated."""
        self.code = CodeCache(self.memory, self.cpu, nmethods)
        if not self.traced:
            pcs = {self.anchor(event) for schedule in schedules for event in schedule}
            self.cpu.watch([(pc, pc) for pc in pcs if pc is not None], self._instruction)

    def anchor(self, event: Event) -> int | None:
        """The instruction that concurrent work comes before."""
        if event.instruction is not None:
            for nmethod in self.code.nmethods:
                if pcs := nmethod.sites.get(event.site):
                    return pcs[event.instruction % len(pcs)]
        return None

    def _instruction(self, pc: int) -> None:
        self.on_instruction(pc)


@cache
def shared_machine(*, traced: bool) -> Machine:
    """Making a Unicorn costs more than running a program in it."""
    return Machine(traced)
