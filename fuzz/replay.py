"""This is the public API for judging a case of the model. docs/api.md describes it."""

from .findings.failure import Failure, Oracle
from .judging.replay import replay

__all__ = ["Failure", "Oracle", "replay"]
