"""This is the public API for writing the text of a case. docs/api.md describes it."""

from .cases.writer import format_case

__all__ = ["format_case"]
