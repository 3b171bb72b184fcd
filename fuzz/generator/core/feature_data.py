"""Lets each feature keep data of its own, for one program or for one method."""

from __future__ import annotations

from typing import Any, TypeVar

T = TypeVar("T")


class FeatureData:
    def __init__(self) -> None:
        self._instances: dict[type, Any] = {}

    def __call__(self, kind: type[T]) -> T:
        """Returns the one instance of the feature's class, which is made when it is first asked for."""
        if kind not in self._instances:
            self._instances[kind] = kind()
        instance: T = self._instances[kind]
        return instance
