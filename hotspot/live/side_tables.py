"""Completes a printed nmethod from the JVM that holds it."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress

from ...model.nmethod import Signature
from ..descriptors import class_name
from ..dumps.printed import Bytecode, EdgeTables, Printed
from .memory import Unreadable
from .methods import Method
from .vm_structs import VmStructs

_INVOKES = ("invokevirtual", "invokespecial", "invokestatic", "invokeinterface", "invokehandle")


def add_side_tables(vm: VmStructs, printed: Printed) -> None:
    """All of them or, if the nmethod has been freed meanwhile, none."""
    if "total in heap" not in printed.sections:
        raise Unreadable("an nmethod's address was not printed")
    nmethod = printed.sections["total in heap"][0]
    address = vm.get(nmethod, "nmethod._method", "CompiledMethod._method")
    method, inlined = Method(vm, address), _inlined_methods(vm, printed, address)
    signature, edges = method.signature(), _edge_tables(vm, printed)
    buffer = None if printed.osr_bci is None else method.osr_buffer(printed.osr_bci)
    calls = {step: bytecode for step, bytecode in printed.bytecodes.items() if step in printed.oop_maps}
    callees = {bytecode: _callee(inlined, bytecode) for bytecode in set(calls.values()) if bytecode.name in _INVOKES}
    is_freed = vm.get(nmethod, "nmethod._compile_id", size=4) != printed.compile_id
    if "immutable data" in printed.sections:
        is_freed |= vm.get(nmethod, "nmethod._immutable_data") != printed.sections["immutable data"][0]
    if is_freed:
        raise Unreadable("an nmethod was freed before it was read")
    if method.name == "getFromInactiveFinalReference":  # the one method of Reference that reads it as a plain field
        signature = signature._replace(parameters=("java.lang.ref.FinalReference",))
    printed.signature, printed.edges, printed.osr_buffer = signature, edges, buffer
    printed.callees = {step: callee for step, bytecode in calls.items() if (callee := callees.get(bytecode))}


def _words(vm: VmStructs, printed: Printed, section: str, element: str) -> tuple[int, ...]:
    start, end = printed.sections.get(section, (0, 0))
    return vm.memory.unpack(start, f"{(end - start) // (8 if element == 'Q' else 4)}{element}")


def _edge_tables(vm: VmStructs, printed: Printed) -> EdgeTables:
    """Null checks are a count and pairs. Handlers are triples: one for a call, then one for each of its handlers."""
    tables, start = EdgeTables(), printed.start
    if words := _words(vm, printed, "nul chk table", "I"):
        pairs = zip(words[1 : 1 + 2 * words[0] : 2], words[2::2], strict=False)
        tables.null_checks = {start + pc: start + onward for pc, onward in pairs}
    words = _words(vm, printed, "handler table", "I")
    triples = zip(words[::3], words[1::3], words[2::3], strict=False)
    for count, return_address, _ in triples:
        entries = zip(range(count), triples, strict=False)
        tables.handlers[start + return_address] = sorted({start + handler for _, (_, handler, _) in entries})
    return tables


def _inlined_methods(vm: VmStructs, printed: Printed, own: int) -> dict[str, list[Method]]:
    """The metadata section holds classes too. Read as a method, one fails or has a name that no scope has."""
    methods = defaultdict(list)
    for address in {own, *_words(vm, printed, "metadata", "Q")}:
        with suppress(Unreadable):
            method = Method(vm, address)
            methods[f"{method.holder}::{method.name}"].append(method)
    return methods


def _callee(inlined: dict[str, list[Method]], bytecode: Bytecode) -> Signature | None:
    """A dump does not tell overloaded callers apart, so all that make such a call there must agree."""
    signatures = set()
    for caller in inlined.get(class_name(bytecode.method), ()):
        with suppress(Unreadable):
            name, signature = caller.callee_at(bytecode.bci, has_receiver=bytecode.name != "invokestatic")
            if name == bytecode.callee and name != "linkToNative":
                # A linker's last argument names its target, and is dropped once C2 knows that.
                parameters = signature.parameters[: -1 if name.startswith("linkTo") else None]
                signatures.add(signature._replace(parameters=parameters))
    return signatures.pop() if len(signatures) == 1 else None
