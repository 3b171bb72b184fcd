"""Other inputs for a program: warm ones that fill its profile, and late ones that contradict it."""

from __future__ import annotations

from collections.abc import Sequence

from ....model.ir import program as ir
from ....model.ir.arithmetic import BITS, wrap
from ....model.ir.walk import expressions, operands
from .stage import Stage

Change = tuple[ir.Static | ir.Field, ir.Initial]


def input_of(stage: Stage, kind: ir.InputKind, changes: Sequence[Change]) -> ir.Input:
    return ir.Input(
        kind, tuple(ir.Assign(stage.world.new_site(), slot, value) for slot, value in dict(changes).items())
    )


def warm_inputs(stage: Stage) -> list[ir.Input]:
    choices, statics = stage.world.choices, list(stage.alternatives)
    inputs = []
    for _ in range(choices.pick((0, 1, 1, 2)) if statics else 0):
        picked = [choices.pick(statics) for _ in range(choices.between(1, 3))]
        changes = [(static, ir.Literal(static.type, choices.pick(stage.alternatives[static]))) for static in picked]
        inputs.append(input_of(stage, ir.InputKind.WARM, changes))
    return inputs


def late_inputs(stage: Stage, program: ir.Program) -> list[ir.Input]:
    """Nulls come first: a failed null check leaves the nmethod in place, and an untaken branch does not."""
    choices, statements = stage.world.choices, list(program.statements())
    exprs = [expr for statement in statements for expr in expressions(statement)]
    bases = [operands(e)[0] for e in exprs if isinstance(e, (ir.Field, ir.Element, ir.Length, ir.Clone))]
    nullable = [
        slot for expr in (*bases, *bases, *exprs) if ir.is_reference(expr.type) for slot in _holders(stage, expr)
    ]
    inputs = []
    for slot in dict.fromkeys(choices.pick(nullable) for _ in range(choices.between(1, 3) if nullable else 0)):
        inputs.append(input_of(stage, ir.InputKind.LATE, [(slot, ir.zero(slot.type))]))
    numbers = [slot for expr in exprs if expr.type in ir.NUMERIC for slot in _holders(stage, expr)]
    # A loop with other bounds may not end, and the interpreter can try that only for one timing of the collector.
    if numbers and not any(isinstance(statement, ir.ReferentLoad) for statement in statements):
        slots = [choices.pick(numbers) for _ in range(choices.between(1, 2))]
        inputs.append(input_of(stage, ir.InputKind.LATE, [(slot, _other_number(stage, slot)) for slot in slots]))
    return inputs


def _holders(stage: Stage, expr: ir.Expr) -> list[ir.Static | ir.Field]:
    """Slots of the initial heap that the expression may read."""
    if isinstance(expr, ir.Field) and (owners := stage.world.constants.get(expr.base.type)):
        known = dict[ir.Expr, ir.Initial](stage.world.initial_statics).get(expr.base, expr.base)
        owner = known if isinstance(known, ir.Constant) else stage.world.choices.pick(owners)
        return [ir.Field(expr.type, owner, expr.name, expr.volatile)]
    return [expr] if isinstance(expr, ir.Static) else []


def _other_number(stage: Stage, slot: ir.Static | ir.Field) -> ir.Initial:
    choices = stage.world.choices
    usual = dict[ir.Expr, ir.Initial](stage.world.initial_statics).get(slot)
    if isinstance(slot, ir.Static) and slot in stage.alternatives and choices.chance(60):
        return ir.Literal(slot.type, choices.pick(stage.alternatives[slot]))
    if isinstance(usual, ir.Literal) and isinstance(usual.value, int) and choices.chance(50):
        return ir.Literal(slot.type, wrap(usual.value + choices.pick((1, -1, 2, -9, 100)), BITS[slot.type]))
    return stage.world.literal(slot.type)
