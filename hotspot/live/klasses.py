"""The layouts of a JVM's loaded classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ...model.nmethod import CLASS, KLASS_POINTER, Klass
from ..descriptors import class_name, mirror_type, type_name
from .memory import Unreadable
from .vm_structs import VmStructs

_STATIC = 0x8
_REFERENCE, _FINAL_REFERENCE = "java.lang.ref.Reference", "java.lang.ref.FinalReference"


class _Field(NamedTuple):
    name: int  # this and the next are indices: in the constant pool or, if injected, among the VM's symbols
    descriptor: int
    offset: int
    is_static: bool
    is_injected: bool


class KlassReader:
    def __init__(self, vm: VmStructs) -> None:
        self.vm = vm
        prefixes = ("CompressedKlassPointers._", "CompressedKlassPointers._narrow_klass._")
        self._base = vm.get(0, *(f"{prefix}base" for prefix in prefixes))
        self._shift = vm.get(0, *(f"{prefix}shift" for prefix in prefixes), size=4)
        self._read: dict[tuple[int, int], Klass] = {}  # by address and name, as an unloaded class's address is reused
        self._listed: set[tuple[int, int]] = set()
        self._pending: set[int] = set()
        self._statics: dict[str, dict[int, str]] = {}
        self._names: Counter[str] = Counter()

    def read_new(self) -> None:
        """A loader's newest classes come first in its list."""
        vm, loaders = self.vm, set()
        loader = vm.get(0, "ClassLoaderDataGraph._head")
        while loader and loader not in loaders:
            loaders.add(loader)
            address, fresh = vm.get(loader, "ClassLoaderData._klasses"), {}
            while address and address not in fresh and (key := self._key(address)) not in self._listed:
                fresh[address] = key
                address = vm.get(address, "Klass._next_link")
            self._listed.update(fresh.values())
            self._pending.update(fresh)
            loader = vm.get(loader, "ClassLoaderData._next")
        for address in sorted(self._pending):
            with suppress(Unreadable):  # it is still being loaded, or has been unloaded
                self._at(address)
                self._pending.remove(address)

    def table(self) -> dict[str, Klass]:
        """A name that two loaders have defined says nothing of a layout, so it names neither."""
        addresses = Counter(address for address, _ in self._read)
        klasses = {
            klass.name: klass if addresses[klass.address] == 1 else replace(klass, id=0, address=0)
            for klass in self._read.values()
        }
        mirror = klasses.get(CLASS)
        for name, statics in self._statics.items() if mirror else ():
            assert mirror
            fields = dict(sorted({**mirror.fields, **statics}.items()))
            klasses[mirror_type(name)] = Klass(mirror_type(name), 0, mirror.size, fields, parent=CLASS)
        shared = {name: f"{name}#1" for name, count in self._names.items() if count > 1}
        shared |= {mirror_type(name): mirror_type(numbered) for name, numbered in shared.items()}
        return {
            shared.get(name, name): replace(k, name=shared.get(name, name), parent=shared.get(k.parent or "", k.parent))
            for name, k in klasses.items()
        }

    def _key(self, address: int) -> tuple[int, int]:
        return address, self.vm.get(address, "Klass._name")

    def _at(self, address: int) -> Klass:
        key = self._key(address)
        if key not in self._read:
            self._read[key] = self._klass(address, class_name(self.vm.text(key[1])))
        return self._read[key]

    def _klass(self, address: int, name: str) -> Klass:
        vm = self.vm
        (helper,) = vm.memory.unpack(address + vm.offset("Klass._layout_helper"), "i")
        parent = self._at(above) if (above := vm.get(address, "Klass._super")) else None
        klass = Klass(
            f"{name}#{self._names[name] + 1}" if self._names[name] else name,
            address - self._base >> self._shift,
            helper >> 16 & 0xFF if helper < 0 else helper & ~7,
            {},
            parent=parent.name if parent else None,
            address=address,
            check_offset=vm.get(address, "Klass._super_check_offset", size=4),
        )
        if helper < 0:
            klass = replace(klass, element=name.removesuffix("[]"), element_size=1 << (helper & 0x3F))
        elif not vm.get(address, "InstanceKlass._init_state", size=1):
            raise Unreadable("a class is still being loaded")
        else:
            klass = self._with_fields(klass, parent)
        self._names[name] += 1
        return klass

    def _with_fields(self, klass: Klass, parent: Klass | None) -> Klass:
        vm, fields, statics = self.vm, dict(parent.fields if parent else {}), dict[int, str]()
        pool, referent = vm.get(klass.address, "InstanceKlass._constants"), parent.referent if parent else None

        def text(field: _Field, index: int) -> str:
            if field.is_injected:
                return vm.text(vm.memory.number(vm.offset("Symbol._vm_symbols[0]") + 8 * index))
            return vm.pool_text(pool, index)

        for field in self._fields(klass.address):
            (statics if field.is_static else fields)[field.offset] = type_name(text(field, field.descriptor))
            if klass.name == _REFERENCE and text(field, field.name) == "referent":
                referent = field.offset
            elif klass.name == CLASS and field.is_injected and text(field, field.name).endswith("klass"):
                fields[field.offset] = KLASS_POINTER
        if statics:
            self._statics[klass.name] = statics
        # The JDK reads a FinalReference's referent as a plain field.
        referent = None if klass.name == _FINAL_REFERENCE else referent
        return replace(klass, fields=dict(sorted(fields.items())), referent=referent)

    def _fields(self, klass: int) -> Iterator[_Field]:
        vm = self.vm
        if "InstanceKlass._fieldinfo_stream" in vm.fields:
            return self._streamed_fields(vm.array(vm.get(klass, "InstanceKlass._fieldinfo_stream"), "B"))
        return self._tabled_fields(vm.array(vm.get(klass, "InstanceKlass._fields"), "H"))

    def _tabled_fields(self, table: Sequence[int]) -> Iterator[_Field]:
        """Each field with a generic signature takes one more slot, at the table's end."""
        constant = self.vm.constant
        start, end, width = 0, len(table), constant("FieldInfo::field_slots")
        parts = ("access_flags", "name_index", "signature_index", "low_packed", "high_packed")
        while start + width <= end:
            flags, name, descriptor, low, high = (table[start + constant(f"FieldInfo::{p}_offset")] for p in parts)
            offset = (high << 16 | low) >> constant("FIELDINFO_TAG_SIZE")
            yield _Field(
                name, descriptor, offset, bool(flags & _STATIC), bool(flags & constant("JVM_ACC_FIELD_INTERNAL"))
            )
            start, end = start + width, end - bool(flags & constant("JVM_ACC_FIELD_HAS_GENERIC_SIGNATURE"))

    def _streamed_fields(self, stream: Sequence[int]) -> Iterator[_Field]:
        """Two counts, then for each field five numbers, and one more for each of three flags."""

        def bit(name: str) -> int:
            return 1 << self.vm.constant(f"FieldInfo::FieldFlags::_ff_{name}")

        numbers = _unsigned5(stream)
        extended = bit("initialized") | bit("generic") | bit("contended")
        try:
            for _ in range(next(numbers) + next(numbers)):
                name, descriptor, offset, access, flags = [next(numbers) for _ in range(5)]
                for _ in range((flags & extended).bit_count()):
                    next(numbers)
                yield _Field(name, descriptor, offset, bool(access & _STATIC), bool(flags & bit("injected")))
        except StopIteration:
            raise Unreadable("a class's fields are in a form that is not known") from None


def _unsigned5(stream: Sequence[int]) -> Iterator[int]:
    """Up to five bytes, of six bits' weight each. None is zero, and one below 192 is the last."""
    value = position = 0
    for byte in stream:
        value, position = value + (byte - 1 << 6 * position), position + 1
        if byte < 192 or position == 5:
            yield value
            value = position = 0
