"""Programs in which one missing barrier shows.

Elsewhere an alias, a null or a neighbouring store makes up for it. Here each access has objects of its own, which have
one referrer each, no slot is null at first, and what is loaded is read, written or compared.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ....model.ir import program as ir
from ..choices import Choices
from ..core.world import World
from .inputs import InputSlot, input_of

NODE, NODES, WEAK = "Node", "Node[]", f"{ir.WEAK}<Node>"
_CLASS = ir.Class(NODE, (("value", ir.INT), ("plain", NODE), ("shared", NODE)), volatile=("shared",))
_NULL = ir.zero(NODE)
_MAX_PARAMETERS, _CALL_DEPTH = 4, 3


class _Place(NamedTuple):
    slot: ir.Static | ir.Field | ir.Element
    content: ir.Constant  # at the start


class _Kernel:
    def __init__(self, choices: Choices) -> None:
        self.choices, self.world = choices, World(choices)
        self.parameters: dict[ir.Local, ir.Initial] = {}
        self.locals: list[ir.Local] = []
        self.sum = self.declare(ir.INT)
        self.body: list[ir.Statement] = []
        self.live: list[ir.Local] = []  # loaded, and yet to be used
        self.places: list[_Place] = []
        self.callees: list[ir.Method] = []
        self.keepers: list[tuple[InputSlot, ir.Initial]] = []  # statics that lead to the referents in the warm input

    def declare(self, type_: str) -> ir.Local:
        self.locals.append(ir.Local(type_, f"{'x' if type_ == ir.INT else 'r'}{len(self.locals)}"))
        return self.locals[-1]

    def assign(self, target: ir.Local | ir.Slot, value: ir.Expr) -> None:
        self.body.append(ir.Assign(self.world.new_site(), target, value))

    def bind(self, value: ir.Expr) -> ir.Local:
        self.assign(local := self.declare(value.type), value)
        return local

    def mix_in(self, number: ir.Expr) -> None:
        self.assign(self.sum, ir.Binary(ir.INT, "+", ir.Binary(ir.INT, "*", self.sum, _int(31)), number))

    def block_of(self, add: Callable[[], object]) -> ir.Block:
        outer, self.body = self.body, []
        add()
        block, self.body = tuple(self.body), outer
        return block

    def node(self, plain: ir.Initial = _NULL, shared: ir.Initial = _NULL) -> ir.Constant:
        return self.world.add_object(NODE, (_int(len(self.world.objects) + 1), plain, shared))

    def array(self, length: int) -> ir.Constant:
        return self.world.add_object(NODES, [self.node() for _ in range(length)])

    def path_to(self, obj: ir.Constant) -> ir.Expr:
        """A static leads to it in any case, so that what is done to it is part of the outcome."""
        static = self.world.add_static(obj.type, "s", obj)
        if self.choices.chance(25) and len(self.parameters) < _MAX_PARAMETERS:
            parameter = ir.Local(obj.type, f"p{len(self.parameters)}")
            self.parameters[parameter] = obj
            return parameter
        return self.bind(static)

    def new_place(self, content: ir.Constant | None = None) -> _Place:
        content, kind = (
            content or self.node(),
            self.choices.weighted(("plain", 5), ("element", 3), ("shared", 1), ("", 1)),
        )
        slot: ir.Static | ir.Field | ir.Element
        if kind == "element":
            index = self.choices.below(2)
            array = self.world.add_object(NODES, [*(self.node() for _ in range(index)), content])
            slot = ir.Element(
                NODE, self.path_to(array), self.world.opaque(index) if self.choices.chance(50) else _int(index)
            )
        elif kind:
            slot = ir.Field(NODE, self.path_to(self.node(**{kind: content})), kind, kind in _CLASS.volatile)
        else:
            slot = self.world.add_static(NODE, "s", content)
        self.places.append(_Place(slot, content))
        return self.places[-1]

    def place(self) -> _Place:
        """Now and then it is one that an earlier access has had, as that invites elision."""
        return self.choices.pick(self.places) if self.places and self.choices.chance(12) else self.new_place()

    def young(self) -> ir.Local:
        """Its value tells it from the others, or a store of one over another could be lost unseen."""
        fresh = self.bind(ir.New(NODE))
        self.assign(_value_of(fresh), ir.Binary(ir.INT, "+", self.sum, _int(100 * len(self.locals))))
        return fresh

    def use(self, local: ir.Local) -> None:
        """The read fails in an old copy, and the write is lost there."""
        self.mix_in(_value_of(local))
        if self.choices.chance(50):
            self.assign(_value_of(local), self.sum)


def _int(value: int) -> ir.Literal:
    return ir.Literal(ir.INT, value)


def _value_of(base: ir.Expr) -> ir.Field:
    return ir.Field(ir.INT, base, "value")


def _store(kernel: _Kernel) -> None:
    slot = kernel.place().slot
    kernel.assign(slot, kernel.young())


def _load(kernel: _Kernel) -> None:
    kernel.live.append(kernel.bind(kernel.place().slot))


def _move(kernel: _Kernel) -> None:
    """The object is then only where the collector has already looked."""
    source = kernel.new_place().slot
    moved = kernel.bind(source)
    kernel.assign(source, kernel.young())
    kernel.assign(ir.Field(NODE, fresh := kernel.young(), "plain"), moved)
    kernel.assign(kernel.new_place().slot, fresh)
    kernel.live.append(moved)


def _compare(kernel: _Kernel) -> None:
    one = kernel.new_place()
    other = kernel.new_place(one.content)
    block = kernel.block_of(lambda: kernel.mix_in(_int(1)))
    kernel.body.append(ir.If(kernel.world.new_site(), ir.Compare("==", one.slot, other.slot), block))


def _atomic(kernel: _Kernel) -> None:
    """The expected value comes by another way, so the slot itself is not healed beforehand."""
    place, kind = kernel.new_place(), kernel.choices.pick(list(ir.AtomicKind))
    expected = () if kind is ir.AtomicKind.XCHG else (kernel.path_to(place.content),)
    operands, result = (*expected, kernel.young()), kernel.declare(ir.INT if kind is ir.AtomicKind.CAS else NODE)
    kernel.body.append(ir.Atomic(kernel.world.new_site(), result, kind, place.slot, operands))
    if kind is ir.AtomicKind.CAS:
        kernel.mix_in(result)
    else:
        kernel.live.append(result)


def _poll(kernel: _Kernel) -> None:
    kernel.body.append(ir.Poll(kernel.world.new_site()))


def _deep_poll(kernel: _Kernel) -> None:
    """A collector heals only the youngest frames at once. Each older one relies on the poll of the return into it."""
    world, callee = kernel.world, None
    for _ in range(_CALL_DEPTH):
        site, held, total = world.new_site(), ir.Local(NODE, "held"), ir.Local(ir.INT, "total")
        body = (
            ir.Assign(world.new_site(), held, world.add_static(NODE, "s", kernel.node())),
            ir.Call(world.new_site(), total, callee, ()) if callee else ir.Poll(world.new_site()),
            ir.Return(world.new_site(), ir.Binary(ir.INT, "+", total, _value_of(held))),
        )
        callee = f"m{len(kernel.callees)}"
        kernel.callees.append(ir.Method(site, callee, (), ir.INT, (held, total), body))
    kernel.body.append(ir.Call(world.new_site(), result := kernel.declare(ir.INT), kernel.callees[-1].name, ()))
    kernel.mix_in(result)


def _store_after_poll(kernel: _Kernel) -> None:
    """The object may have grown old at the poll, and marking may have begun."""
    fresh, place = kernel.young(), kernel.new_place()
    kernel.assign(field := ir.Field(NODE, fresh, "plain"), kernel.young())
    kernel.assign(place.slot, fresh)
    _poll(kernel)
    kernel.assign(field, kernel.young())


def _loop(kernel: _Kernel) -> None:
    choices, length = kernel.choices, kernel.choices.pick((1, 2, 3, 12))
    array, counter = kernel.path_to(kernel.array(length)), kernel.declare(ir.INT)
    element = ir.Element(NODE, array, counter)

    def add_body() -> None:
        if choices.chance(50):
            kernel.use(kernel.bind(element))
        else:
            kernel.assign(element, kernel.young())
        if choices.chance(20):
            _poll(kernel)

    test = ir.Compare("<", counter, ir.Length(ir.INT, array))
    body = kernel.block_of(add_body)
    kernel.body.append(ir.Loop(kernel.world.new_site(), test, body, counter=ir.Counter(counter, _int(0), 1)))


def _copy(kernel: _Kernel) -> None:
    length = kernel.choices.between(1, 3)
    source, target = kernel.path_to(kernel.array(length)), kernel.path_to(kernel.array(length))
    kernel.assign(ir.Element(NODE, source, _int(0)), kernel.young())
    kernel.body.append(ir.ArrayCopy(kernel.world.new_site(), (source, _int(0), target, _int(0), _int(length))))


def _clone(kernel: _Kernel) -> None:
    copy = kernel.bind(ir.Clone(NODE, kernel.path_to(kernel.node(kernel.node(), kernel.node()))))
    kernel.assign(kernel.new_place().slot, copy)


def _reference(kernel: _Kernel, referent: ir.Constant) -> ir.Static:
    """Nothing strong leads to its referent. A second Reference may share that, and then shows whether it lived."""
    world, count = kernel.world, kernel.choices.between(1, 2)
    first, *_ = [world.add_static(WEAK, "w", world.add_object(WEAK, [referent])) for _ in range(count)]
    return first


def _clear(kernel: _Kernel) -> None:
    kernel.body.append(ir.ReferentClear(kernel.world.new_site(), _reference(kernel, kernel.node())))


def _last_of_loop(kernel: _Kernel) -> None:
    """Only the last trip's value is used, so what is done with it may sink out of the loop, past the loop's poll."""
    choices, world, counter = kernel.choices, kernel.world, kernel.declare(ir.INT)
    access: ir.ReferentLoad | ir.Assign
    if is_weak := choices.chance(60):
        other = _NULL if choices.chance(70) else kernel.path_to(kernel.node())
        access = ir.ReferentLoad(
            world.new_site(), last := kernel.declare(ir.INT), _reference(kernel, kernel.node()), other
        )
    else:
        access = ir.Assign(world.new_site(), last := kernel.declare(NODE), kernel.place().slot)
    start, trips = choices.below(2), choices.pick((12, 150, 150, 250))
    body: list[ir.Statement] = [access]
    if choices.chance(75):  # C2 learns only from the counted loop that this holds, so its shape changes late.
        count = ir.Assign(world.new_site(), kernel.sum, ir.Binary(ir.INT, "+", kernel.sum, _int(1)))
        body.append(ir.If(world.new_site(), ir.Compare(">=", counter, _int(0)), choices.pick(((), (count,)))))
    test = ir.Compare("<", counter, _int(trips) if choices.chance(65) else world.opaque(trips))
    kernel.body.append(ir.Loop(world.new_site(), test, tuple(body), counter=ir.Counter(counter, _int(start), 1)))
    if is_weak:
        kernel.mix_in(last)
    else:
        kernel.live.append(last)


def _referent(kernel: _Kernel) -> None:
    """The load alone decides whether the referent lives. Only under the warm input does it outlive any marking."""
    world, reference = kernel.world, _reference(kernel, target := kernel.node())
    if kernel.choices.chance(40):
        kernel.body.append(ir.ReferentLoad(world.new_site(), gone := kernel.declare(ir.INT), reference, _NULL))
        kernel.mix_in(gone)
        return
    slot = kernel.new_place().slot
    kernel.keepers.append((world.add_static(NODE, "s", _NULL), target))
    kernel.body.append(ir.ReferentLoad(world.new_site(), referent := kernel.declare(NODE), reference))

    def keep() -> None:
        kernel.use(referent)
        kernel.assign(slot, referent)

    kernel.body.append(ir.If(world.new_site(), ir.Compare("!=", referent, _NULL), kernel.block_of(keep)))


_STEPS = ((_store, 6), (_load, 5), (_poll, 4), (_move, 2), (_atomic, 3), (_loop, 2), (_referent, 2), (_last_of_loop, 4))
_RARE_STEPS = (_compare, _deep_poll, _store_after_poll, _copy, _clone, _clear)


def generate_barrier_kernel(choices: Choices) -> ir.Program:
    kernel = _Kernel(choices)
    site = kernel.world.new_site()
    for _ in range(choices.between(2, 6)):
        choices.weighted(*_STEPS, *((step, 1) for step in _RARE_STEPS))(kernel)
        if kernel.live and choices.chance(30):
            kernel.use(kernel.live.pop(0))
    if kernel.live and choices.chance(50):
        _poll(kernel)
    for local in kernel.live:
        kernel.use(local)
    world = kernel.world
    body = (*kernel.body, ir.Return(world.new_site(), kernel.sum))
    main = ir.Method(site, "main", tuple(kernel.parameters), ir.INT, tuple(kernel.locals), body)
    statics, arguments = tuple(world.initial_statics), tuple(kernel.parameters.values())
    inputs = (input_of(world, ir.InputKind.WARM, kernel.keepers),) if kernel.keepers else ()
    program = ir.Program((_CLASS,), tuple(world.objects), statics, (*kernel.callees, main), "main", arguments)
    return replace(program, inputs=inputs)
