"""HotSpot's own description of its C++ types, which it exports for debuggers. No offset is taken from a version."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .libjvm import symbols_of
from .memory import ProcessMemory, Unreadable

_FIELD_PARTS = ("TypeName", "FieldName", "IsStatic", "Offset", "Address")


class VmStructs:
    """Fields are named as `Klass._name`. Where several names are given, the first that this JVM has counts."""

    def __init__(self, memory: ProcessMemory) -> None:
        self.memory, self.symbols = memory, symbols_of(memory.pid)
        text = memory.c_string
        self.fields = {
            f"{text(owner)}.{text(name)}": address if is_static & 0xFFFF_FFFF else offset
            for owner, name, is_static, offset, address in self._table("Struct", *_FIELD_PARTS)
        }
        self.sizes = {text(name): size for name, size in self._table("Type", "TypeName", "Size")}
        self.constants = {
            text(name): value & 0xFFFF_FFFF for name, value in self._table("IntConstant", "Name", "Value")
        }

    def _table(self, kind: str, *parts: str) -> Iterator[list[int]]:
        def exported(name: str) -> int:
            return self.memory.number(_one_of(self.symbols, f"gHotSpotVM{kind}{name}"))

        entry, stride = exported("s"), exported("EntryArrayStride")
        offsets = [exported(f"Entry{part}Offset") for part in parts]
        while True:
            data = self.memory.read(entry, stride)
            values = [int.from_bytes(data[offset : offset + 8], "little") for offset in offsets]
            if not values[0]:
                return
            yield values
            entry += stride

    def offset(self, *names: str) -> int:
        """Or the address, of a static field."""
        return _one_of(self.fields, *names)

    def size_of(self, name: str) -> int:
        return _one_of(self.sizes, name)

    def constant(self, name: str) -> int:
        return _one_of(self.constants, name)

    def get(self, owner: int, *names: str, size: int = 8) -> int:
        """The owner of a static field is 0."""
        return self.memory.number(owner + self.offset(*names), size)

    def array(self, address: int, element: str) -> tuple[Any, ...]:
        """An Array<T> of `struct`'s elements."""
        length = self.get(address, "Array<int>._length", size=4)
        start = self.offset("Array<Klass*>._data" if element == "Q" else "Array<u1>._data")
        return self.memory.unpack(address + start, f"{length}{element}")

    def text(self, symbol: int) -> str:
        length = self.get(symbol, "Symbol._length", size=2)
        return self.memory.read(symbol + self.offset("Symbol._body"), length).decode(errors="replace")

    def pool_entry(self, pool: int, index: int) -> int:
        return self.memory.number(pool + self.size_of("ConstantPool") + 8 * index)

    def pool_text(self, pool: int, index: int) -> str:
        return self.text(self.pool_entry(pool, index))

    def flags(self, *names: str) -> dict[str, int]:
        """Those that exist. A flag that is a string gives its address."""
        table, size, found = self.get(0, "JVMFlag.flags"), self.size_of("JVMFlag"), {}
        for flag in range(table, table + size * (self.get(0, "JVMFlag.numFlags") - 1), size):
            if (name := self.memory.c_string(self.get(flag, "JVMFlag._name"))) in names:
                found[name] = self.memory.number(self.get(flag, "JVMFlag._addr"))
        return found


def _one_of(table: dict[str, int], *names: str) -> int:
    for name in names:
        if name in table:
            return table[name]
    raise Unreadable(f"it does not export {names[0]}")
