"""The allow-list, the vector unit and the vector encoders, against the host CPU and an independent decoder."""

import math
import struct
from collections import defaultdict
from functools import cache
from itertools import product
from random import Random

import pytest
import unicorn
from host_cpu import AF, CF, DATA_SIZE, OF, PF, SF, STATUS_FLAGS, ZF, Emulator, Host, State, host_features
from oopsieve.fuzz.cases.registry import COLLECTORS
from oopsieve.fuzz.generator.builds import generate_options
from oopsieve.fuzz.generator.choices import Choices
from oopsieve.fuzz.generator.programs import generate_program
from oopsieve.fuzz.judging.harness import Harness
from oopsieve.model.compiler import vector_assembler as vectors
from oopsieve.model.compiler.assembler import at, encode, encode_immediate
from oopsieve.model.isa.x86.decode import decode
from oopsieve.model.isa.x86.registers import LEAF_CLOBBERS, RAX, RCX, RDX, REGISTER_NAMES, RSP, XMM0
from oopsieve.model.machine.allow_list import ALLOWED, form_of, runs_in_unicorn
from oopsieve.model.machine.stubs import stub_code
from oopsieve.model.machine.vector_unit import can_execute
from oopsieve.model.memory import WORD_MASK, poison
from oopsieve.model.nmethod.instructions import Mem

iced = pytest.importorskip("iced_x86")

# These leave the snippet. Every run of compiled code calls, returns and halts; int3 is padding.
CHECKED_OTHERWISE = {"call", "ret", "hlt", "int3"}
COMPARED = sorted(ALLOWED.keys() - CHECKED_OTHERWISE)
BMI2 = ("shlx", "shrx", "sarx")
DOUBLE_ARITHMETIC = ("addsd", "subsd", "mulsd", "divsd")
FEATURES = {8: "avx2", 16: "avx2", 32: "avx2", 64: "avx512f"}

INTEGERS = [
    sign * (1 << bit) - less & WORD_MASK for bit in (0, 7, 15, 31, 32, 63) for sign in (1, -1) for less in (0, 1)
]
NUMBERS = [0.0, -0.0, 1.0, -1.5, 0.1, 2.0**31, -(2.0**31) - 1, 2.0**63, 5e-324, 1.7e308, math.inf, -math.inf]
DISPLACEMENTS = [0, 1, 8, -64, 64, 127, 128, -128, -129, 127 * 64, 128 * 64, -128 * 64, -129 * 64, 2**31 - 1, -(2**31)]
DOUBLE_BITS = [int.from_bytes(struct.pack("<d", value), "little") for value in (*NUMBERS, math.nan)]
PREFIXES = {0x0F, 0x26, 0x2E, 0x36, 0x3E, *range(0x40, 0x50), *range(0x64, 0x68), 0xF0, 0xF2, 0xF3}
MOV_IMMEDIATE, TEST_IMMEDIATE = [(0xC6,), (0xC7,)], [(0xF6,), (0xF7,)]
SKIPPED_BY_JUMPS = encode("lea", RAX, at(RAX, 1))


def require(feature):
    if feature not in host_features():
        pytest.skip(f"needs an x86-64 Linux host with {feature}")


@pytest.fixture(scope="module")
def host():
    require("sse2")
    return Host()


@pytest.fixture(scope="module")
def emulator(host):
    return Emulator(host.data)


@pytest.fixture
def random(request):
    return Random(request.node.name)


def ours(code):
    return next(iter(decode(code, 0).values()), None)


def theirs(code):
    return iced.Decoder(64, code).decode()


