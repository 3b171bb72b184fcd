"""A method that is little but its loops. Many optimizations give up on anything larger."""

from __future__ import annotations

from functools import partial, reduce
from typing import cast

from ....model.ir import program as ir
from ..statements import Callee
from .hot_loops import HotLoops


class Kernels(HotLoops):
    def _generate(self, size: int) -> Callee:
        choices, world = self.choices, self.world
        parameters = tuple(
            self._writable(choices.pick(world.references + world.numeric)) for _ in range(choices.below(3))
        )
        site, body = world.new_site(), list[ir.Statement]()
        self.nullable = [self._declare("Node", "n")]
        for type_ in (ir.INT, *(type_ for type_ in (*world.numeric[1:], "Node") if choices.chance(35))):
            value = self.slot(type_) if type_ == "Node" or choices.chance(50) else world.literal(type_)
            body.append(self._assign(self._writable(type_), value))
        body += self._loops(size)
        block = (*body, *self._publish(), self._return())
        method = ir.Method(site, self.name, parameters, self.result, tuple(self.variables[len(parameters) :]), block)
        return Callee(method, self.most_repeats)

    def _loops(self, size: int) -> ir.Block:
        choices, end, block = self.choices, self.world.sites + size, list[ir.Statement]()
        while not block or self.world.sites < end:
            block += self._block(1) if choices.chance(min(30, 5 * size)) else ()
            block += (self._counted_loop if choices.chance(15) else self._hot_loop)(max(1, end - self.world.sites))
        return tuple(block)

    def _publish(self) -> ir.Block:
        """To statics that the loops do not touch. A counter that is read later changes its loop, so most are not."""
        kept = [c for c in self.loop_counters if c.name.startswith("seen") or self.choices.chance(30)]
        statements = []
        for type_ in self.world.numeric:
            if locals_ := [local for local in (*self.writable.get(type_, ()), *kept) if local.type == type_]:
                total = reduce(partial(ir.Binary, type_, "+"), locals_[1:], cast(ir.Expr, locals_[0]))
                statements.append(self._assign(self.world.add_static(type_, "total", ir.zero(type_)), total))
        return tuple(statements)
