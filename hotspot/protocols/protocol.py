"""What each protocol has to say, and the facts that it gathers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import ClassVar

from ...model.nmethod import CallTarget, Routine
from ..live.vm_structs import VmStructs
from .description import Fact, Source


class Facts:
    def __init__(self, vm: VmStructs) -> None:
        self.vm = vm
        self.fields: dict[str, int] = {}  # offsets in the thread
        self.constants: dict[str, int] = {}
        self.sources: list[Fact] = []

    def note(self, name: str, value: int, source: Source, detail: str = "") -> int:
        self.sources.append(Fact(name, value, source, detail))
        return value

    def field(self, name: str, offset: int, source: Source, detail: str = "") -> None:
        self.fields[name] = self.note(f"thread.{name}", offset, source, detail)

    def constant(self, name: str, value: int, source: Source, detail: str = "") -> None:
        self.constants[name] = self.note(name, value, source, detail)

    def exported_constant(self, name: str, *exported: str) -> None:
        """Takes it from the first of these constants or static fields that VMStructs has."""
        vm = self.vm
        found = next((each for each in exported if each in vm.constants or each in vm.fields), exported[0])
        self.constant(
            name, vm.constants[found] if found in vm.constants else vm.get(0, found), Source.VM_STRUCTS, found
        )

    def field_from_jvmci(self, name: str, constant: str, bytecode: str, from_interpreter: Callable[[], int]) -> None:
        """Only some releases have the constant. The others' interpreter uses the field for that bytecode."""
        if constant in self.vm.jvmci_constants:
            self.field(name, self.vm.jvmci_constants[constant], Source.JVMCI, constant)
        else:
            self.field(name, from_interpreter(), Source.INTERPRETER, bytecode)


class Protocol:
    name: ClassVar[str]
    collector: ClassVar[str]  # its name in cases and findings
    runtime_classes: ClassVar[tuple[str, ...]] = ()  # those that hold its routines
    routines: ClassVar[Mapping[str, CallTarget]] = {}

    def __init__(self, vm: VmStructs) -> None:
        self.vm = vm

    def is_in_use(self) -> bool:
        raise NotImplementedError

    def read_facts(self, facts: Facts) -> None:
        """Raises Unreadable, with the reason, if the JVM does not give one of them."""
        raise NotImplementedError

    def colour(self) -> int | None:
        """Returns the value from which the entry barrier makes the barriers' immediates just now, if it makes any."""
        return None

    def is_current(self, oop: int, guard: int | None) -> bool:
        """Says whether, outside a pause, an immediate oop of an nmethod with that guard points to its object."""
        return True


def barriers(*names: str) -> dict[str, CallTarget]:
    """The protocol's axioms know these routines by their names."""
    return {name: CallTarget(name, Routine.BARRIER) for name in names}


def without_contract(*names: str) -> dict[str, CallTarget]:
    """These belong to the protocol, but a proof that reaches one is unknown."""
    return {name: CallTarget(name, Routine.OTHER) for name in names}