def random_state(random, host):
    """Words come from a small pool, so that operands are often equal."""
    pool = [*random.choices(INTEGERS, k=3), *random.choices(DOUBLE_BITS, k=2), *map(random.getrandbits, (31, 64, 64))]
    return State(
        random.choices(pool, k=16),
        random.getrandbits(12) & STATUS_FLAGS,
        [random.getrandbits(8 * host.width - 64) << 64 | low for low in random.choices(pool, k=16)],
        struct.pack(f"<{DATA_SIZE // 8}Q", *random.choices(pool, k=DATA_SIZE // 8)),
    )


def is_nan(bits):
    return bits % 2**63 > 0x7FF << 52


def aim(state, address, target):
    """Sets the address's base so that it points at the target."""
    base, displacement, index, scale = address
    state.general[base] = target - displacement - state.general[index] * scale & WORD_MASK


# Unicorn against the host


def instantiate(random, template):
    """Bytes that start with this opcode, with random registers, addressing and immediates."""
    prefix, wide, opcode, extension, in_memory = template
    modrm = (random.randrange(3) if in_memory else 3) << 6 | extension << 3 | random.randrange(8)
    if prefix == "vex":
        head = [0xC4, random.randrange(8) << 5 | 2, wide << 7 | random.randrange(16) << 3 | opcode, 0xF7]
    else:
        rex = 0x40 | wide << 3 | random.randrange(4 if opcode in MOV_IMMEDIATE else 8)  # there Unicorn refuses REX.R
        head = [*prefix, *([rex] if wide or random.random() < 0.7 else []), *opcode]
    tail = random.choice([random.randbytes(10), bytes(random.choices(b"\x00\x00\x01\x20\x7f\x80\xff\xff", k=10))])
    code = bytes([*head, modrm]) + tail
    return code[: theirs(code).len]


@cache
def templates():
    """(mnemonic, form) -> its encodings. Every opcode is tried, so a new entry on the list is compared too."""
    opcodes = [*((byte,) for byte in range(256) if byte not in PREFIXES), *((0x0F, byte) for byte in range(256))]
    candidates = [*product([(), (0x66,), (0xF0,), (0xF2,)], (0, 1), opcodes), *product(["vex"], (0, 1), (1, 2, 3))]
    found = defaultdict(list)
    for (prefix, wide, opcode), extension, in_memory in product(candidates, range(8), (False, True)):
        if prefix == "vex":
            head = [0xC4, 0xE2, wide << 7 | 0x78 | opcode, 0xF7]
        elif opcode in TEST_IMMEDIATE and extension == 1:  # an alias, which Unicorn refuses
            continue
        else:
            head = [*prefix, 0x40 | wide << 3, *opcode]
        code = bytes([*head, (0x01 if in_memory else 0xC1) | extension << 3]) + bytes(8)
        decoded = theirs(code)
        if decoded and (instruction := ours(code[: decoded.len])) and runs_in_unicorn(instruction):
            found[instruction.mnemonic, form_of(instruction.operands)].append(
                (prefix, wide, opcode, extension, in_memory)
            )
    return found


def jump_over(random, mnemonic):
    """A jump of either length, and an instruction that shows whether it was taken."""
    heads = [b"\xeb", b"\xe9\0\0\0", *(bytes([0x70 | n]) for n in range(16))]
    heads += [bytes([0x0F, 0x80 | n, 0, 0, 0]) for n in range(16)]
    head = random.choice([head for head in heads if ours(head + b"\0").mnemonic == mnemonic])
    size = 1 if len(head) == 1 else 4
    return (head + b"\0")[:-size] + len(SKIPPED_BY_JUMPS).to_bytes(size, "little") + SKIPPED_BY_JUMPS


def prepare(random, host, instruction):
    """A state in which the instruction does not fault, or None."""
    state = random_state(random, host)
    general, operands = state.general, instruction.operands
    memory = next((operand for operand in operands if isinstance(operand, Mem)), None)
    if instruction.mnemonic in ("push", "pop"):
        general[RSP] = host.data + 128
    if memory and instruction.mnemonic != "lea":
        if memory.base == memory.register_index:
            return None
        index, scale = (0, 0) if memory.register_index is None else (memory.register_index, memory.scale)
        aim(state, (memory.base, memory.displacement, index, scale), host.data + 8 * random.randrange(8, 24))
    if instruction.mnemonic in ("push", "pop") and not 8 <= general[RSP] - host.data <= DATA_SIZE - 8:
        return None
    if instruction.mnemonic == "cmpxchg":
        if RAX in (memory.base, memory.register_index):
            return None
        if random.random() < 0.5:
            state = state._replace(data=general[RAX].to_bytes(8, "little") * (DATA_SIZE // 8))
        general[RAX] &= (1 << 8 * memory.size) - 1  # the condition under which the 32-bit form is allowed
    if instruction.mnemonic == "idiv":
        bits = 8 * operands[0].size
        general[RDX] = -(general[RAX] >> bits - 1 & 1) & WORD_MASK
        if general[operands[0].number] + 1 & (1 << bits) - 1 in (0, 1):
            return None
    if instruction.mnemonic in DOUBLE_ARITHMETIC and is_nan(state.vectors[operands[0].number - XMM0]):
        # Unicorn may choose wrongly between two NaNs.
        if memory:
            return state._replace(data=struct.pack("<d", random.choice(NUMBERS)) * (DATA_SIZE // 8))
        if is_nan(state.vectors[operands[1].number - XMM0]):
            return None
    return state


def sample(random, host, mnemonic, form):
    if mnemonic.startswith("j"):
        assert form == "i"
        return jump_over(random, mnemonic), random_state(random, host)
    assert templates()[mnemonic, form], f"no encoding of `{mnemonic} {form}` was found to compare"
    for _ in range(1000):
        code = instantiate(random, random.choice(templates()[mnemonic, form]))
        instruction = theirs(code) and ours(code)
        is_wanted = instruction and (instruction.mnemonic, form_of(instruction.operands)) == (mnemonic, form)
        if is_wanted and (state := prepare(random, host, instruction)):
            return code, state
    pytest.fail(f"no state was found in which to compare `{mnemonic} {form}`")


def flag_bits(iced_bits):
    names = {"CF": CF, "PF": PF, "AF": AF, "ZF": ZF, "SF": SF, "OF": OF}
    return sum(bit for name, bit in names.items() if iced_bits & getattr(iced.RflagsBits, name))


def assert_unicorn_agrees(host, emulator, code, state):
    # Unicorn goes first, since a fault on the host would end the process.
    results = emulator.run_unicorn_alone(code, state), host.run(code, state)
    undefined = flag_bits(theirs(code).rflags_undefined)
    emulated, native = (result._replace(flags=result.flags & ~undefined) for result in results)
    assert emulated == native, f"{[i.text for i in decode(code, 0).values()]} ({code.hex()}) from {state}"


@pytest.mark.parametrize("mnemonic", COMPARED)
def test_unicorn_computes_every_allowed_form_as_the_host_does(host, emulator, random, mnemonic):
    if mnemonic in BMI2:
        require("bmi2")
    for form in sorted(ALLOWED[mnemonic]):
        for _ in range(max(10, 32 // len(ALLOWED[mnemonic]))):
            assert_unicorn_agrees(host, emulator, *sample(random, host, mnemonic, form))


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize(
    "mnemonic", ["add", "sub", "and", "cmp", "test", "neg", "shl", "shr", "sar", "cmpxchg", "ucomisd"]
)
def test_conditions_straight_after_the_flags_are_set(host, random, mnemonic, traced):
    """Unicorn then takes the condition from the operands, without computing the flags."""
    emulator = Emulator(host.data, traced)
    for condition in [*range(16)] * 3:
        code, state = sample(random, host, mnemonic, random.choice(sorted(ALLOWED[mnemonic])))
        set_cl, jump = bytes([0x0F, 0x90 | condition, 0xC1]), bytes([0x70 | condition, len(SKIPPED_BY_JUMPS)])
        if not theirs(jump).rflags_read & theirs(code).rflags_undefined:
            assert_unicorn_agrees(host, emulator, code + random.choice([set_cl, jump + SKIPPED_BY_JUMPS]), state)


def test_ja_after_shr(host, emulator, random):
    for count, value in product((1, 13, 16), (0, 1, 2, 3, 1 << 12, 1 << 15, 3 << 12, 3 << 15, 1 << 40, WORD_MASK)):
        state = random_state(random, host)
        state.general[RCX] = value
        assert_unicorn_agrees(host, emulator, encode_immediate("shr", RCX, count) + jump_over(random, "ja"), state)


def test_a_fence(host, emulator, random):
    code, state = b"\xf0" + encode_immediate("add", at(RSP, -0x40), 0, False), random_state(random, host)
    state.general[RSP] = host.data + 0x80
    assert runs_in_unicorn(ours(code))
    assert_unicorn_agrees(host, emulator, code, state)


@pytest.mark.parametrize("collector", COLLECTORS)
def test_all_that_the_compiler_and_the_stubs_emit_can_run(collector):
    codes = [stub_code()]
    for seed in range(10):
        choices = Choices.seeded(str(seed))
        build = Harness(generate_program(choices), collector).compile(generate_options(choices))
        codes += [nmethod.code for nmethod in build.nmethods]
    emitted = [instruction for code in codes for instruction in decode(code, 0).values()]
    assert {i.text for i in emitted if runs_in_unicorn(i) == can_execute(i)} == set()


# What Unicorn gets wrong


def test_unicorn_miscomputes_vex_128(host, emulator, random):
    require("avx2")
    code, state = vectors.lanewise("+", 0, 1, 2, 16), random_state(random, host)
    assert not runs_in_unicorn(ours(code))
    assert (emulator.run_unicorn_alone(code, state).vectors[0] ^ host.run(code, state).vectors[0]) % (1 << 128)


@pytest.mark.parametrize("size", [32, 64])
def test_unicorn_refuses_wider_vectors(host, random, size):
    code = vectors.move(0, 1, size)
    assert not runs_in_unicorn(ours(code))
    with pytest.raises(unicorn.UcError, match="UC_ERR_INSN_INVALID"):
        Emulator(host.data).run_unicorn_alone(code, random_state(random, host))


def test_unicorn_clears_the_top_of_rax_in_a_successful_32_bit_cmpxchg(host, emulator, random):
    code, state = encode("cmpxchg", RCX, at(RDX), False), random_state(random, host)._replace(data=bytes(DATA_SIZE))
    state.general[RAX], state.general[RDX] = 1 << 32, host.data
    assert host.run(code, state).general[RAX] == 1 << 32
    assert emulator.run_unicorn_alone(code, state).general[RAX] == 0


def test_unicorn_passes_on_the_wrong_one_of_two_nans(host, emulator, random):
    code, state = encode("addsd", 0, 1, False), random_state(random, host)
    state.vectors[:2] = first, second = 0x7FF8 << 48, 0x7FFC << 48
    assert host.run(code, state).vectors[0] == first
    assert emulator.run_unicorn_alone(code, state).vectors[0] == second


def test_unicorn_sets_the_wrong_flags_in_lock_neg(host, emulator, random):
    code, state = b"\xf0" + encode_immediate("neg", at(RDX)), random_state(random, host)
    state = state._replace(data=b"\x01" * DATA_SIZE)
    state.general[RDX] = host.data
    assert not runs_in_unicorn(ours(code))
    assert host.run(code, state).flags & SF and not emulator.run_unicorn_alone(code, state).flags & SF


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("c4e270f5c2", "bzhi eax, edx, ecx"),
        ("c5f358c2", "vaddsd xmm0, xmm1, xmm2"),
        ("a5", "movsd dword ptr [rdi], dword ptr [rsi]"),
        ("88e0", "mov al, ah"),
        ("8b0500000000", "mov eax, dword ptr [rip]"),
        ("62f17549fec2", "vpaddd zmm0 {k1}, zmm1, zmm2"),
        ("62f17558fe00", "vpaddd zmm0, zmm1, dword ptr [rax]{1to16}"),
        ("62e17548fec2", "vpaddd zmm16, zmm1, zmm2"),
    ],
)
def test_what_was_never_compared_runs_nowhere(code, text):
    instruction = ours(bytes.fromhex(code))
    assert instruction.text == text
    assert not runs_in_unicorn(instruction) and not can_execute(instruction)


# The vector encoders and the vector unit

LANEWISE = {"+": "vpaddd", "-": "vpsubd", "*": "vpmulld", "&": "vpand", "|": "vpor", "^": "vpxor"}
SIZED = ["move", "load", "store", "broadcast", "upper_half", *LANEWISE]
VECTOR_FORMS = [*product(SIZED, (16, 32, 64)), ("upper_half", 8), *product(["from", "to", "vzeroupper"], [16])]


def random_address(random):
    base, index = random.sample(range(16), 2)
    return base, random.choice(DISPLACEMENTS), index, 0 if index == RSP else random.choice([0, 0, 1, 2, 4, 8])


def vector_instruction(random, name, size, address, registers=range(16)):
    """Its code, and the mnemonic and operands that it is meant to have."""
    a, b, c = (random.choice(registers) + random.choice([0, XMM0]) for _ in range(3))
    general, move = random.randrange(16), "vmovdqu32" if size == 64 else "vmovdqu"
    r32 = iced.RegisterExt.full_register32(getattr(iced.Register, REGISTER_NAMES[general].upper()))

    def v(number, size=size):
        return {16: iced.Register.XMM0, 32: iced.Register.YMM0, 64: iced.Register.ZMM0}[size] + number % 16

    match name:
        case "move":
            return vectors.move(a, b, size), move, [v(a), v(b)]
        case "load":
            return vectors.move(a, address, size), move, [v(a), address]
        case "store":
            return vectors.store(a, address, size), move, [address, v(a)]
        case "broadcast":
            return vectors.broadcast(a, b, size), "vpbroadcastd", [v(a), v(b, 16)]
        case "upper_half" if size > 16:
            extract = "vextracti64x4" if size == 64 else "vextracti128"
            return vectors.upper_half(a, b, size), extract, [v(a, size // 2), v(b), 1]
        case "upper_half":
            return vectors.upper_half(a, b, size), "vpshufd", [v(a, 16), v(b, 16), 0xE if size == 16 else 1]
        case "from":
            return vectors.from_general(a, general), "vmovd", [v(a), r32]
        case "to":
            return vectors.to_general(general, a), "vmovd", [r32, v(a)]
        case "vzeroupper":
            return vectors.VZEROUPPER, name, []
    mnemonic = LANEWISE[name] + ("d" if size == 64 and name in "&|^" else "")
    right, meant = random.choice([(c, v(c)), (address, address)])
    return vectors.lanewise(name, a, b, right, size), mnemonic, [v(a), v(b), meant]


def iced_operand(instruction, number):
    if instruction.op_kind(number) == iced.OpKind.REGISTER:
        return instruction.op_register(number)
    if instruction.op_kind(number) != iced.OpKind.MEMORY:
        return instruction.immediate(number)
    base, displacement = instruction.memory_base - iced.Register.RAX, instruction.memory_displacement
    index = (instruction.memory_index - iced.Register.RAX, instruction.memory_index_scale)
    return base, (displacement + 2**63) % 2**64 - 2**63, *(index if instruction.memory_index else (0, 0))


@pytest.mark.parametrize(("name", "size"), VECTOR_FORMS)
def test_vector_encodings(random, name, size):
    for _ in range(200):
        code, mnemonic, operands = vector_instruction(random, name, size, random_address(random))
        decoded = theirs(code)
        assert (decoded.len, decoded.mnemonic) == (len(code), getattr(iced.Mnemonic, mnemonic.upper()))
        meant = [(*o[:2], 0, 0) if isinstance(o, tuple) and not o[3] else o for o in operands]
        assert [iced_operand(decoded, number) for number in range(decoded.op_count)] == meant
        assert ours(code).mnemonic == mnemonic
        assert can_execute(ours(code)) and not runs_in_unicorn(ours(code))


def vector_state(random, host, address):
    state = random_state(random, host)
    lanes = [0, 1, 2**31 - 1, 2**31, 2**32 - 1]
    for number in random.sample(range(16), 8):
        state.vectors[number] = sum(random.choice(lanes) << shift for shift in range(0, 8 * host.width, 32))
    aim(state, address, host.data + random.randrange(DATA_SIZE - 64))
    return state


@pytest.mark.parametrize(("name", "size"), VECTOR_FORMS)
def test_the_vector_unit_computes_as_the_host_does(host, emulator, random, name, size):
    require(FEATURES[size])
    for _ in range(30):
        address = random_address(random)
        code, state = vector_instruction(random, name, size, address)[0], vector_state(random, host, address)
        assert emulator.run(code, state) == host.run(code, state), ours(code).text


@pytest.mark.parametrize("widest", [32, 64])
def test_vector_code_mixed_with_sse(host, emulator, random, widest):
    require(FEATURES[widest])
    forms = [(name, size) for name, size in VECTOR_FORMS if size <= widest and name != "to"]
    for _ in range(60):
        address, registers, code = random_address(random), random.sample(range(16), 3), b""
        for _ in range(6):
            a, b = random.choices(registers, k=2)
            scalar = [encode(name, a, b, False) for name in ("movaps", "movsd", "xorps", "ucomisd")]
            scalar += [encode(name, a, address, False) for name in ("movsd", "storesd")]
            scalar += [encode("movq", a, RAX), encode("cvtsi2sd", a, RAX) + encode("addsd", a, a, False)]
            code += vector_instruction(random, *random.choice(forms), address, registers)[0] + random.choice(scalar)
        state = vector_state(random, host, address)
        assert emulator.run(code, state) == host.run(code, state), code.hex()


@pytest.mark.parametrize("size", [8, 16, 32, 64])
def test_upper_half_brings_down_the_upper_half(emulator, random, size):
    value, half = random.getrandbits(8 * size), 4 * size
    emulator.unit.write(XMM0 + 9, value)
    emulator.unit.execute(ours(vectors.upper_half(2, 9, size)))
    assert emulator.unit.read(XMM0 + 2, size // 2) == value >> half


@pytest.mark.parametrize("size", [16, 32])
def test_destroying_poisons_only_the_upper_bytes_until_they_are_written(emulator, random, size):
    unit, value = emulator.unit, random.randbytes(64)

    def contents(number):
        return unit.read(XMM0 + number, 64).to_bytes(64, "little")

    for number in range(3):
        unit.write(XMM0 + number, int.from_bytes(value, "little"))
    unit.destroy_above(size, LEAF_CLOBBERS - {XMM0})
    unit.destroy_above(32, [XMM0 + 1])
    assert [contents(0), contents(1)] == [value, value[:size] + poison(64 - size)]
    unit.execute(ours(vectors.move(1, 0, 32)))
    assert [contents(1), contents(2)] == [value[:32] + bytes(32), value[:size] + poison(64 - size)]
    unit.reset()
    assert contents(0) == contents(2) == value[:16] + bytes(48)


@pytest.mark.parametrize("access", [vectors.move, vectors.store])
def test_a_fault_changes_nothing(host, emulator, random, access):
    state = random_state(random, host)
    state.general[RAX] = 0
    with pytest.raises(unicorn.UcError, match="UNMAPPED"):
        emulator.run(access(3, at(RAX), 64), state)
    assert emulator.state() == state
