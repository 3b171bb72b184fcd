"""A barrier's inline append to a thread-local queue.

The code reads the index, finds that it is not zero, lowers it by one entry, and fills the buffer
there. It may do so in any order. Ghosts follow the steps, and the entry counts once all are done.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from ...rules import Rule
from ..core.axioms import Axioms, Path
from ..core.values import Kind, Value
from ..core.violations import Violation
from ..smt import terms as t

_READ, _WRITTEN, _BUFFER = "queue index read", "queue index written", "queue buffer"
_WORDS = tuple((f"queue address {number}", f"queue word {number}") for number in range(2))
_GHOSTS = (_READ, _WRITTEN, _BUFFER, *(ghost for pair in _WORDS for ghost in pair))


class QueueAxioms(Axioms):
    # name -> words in an entry. The thread has the fields `name_index` and `name_buffer`.
    queues: ClassVar[Mapping[str, int]]

    def enqueued(self, path: Path, queue: str, entry: list[Value]) -> None:
        raise NotImplementedError

    def knows_store_barrier(self) -> bool:
        return all(f"{queue}_buffer" in self.fields for queue in self.queues)

    def read_thread(self, path: Path, offset: int, size: int) -> Value | None:
        for queue in self.queues:
            if (offset, size) == (self.fields.get(f"{queue}_buffer"), 8):
                return path.state.values.setdefault(
                    f"{_BUFFER} {queue}", Value(t.variable(), Kind.QUEUE_POINTER, queue)
                )
            if (offset, size) == (self.fields.get(f"{queue}_index"), 8):
                return self._read_index(path, queue)
        return super().read_thread(path, offset, size)

    def _read_index(self, path: Path, queue: str) -> Value:
        if f"{_WRITTEN} {queue}" in path.state.values:
            self.forget_append(path, queue)  # it was left unfinished
        return path.state.values.setdefault(f"{_READ} {queue}", Value(t.variable()))

    def _is_index(self, path: Path, address: Value) -> bool:
        """Generational ZGC keeps it in the buffer, after the entries."""
        buffer = path.get(f"{_BUFFER} {address.type}")
        return t.difference(address.bits, buffer.bits) == self.constants.get(f"{address.type}_index", -1)

    def read_queue(self, path: Path, address: Value) -> Value:
        if not self._is_index(path, address):
            return super().read_queue(path, address)
        return self._read_index(path, address.type or "")

    def write_thread(self, path: Path, offset: int, value: Value) -> bool:
        for queue in self.queues:
            if offset == self.fields.get(f"{queue}_index"):
                path.state.values[f"{_WRITTEN} {queue}"] = value
                self._complete(path, queue)
                return True
            if (index := path.state.values.get(f"{_READ} {queue}")) and index.bits in value.bits.variables:
                path.break_off(Rule.MISSED_STORE_BARRIER, Violation("a queue's index is written to another field"))
        return False

    def write_queue(self, path: Path, address: Value, value: Value) -> None:
        queue, values = address.type or "", path.state.values
        path.use(value, "is put in a barrier's queue")
        if self._is_index(path, address):
            values[f"{_WRITTEN} {queue}"] = value
            return self._complete(path, queue)
        for at, word in _WORDS[: self.queues.get(queue, 0)]:
            if f"{at} {queue}" not in values:
                values.update({f"{at} {queue}": Value(address.bits), f"{word} {queue}": value})
                return self._complete(path, queue)
        return super().write_queue(path, address, value)

    def forget_append(self, path: Path, queue: str) -> None:
        for ghost in _GHOSTS:
            path.state.values.pop(f"{ghost} {queue}", None)

    def _complete(self, path: Path, queue: str) -> None:
        values, words = path.state.values, _WORDS[: self.queues[queue]]
        if not all(f"{ghost} {queue}" in values for ghost in (_READ, _WRITTEN, _BUFFER, words[-1][0])):
            return
        before, after, buffer = (values[f"{ghost} {queue}"].bits for ghost in (_READ, _WRITTEN, _BUFFER))
        entry = [(values[f"{at} {queue}"].bits, values[f"{word} {queue}"]) for at, word in words]
        first_written = entry[0][0]
        entry.sort(key=lambda pair: t.difference(pair[0], first_written) or 0)
        start = t.binary("bvadd", buffer, after)
        in_place = (t.equal(address, t.plus(start, 8 * number)) for number, (address, _) in enumerate(entry))
        correct = t.all_of(t.negation(t.is_zero(before)), t.equal(after, t.plus(before, -8 * len(words))), *in_place)
        path.require(Rule.MISSED_STORE_BARRIER, correct, Violation("an entry misses its place in a barrier's queue"))
        self.forget_append(path, queue)
        self.enqueued(path, queue, [word for _, word in entry])
