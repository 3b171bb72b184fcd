"""Refuses a program that is too large before it is parsed, as parsing it would take seconds."""

from __future__ import annotations

import re

from .syntax import MAX_DEPTH, TextError

MAX_STATEMENTS = 2000
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|(?://|#)[^\n]*", re.DOTALL)
_MARK = re.compile(r"\b(?:if|for|while|synchronized|try|break|return|poll)\b|\+\+|--|<<|>>>?|[-+*/%&|^.=(){}\[\],;]")
_ENDS_EXPRESSION = ("{", "}", ",", ";", "=")


def check_size(text: str) -> None:
    """It never counts more statements than the parser will."""
    code = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n") or " ", text)
    opened: list[str] = []
    operators, statements, is_counted = [0], 0, False  # the operators are those of each open bracket
    for match in _MARK.finditer(code):
        mark, is_in_block = match[0], opened[-1:] == ["{"]
        is_keyword = mark.isalpha()
        if is_in_block and (is_keyword or (mark in ("=", "(", "++", "--") and not is_counted)):
            statements, is_counted = statements + 1, True
        elif is_in_block and mark in ("{", "}", ";"):
            is_counted = False
        operators[-1] = 0 if is_keyword or mark in _ENDS_EXPRESSION else operators[-1] + 1
        if mark in ("(", "[", "{"):
            opened.append(mark)
            operators.append(0)
        elif opened and mark in (")", "]", "}"):
            del opened[-1], operators[-1]
        if statements > MAX_STATEMENTS:
            cause = f"more than {MAX_STATEMENTS} statements"
        elif len(opened) > MAX_DEPTH or operators[-1] > MAX_DEPTH:
            cause = f"nested more than {MAX_DEPTH} levels deep"
        else:
            continue
        raise TextError(code.count("\n", 0, match.start()) + 1, cause)
