"""What each operation does to a state: to registers, the frame, the heap, and at calls and safepoints."""
