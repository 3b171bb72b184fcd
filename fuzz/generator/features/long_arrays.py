"""Arrays that are long enough for a hot loop. All those of one program have the same length."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import cycle, islice

from ....model.ir import program as ir
from ..core.expressions import known_number
from ..core.feature import Feature
from ..core.scope import Scope
from ..core.world import World

_LENGTHS = (12, 20, 33, 50, 64, 100, 100, 130, 200, 257, 400, 400, 1100)
_MOST_PER_TYPE = 3


@dataclass
class _LongArrays:
    length: int = _LENGTHS[0]
    fresh_rate: int = 0  # percent of uses that go to an array which the method allocates itself
    by_element: dict[str, list[ir.Expr]] = field(default_factory=dict)


@dataclass
class _FreshArrays:
    by_element: dict[str, ir.Local] = field(default_factory=dict)


def long_array_length(world: World) -> int:
    return world.state(_LongArrays).length


def lengthen_arrays(world: World) -> None:
    """Makes them long enough for an unrolled loop of the widest vectors. This must come before any is drawn."""
    world.state(_LongArrays).length = world.choices.pick([length for length in _LENGTHS if length > 100])


def draw_long_array(scope: Scope, element: str) -> ir.Expr:
    """Draws an array of the initial heap, or one that the method allocates."""
    if element not in ir.PRIMITIVES or not scope.choices.chance(scope.world.state(_LongArrays).fresh_rate):
        return initial_long_array(scope.world, element)
    fresh = scope.state(_FreshArrays).by_element
    if element not in fresh:
        fresh[element] = _allocate_in_prelude(scope, element)
    return fresh[element]


def initial_long_array(world: World, element: str) -> ir.Expr:
    """Picks an array of the initial heap, and sometimes adds one first."""
    known = world.state(_LongArrays).by_element.setdefault(element, [])
    if not known or (len(known) < _MOST_PER_TYPE and world.choices.chance(25)):
        known.append(_add_array(world, element))
    return world.choices.pick(known)


def _add_array(world: World, element: str) -> ir.Expr:
    """Returns a constant or a new static. It may be an alias of an array that exists already."""
    choices, length, type_ = world.choices, long_array_length(world), f"{element}[]"
    existing = [
        ir.Constant(type_, obj.name) for obj in world.objects if obj.type == type_ and len(obj.values) == length
    ]
    pattern = [world.initial(element) for _ in range(choices.pick((1, 3, 7, 11)))]
    if existing and choices.chance(30):
        array = choices.pick(existing)
    else:
        array = world.add_object(type_, islice(cycle(pattern), length))
    return array if choices.chance(15) else world.add_static(type_, "array", array)


def _allocate_in_prelude(scope: Scope, element: str) -> ir.Local:
    """C2 knows the length of an array that the method allocates, and that it starts as zeros."""
    choices, world, length = scope.choices, scope.world, long_array_length(scope.world)
    fresh = scope.declare(f"{element}[]", "fresh")
    scope.prelude.append(scope.assign(fresh, ir.New(fresh.type, known_number(scope, ir.INT, length, opaque_rate=25))))
    if choices.chance(30):
        zero, count = ir.zero(ir.INT), ir.Literal(ir.INT, choices.pick((length, length // 2, 3)))
        source = initial_long_array(world, element)
        scope.prelude.append(ir.ArrayCopy(world.new_site(), (source, zero, fresh, zero, count)))
    if choices.chance(70):
        scope.prelude.append(scope.assign(world.add_static(fresh.type, "kept", ir.zero(fresh.type)), fresh))
    return fresh


def _draw_length(world: World) -> None:
    world.state(_LongArrays).length = world.choices.pick(_LENGTHS)


def _draw_fresh_rate(world: World) -> None:
    world.state(_LongArrays).fresh_rate = world.choices.pick((0, 0, 0, 50))


LONG_ARRAYS = Feature("long-arrays", prepare=_draw_length)
FRESH_ARRAYS = Feature("fresh-arrays", prepare=_draw_fresh_rate)
