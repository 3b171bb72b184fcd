"""A dask.distributed cluster as a pool of workers. This is the only module that knows dask."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from distributed import Client, KilledWorker

from ..system.workers import PAUSE, TASKS_AHEAD, Delay
from .stamps import model_build

T = TypeVar("T")
R = TypeVar("R")
PATIENCE = 20  # seconds, for the scheduler and then for its first worker
_ONE_AT_A_TIME = threading.Lock()  # a process has one Unicorn and one table of terms


class Cluster:
    """Raises OSError if it cannot be reached."""

    def __init__(self, address: str, cleanup: Callable[[], None] | None) -> None:
        self._cleanup = cleanup
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it logs a lost connection as tracebacks
        self.client = Client(address, timeout=PATIENCE, set_as_default=False)
        try:
            self.client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            self.client.close()
            raise OSError("it has no workers") from None

    @property
    def jobs(self) -> int:
        return len(self.client.nthreads())

    def results(self, work: Callable[[T], R], tasks: Iterable[T]) -> Generator[R | Delay, None, None]:
        """The scheduler gives a dead worker's tasks to others."""
        tasks, futures = iter(tasks), deque[Any]()
        try:
            while True:
                more = islice(tasks, max(0, max(1, self.jobs) * TASKS_AHEAD - len(futures)))
                futures += (self.client.submit(_run, model_build(), work, task, pure=False) for task in more)
                if not futures:
                    return
                yield self._next(futures)
        finally:
            with suppress(OSError):
                self.client.cancel(list(futures))

    def _next(self, futures: deque[Any]) -> Any:
        try:
            result = futures[0].result(PAUSE)
        except TimeoutError:
            return Delay.WAITING
        except KilledWorker:
            result = Delay.LOST
        except CancelledError:
            raise OSError("the scheduler has gone") from None
        futures.popleft()
        return result

    def close(self) -> None:
        with suppress(OSError):
            if self._cleanup and self.client.status == "running":
                self.client.run(_clean_up, self._cleanup, on_error="ignore")
        self.client.close()


def _run(build: str, work: Callable[[T], R], task: T) -> R:
    if model_build() != build:
        raise OSError(f"a worker has {model_build()}, and this is {build}; install the same on all")
    with _ONE_AT_A_TIME:
        return work(task)


def _clean_up(cleanup: Callable[[], None]) -> None:
    """Calls `cleanup` in a worker, as soon as its current task has ended."""

    def close() -> None:
        with _ONE_AT_A_TIME:
            cleanup()

    threading.Thread(target=close).start()
