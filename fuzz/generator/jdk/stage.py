"""What a program for a real JDK has besides its World: more statics, long arrays, and values for its other inputs."""

from __future__ import annotations

from ....model.ir import program as ir
from ..world import World

_LENGTHS = (12, 20, 33, 50, 64, 100, 100, 130, 200, 257, 400, 400, 1100)


class Stage:
    def __init__(self, world: World, max_repeats: int, fence_rate: int = 0) -> None:
        choices = world.choices
        self.world, self.max_repeats = world, max_repeats
        self.fence_rate = fence_rate  # percent of hot loops
        self.length = choices.pick(_LENGTHS)  # of every long array
        self.static_rate = choices.pick((0, 40, 70, 90))  # percent of accesses that go to a static, or start from one
        self.idiom_rate = choices.pick((0, 0, 10, 30))
        self.opaque_rate = choices.pick((0, 0, 30, 60, 100))  # percent of bounds and offsets that C2 cannot see
        self.disguise_rate = choices.pick((0, 0, 0, 25, 60))  # percent of them that it learns late, or knows in part
        self.fresh_rate = choices.pick((0, 0, 0, 50))  # percent of long arrays that the method allocates itself
        self.alternatives: dict[ir.Static, list[int]] = {}  # values that lead a loop another way
        self._scalars: dict[str, list[ir.Static]] = {}
        self._arrays: dict[str, list[ir.Expr]] = {}

    def scalar(self, type_: str) -> ir.Static:
        """A number or a solid reference."""
        known = self._scalars.setdefault(type_, [self.world.statics[type_][0]])
        if len(known) < 3 and self.world.choices.chance(25):
            known.append(self.world.add_static(type_, "s", self.world.initial(type_)))
        return self.world.choices.pick(known)

    def flag(self) -> ir.Static:
        """A volatile int."""
        if "volatile" not in self._scalars:
            self._scalars["volatile"] = [self.world.add_static(ir.INT, "v", ir.zero(ir.INT), volatile=True)]
        return self._scalars["volatile"][0]

    def array(self, element: str) -> ir.Expr:
        """Two statics may hold the same one."""
        world, choices, known = self.world, self.world.choices, self._arrays.setdefault(element, [])
        if not known or (len(known) < 3 and choices.chance(25)):
            same = [ir.Constant(o.type, o.name) for o in world.objects if len(o.values) == self.length]
            same = [constant for constant in same if constant.type == f"{element}[]"]
            pattern = [world.initial(element) for _ in range(choices.pick((1, 3, 7, 11)))]
            values = (pattern * (self.length // len(pattern) + 1))[: self.length]
            array = choices.pick(same) if same and choices.chance(30) else world.add_object(f"{element}[]", values)
            known.append(array if choices.chance(15) else world.add_static(array.type, "array", array))
        return choices.pick(known)
