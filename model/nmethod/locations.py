"""Where a value lies: in a register or in a stack slot."""

from __future__ import annotations

# Below STACK it is a register, which the CPU's folder in `isa/` names. From STACK on, it counts bytes above the stack
# pointer. Saved nmethods hold these numbers.
Location = int
STACK = 48
