"""The JVM's names for types, in the form that NMethod uses."""

from __future__ import annotations

import re
from functools import lru_cache

from ...model.nmethod import Signature

STRING = "java.lang.String"
_DESCRIPTOR = re.compile(r"\[*(?:L[^;]+;|.)")
_PRIMITIVES = {"Z": "boolean", "B": "byte", "C": "char", "S": "short", "I": "int", "J": "long"}
_PRIMITIVES |= {"F": "float", "D": "double", "V": "void"}


def class_name(name: str) -> str:
    """From an internal or external name. The two spell a hidden class with different signs."""
    return type_name(name) if name.startswith("[") else name.replace("/", ".").replace("+", ".")


@lru_cache(maxsize=4096)
def type_name(descriptor: str) -> str:
    element = descriptor.lstrip("[")
    return (_PRIMITIVES.get(element) or class_name(element[1:-1])) + "[]" * (len(descriptor) - len(element))


def signature_of(descriptor: str, receiver: str | None = None) -> Signature:
    parameters, _, result = descriptor.removeprefix("(").partition(")")
    types = map(type_name, _DESCRIPTOR.findall(parameters))
    return Signature((receiver, *types) if receiver else tuple(types), type_name(result))


def printable(name: str) -> str:
    return name if name.isprintable() else "".join(filter(str.isprintable, name))


def mirror_type(klass: str) -> str:
    """A class's static fields lie in its Class object."""
    return f"the statics of {klass}"
