"""Entering and leaving the nmethod: calls, polls, returns, and the safepoints at them."""

from __future__ import annotations

from collections.abc import Iterable

from ...model.nmethod import ALLOCATIONS, COPIES, PRIMITIVES, VECTOR_SIZES, CallTarget, OopMap, Routine
from ...model.nmethod import locations as loc
from ...model.nmethod.decode import Instruction, Mem
from ...model.nmethod.locations import STACK, Location
from ..rules import Rule
from . import terms as t
from .axioms import DISARMED, EPOCH, FRESH
from .heap import heap_access, load, store
from .operands import lose_red_zone, read
from .path import OOP_RULES, Path, Unsupported
from .state import FLAGS, MOVABLE, Kind, Place, Taint, Value, junk
from .terms import Term
from .values import cut_vectors, displaced, new_object, untyped, whole

SAVED_RBP = (-8, 8)
_SMALL_INTEGERS = {"boolean": 1, "byte": 7, "short": 15, "char": 16}  # bits that are surely in range


def enter(path: Path) -> None:
    nmethod, values = path.nmethod, path.state.values
    values[EPOCH] = Value(t.variable())
    values[loc.RBP] = Value(t.variable(), Kind.CALLER_RBP)
    if nmethod.is_osr:
        path.state.learn(DISARMED, t.ZERO)  # the runtime has run the barrier
    if nmethod.osr_scope:
        values[loc.RSI] = Value(t.variable(), Kind.OSR_BUFFER)
        return
    if nmethod.signature is None or nmethod.is_osr:
        for register in (*loc.JAVA_ARGUMENTS, *loc.JAVA_FLOAT_ARGUMENTS):
            values[register] = untyped(path)
        path.findings.unchecked.add(Rule.CLOBBERED_REGISTER)
        return
    types = nmethod.signature.parameters
    for type_, location in zip(types, loc.argument_locations(types), strict=True):
        values[location if location < STACK else (location - STACK + 8, 8)] = _received(path, type_)


def _received(path: Path, type_: str) -> Value:
    value = path.fresh(type_, type_ in PRIMITIVES)
    if path.state.exact and type_ in _SMALL_INTEGERS:
        path.state.assume(t.less(value.bits, t.constant(1 << _SMALL_INTEGERS[type_]), sign=False))
    return value


def leave(path: Path, *, throws: bool = False, stops: bool = False) -> None:
    if path.state.rsp != 0:
        raise Unsupported("the frame is not popped at a return")
    path.settle_debts()
    if path.get(loc.RBP).kind is not Kind.CALLER_RBP:
        path.require(Rule.CLOBBERED_REGISTER, t.FALSE, "the caller's rbp is not restored")
    signature = path.nmethod.signature
    if throws:
        _hand_over(path, path.get(loc.RSI), "Throwable", "is thrown")
    elif signature and signature.result != "void":
        result = path.get(loc.result_register(signature.result))
        _hand_over(path, result, signature.result, "is returned")
        if stops and signature.result not in PRIMITIVES:
            path.use_as_oop(result, Rule.BAD_OOP_AT_SAFEPOINT, "is the result at a return poll")


def _hand_over(path: Path, value: Value, type_: str, how: str) -> None:
    if type_ in PRIMITIVES:
        path.use(value, how)
    elif oop := path.use_as_oop(value, Rule.BAD_OOP_USED, how):
        path.axioms.escape(path, oop)


def _place(path: Path, location: Location, size: int = 8) -> Place:
    return location if location < STACK else (path.state.rsp + location - STACK, size)


def _clobber(path: Path, registers: Iterable[Location], taint: Taint = Taint.CLOBBERED) -> None:
    values = path.state.values
    if path.state.exact or taint is not Taint.CLOBBERED:
        values.update(dict.fromkeys((*registers, FLAGS), junk(taint, path.pc)))
    else:
        for place in values.keys() & {*registers, FLAGS}:
            del values[place]


def poll(path: Path, instruction: Instruction) -> None:
    for operand in instruction.operands or ():
        if isinstance(operand, Mem) and operand.base is not None:
            page = path.get(operand.base)
            path.use(page, "is used as an address")
            on_page = instruction.mnemonic == "test" and operand.register_index is None and not operand.displacement
            path.polled |= on_page and page.kind is Kind.POLLING_PAGE
    _clobber(path, ())
    lose_red_zone(path)
    cut_vectors(path, path.nmethod.vector_size)
    _safepoint(path, instruction.pc)


