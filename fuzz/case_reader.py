"""This is the public API for reading the text of a case. docs/api.md describes it."""

from ..model.text_error import TextError
from .cases.case import Case
from .cases.reader import ParsedCase, parse_case

__all__ = ["Case", "ParsedCase", "TextError", "parse_case"]
