"""This is the public API for reducing a failure of the model. docs/api.md describes it."""

from .subjects.model.triage import triage

__all__ = ["triage"]