def call(path: Path, instruction: Instruction) -> None:
    nmethod, values = path.nmethod, path.state.values
    address = read(path, instruction.operands[0]) if instruction.operands else junk(Taint.UNSURE)
    path.use(address, "is called")
    lose_red_zone(path)
    target = nmethod.call_targets.get(address.bits.value or 0, CallTarget("", Routine.OTHER))
    if target.routine is Routine.ENTRY_BARRIER:
        _clobber(path, loc.ENTRY_BARRIER_CLOBBERS)
        path.state.learn(DISARMED, t.ZERO)
    elif target.routine is Routine.BARRIER:
        result = path.axioms.slow_path(path, target.name, path.get(loc.RDI), path.get(loc.RSI))
        _clobber(path, loc.LEAF_CLOBBERS)
        if result:
            values[loc.RAX] = result
    elif target.routine in COPIES:
        _copy(path, target.routine)
        _clobber(path, loc.LEAF_CLOBBERS)
    elif target.routine is Routine.MONITOR_EXIT:
        _hand_over(path, path.get(loc.RDI), "Object", "is unlocked")
        _clobber(path, loc.LEAF_CLOBBERS)
    elif instruction.end in nmethod.oop_maps:
        _safepoint_call(path, target, instruction.end)
    elif target.routine is Routine.OTHER:
        # Some of HotSpot's leaf stubs keep more registers than the C convention does.
        _unknown_arguments(path, (loc.RDI, loc.RSI, loc.RDX, loc.RCX, loc.R8, loc.R9))
        _clobber(path, loc.LEAF_CLOBBERS, Taint.UNSURE)
        _unknown_result(path)
    elif target.routine is not Routine.ABORT:
        raise Unsupported("a call that can stop has no oop map")


def _copy(path: Path, routine: Routine) -> None:
    """As the load and store of any one element. A stub for oops has their barriers, but none for the arrays."""
    path.use(path.get(loc.RDX), "is a count")
    path.state.values[loc.RAX] = Value(t.variable())
    klass = path.nmethod.klasses.get(path.get(loc.RDI).pointee.type or "")
    element, slot = (Mem((klass and klass.element_size) or 8, base, loc.RAX, 1, 0) for base in (loc.RDI, loc.RSI))
    source, target = heap_access(path, element), heap_access(path, slot)
    if source and target and routine is not Routine.COPY_BYTES:
        source, target = source._replace(type="long"), target._replace(type="long")
        if routine is Routine.COPY_OOPS_UNINITIALIZED:
            what = "an array that is not new is filled without store barriers"
            path.require(Rule.MISSED_STORE_BARRIER, path.holds(FRESH, target.base.bits), what, target.base.origin)
    store(path, target, load(path, element, source))


def _safepoint_call(path: Path, target: CallTarget, return_address: int) -> None:
    allocates = target.routine in ALLOCATIONS
    first = path.get(loc.RSI)
    if target.signature:
        types = target.signature.parameters
        for type_, location in zip(types, loc.argument_locations(types), strict=True):
            _hand_over(path, path.get(_place(path, location)), type_, "is passed to a method")
    elif allocates:
        for register in (loc.RSI, loc.RDX)[: 1 + (target.routine is not Routine.NEW_INSTANCE)]:
            path.use(path.get(register), "is passed to the runtime")
    elif target.routine is not Routine.UNCOMMON_TRAP:
        _unknown_arguments(path, loc.JAVA_ARGUMENTS)
    _clobber(path, loc.JAVA_CLOBBERS)
    _safepoint(path, return_address)
    # A Java method polls when it returns. The runtime need not be called at all, so it does not count.
    path.polled |= target.routine is Routine.JAVA
    path.may_have_polled |= target.routine is Routine.OTHER
    values = path.state.values
    if allocates:
        names = (k.name for k in path.nmethod.klasses.values() if k.id == first.bits.value)
        values[loc.RAX] = new_object(path, next(names, None))
    elif target.routine is Routine.CLONE:
        values[loc.RAX] = path.fresh(first.type, primitive=False)
    elif target.signature is None:
        if target.routine is not Routine.UNCOMMON_TRAP:
            _unknown_result(path)
    elif target.signature.result != "void":
        values[loc.result_register(target.signature.result)] = _received(path, target.signature.result)


