"""Two parts of the hand-written String.indexOf that no invariant of ours describes, each restated as simpler code.

They are matched instruction by instruction, so a change to either leaves it as it is, and its proof unknown.
"""

from __future__ import annotations

import re

from ...nmethod.instructions import Instruction, Mem, Operand, Reg
from .registers import RAX, RBX, RDI, RDX, RSI

COPY_TO_STACK, BUFFER_SIZE = "copy to stack", 16
_COPY = re.compile(
    r"sub rsp, 0x10; (?P<saves>push rax; )?(?P<counts>mov eax, edx; )?"
    r"movzx ebx, (?:byte|word) ptr \[(?P<string>r[sd]i) \+ rax(?P<scale>\*2)? - [12]]; "
    r"mov (?:byte|word) ptr \[rsp \+ rax(?(scale)\*2) (?(saves)\+ [67]|- [12])], b[lx]; "
    r"dec rax; jne (?P<loop>\w+); (?(saves)pop rax; )mov (?P=string), rsp"
)
_LONGEST_COPY = 9  # instructions
_END = re.compile(r"mov rdi, qword ptr \[rsp \+ 8]; sub rbx, rdi; (shr ebx, 1; )?pop rsp")


def is_in(code: bytes) -> bool:
    return bytes.fromhex("488bcc") in code  # mov rcx, rsp


def _text_of(instructions: list[Instruction]) -> str:
    return "; ".join(each.text for each in instructions)


def join_copies(instructions: dict[int, Instruction]) -> None:
    """It reads 16 bytes at a time, so it copies a short string at the end of a page to the stack.

    Each copy becomes one instruction. Its operands are the string, its length and the registers that it overwrites.
    """
    code = list(instructions.values())
    for index in (index for index, each in enumerate(code) if each.text == "sub rsp, 0x10"):
        if match := _COPY.match(_text_of(following := code[index : index + _LONGEST_COPY])):
            first, *rest = following[: match[0].count(";") + 1]
            load = next(each for each in rest if each.mnemonic == "movzx")
            if int(match["loop"], 0) == load.pc:
                string = Mem(2 if match["scale"] else 1, RSI if match["string"] == "rsi" else RDI, None, 1, 0)
                count = Reg(RDX if match["counts"] else RAX, 4)
                scratch = [Reg(RBX, 4)] if match["saves"] else [Reg(RBX, 4), Reg(RAX, 8)]
                operands: tuple[Operand, ...] = (string, count, *scratch)
                instructions[first.pc] = Instruction(first.pc, rest[-1].end, COPY_TO_STACK, operands, COPY_TO_STACK)
                for each in rest:
                    del instructions[each.pc]


def early_exits(instructions: dict[int, Instruction]) -> dict[int, int]:
    """A short match skips reloading the string's start, as that is still in its register. We have it reload."""
    code = list(instructions.values())
    reloads = {each.end: each.pc for index, each in enumerate(code) if _END.match(_text_of(code[index : index + 4]))}
    return {each.pc: reloads[each.target] for each in code if each.mnemonic == "jle" and each.target in reloads}
