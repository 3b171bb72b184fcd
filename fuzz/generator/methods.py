"""One method: its locals, and statements by the program's mix of features."""

from __future__ import annotations

from collections.abc import Callable

from ...model.ir import program as ir
from .intrinsics import Intrinsics
from .loops import Loops
from .statements import Callee
from .timing import TimedAccesses


class MethodGenerator(Loops, Intrinsics, TimedAccesses):
    def generate(self, size: int) -> Callee:
        choices, world = self.choices, self.world
        types = ["Node", ir.INT, *(choices.pick(world.references + world.numeric) for _ in range(choices.below(5)))]
        parameters = tuple(map(self._writable, types))
        site, body = world.new_site(), list[ir.Statement]()
        self.nullable = [self._declare("Node", "n") for _ in range(choices.between(1, 2))]
        if "allocate" in world.features and choices.chance(10):
            body += self._allocate(size)
        for _ in range(choices.between(1, 2 + size // 8)):
            type_ = choices.pick(world.references + world.numeric)
            value = self.slot(type_)
            body.append(ir.Assign(world.new_site(), self._writable(type_), value))
        block = (*body, *self._block(size - len(body) - 2), *self._publish(), self._return())
        method = ir.Method(site, self.name, parameters, self.result, tuple(self.variables[len(types) :]), block)
        return Callee(method, self.most_repeats)

    def _block(self, size: int) -> ir.Block:
        block: list[ir.Statement] = []
        end = self.world.sites + size
        while self.world.sites < end:
            block += self._make(self.choices.pick(self.world.features), end - self.world.sites)
        return tuple(block)

    def _make(self, feature: str, room: int) -> ir.Block:
        return _MAKERS[feature](self, room)

    def _publish(self) -> ir.Block:
        """Makes numeric locals part of the outcome, and with the counters, how many trips each loop took."""
        statements = []
        for type_ in self.world.numeric:
            if type_ in self.writable:
                total: ir.Expr = self.world.statics[type_][0]
                for local in self.writable[type_] + [c for c in self.loop_counters if c.type == type_]:
                    total = ir.Binary(type_, "+", total, local)
                statements.append(self._assign(self.world.statics[type_][0], total))
        return (*statements, *self._publish_vectors())


_MAKERS: dict[str, Callable[[MethodGenerator, int], ir.Block]] = {
    "load": MethodGenerator._load,
    "store": MethodGenerator._store,
    "arithmetic": MethodGenerator._arithmetic,
    "repeat": MethodGenerator._repeat,
    "poll": MethodGenerator._poll,
    "allocate": MethodGenerator._allocate,
    "atomic": MethodGenerator._atomic,
    "branch": lambda generator, room: generator._if(room, generator.comparison),
    "null-test": MethodGenerator._null_test,
    "acmp": lambda generator, room: generator._if(room, generator.reference_comparison),
    "counted-loop": MethodGenerator._counted_loop,
    "general-loop": MethodGenerator._general_loop,
    "call": MethodGenerator._call,
    "exit": MethodGenerator._exit,
    "weak": MethodGenerator._weak,
    "race": MethodGenerator._race,
    "clone": MethodGenerator._clone,
    "array-copy": MethodGenerator._array_copy,
    "off-heap": MethodGenerator._off_heap,
    "vector": MethodGenerator._vector,
    "lock": MethodGenerator._lock,
    "local-object": MethodGenerator._local_object,
}