def _unknown_arguments(path: Path, registers: Iterable[Location]) -> None:
    path.findings.unchecked.update((*OOP_RULES, Rule.CLOBBERED_REGISTER))
    for value in map(path.get, registers):
        if value.kind is Kind.OOP:
            # Correct code never lets a known oop get this far without its barrier, argument or not.
            what = "an oop that may be bad is in an argument register at a call"
            path.require(Rule.BAD_OOP_USED, path.axioms.may_spill(path.state, value), what, value.origin)


def _unknown_result(path: Path) -> None:
    result = untyped(path)
    if path.state.exact:  # the compiler may know its range
        path.state.assume(t.less(result.bits, t.constant(2), sign=False))
    path.state.values.update({loc.RAX: result, loc.XMM0: Value(t.variable())})


def _safepoint(path: Path, pc: int) -> None:
    """Any number of collections may pass. What the map lists is updated, and any other pointer is stale."""
    state, nmethod = path.state, path.nmethod
    if state.rsp != 8 - nmethod.frame_size or path.get(SAVED_RBP).kind is not Kind.CALLER_RBP:
        raise Unsupported("the frame cannot be walked at a safepoint")
    path.settle_debts()
    path.require(Rule.ENTRY_BARRIER, path.holds(DISARMED, t.ZERO), "a safepoint comes before the entry barrier")
    updated, facts = _update_roots(path, nmethod.oop_maps[pc])
    for place, value in list(state.values.items()):
        if isinstance(place, str):
            del state.values[place]
        elif (value.kind in MOVABLE or value.kind is Kind.CALLER_RBP) and place != SAVED_RBP:
            state.values[place] = Value(value.pointee.bits, Kind.JUNK, origin=path.pc, taint=Taint.STALE)
        elif value.kind is Kind.POLLING_PAGE:
            state.values[place] = Value(value.bits)  # a later request to stop would not show in it
        elif value.source:
            state.values[place] = value._replace(source=None)
    state.values |= updated
    state.values[EPOCH] = Value(t.variable())
    state.facts = facts | {(DISARMED, t.ZERO): t.TRUE}
    if scope := nmethod.scopes.get(pc):
        for local, location in scope.located():
            size = VECTOR_SIZES.get(local.type, 8)
            value = whole(path.get(_place(path, location, size)), size)
            path.use(value, f"is '{local.name}' in the deoptimization state")


def _update_roots(path: Path, oop_map: OopMap) -> tuple[dict[Place, Value], dict[tuple[str, Term], Term]]:
    moved: dict[Term, Value] = {}
    updated: dict[Place, Value] = {}
    facts: dict[tuple[str, Term], Term] = {}
    for location in (*oop_map.oops, *oop_map.narrow):
        kind = Kind.NARROW if location in oop_map.narrow else Kind.OOP
        place, how = _place(path, location), f"is in the oop map, at {loc.location_name(location)}"
        if path.get(place).taint & (Taint.CLOBBERED | Taint.STALE):
            path.require(
                Rule.BAD_OOP_AT_SAFEPOINT, t.is_zero(path.get(place).bits), f"junk {how}", path.get(place).origin
            )
        value = path.get(place)
        if kind is Kind.NARROW and value.kind in (Kind.NARROW, Kind.OOP):  # a wide oop there is no narrow one
            value = value._replace(kind=Kind.OOP if value.kind is kind else Kind.DATA)
        oop = path.use_as_oop(value, Rule.BAD_OOP_AT_SAFEPOINT, how)
        if oop is None:
            continue
        if oop.bits not in moved:
            new = moved[oop.bits] = Value(t.variable(), Kind.OOP, oop.type, oop.origin)
            path.keep_nullness(oop, new)
            facts |= {(name, new.bits): when for name, when in path.axioms.survivor_facts(path, oop).items()}
        updated[place] = moved[oop.bits]._replace(kind=kind)
    for location, base_location in oop_map.derived:
        place, base_place = _place(path, location), _place(path, base_location)
        derived, base = path.get(place), path.get(base_place)
        path.use(derived, "is in the oop map")
        if derived.kind is Kind.UNTYPED or base.is_null:
            continue
        if derived.kind is not Kind.JUNK:
            belongs = t.equal(derived.pointee.bits, base.bits) if base_place in updated else t.FALSE
            path.require(Rule.STALE_OOP, belongs, "a derived pointer is listed with the wrong base", base.origin)
        if base_place in updated:
            new, offset = updated[base_place], t.difference(derived.bits, base.bits)
            distance = t.binary("bvsub", derived.bits, base.bits) if offset is None else t.constant(offset)
            updated[place] = displaced(t.binary("bvadd", new.bits, distance), new)
    return updated, facts
