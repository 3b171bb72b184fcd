"""Worker processes that end with their parent, and leave Ctrl-C to it."""

from __future__ import annotations

import ctypes
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import closing, contextmanager
from enum import Enum, auto
from itertools import islice
from typing import Protocol, TypeVar

T = TypeVar("T")
R = TypeVar("R")
TASKS_AHEAD = 4  # per worker
PAUSE = 0.5  # seconds
MOST_DEATHS = 3  # in a row, before a task is given up
_TRIM_PERIOD = 30  # seconds
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_memory() -> None:
    # A trial makes thousands of short-lived objects, which Python's defaults would scan again and again.
    gc.freeze()
    gc.set_threshold(30_000, 5, 10)
    # Each hard query makes a Z3 context of many megabytes, which glibc would return to the kernel and fault in anew.
    _tell_glibc("mallopt", _M_MMAP_THRESHOLD, 32 << 20)
    _tell_glibc("mallopt", _M_TRIM_THRESHOLD, 128 << 20)


def _tell_glibc(function: str, *arguments: int) -> None:
    """Other C libraries lack these functions, and do without."""
    if call := getattr(ctypes.CDLL(None), function, None):
        call(*arguments)


class Delay(Enum):
    """A pool yields one of these in place of a result."""

    WAITING = auto()  # now and then, so that the caller can look at the clock
    RETRY = auto()  # a worker has died
    LOST = auto()  # the next task kills whichever worker takes it, and has no result


class Pool(Protocol):
    def results(self, work: Callable[[T], R], tasks: Iterable[T]) -> Generator[R | Delay, None, None]:
        """Yields the results in the order of the tasks."""


class LocalPool:
    def __init__(self, jobs: int) -> None:
        self.jobs = jobs

    def results(self, work: Callable[[T], R], tasks: Iterable[T]) -> Generator[R | Delay, None, None]:
        tune_memory()
        tasks, unfinished, deaths = iter(tasks), deque[T](), 0
        while True:
            futures = deque[Future[R]]()
            try:
                with _executor(self.jobs) as executor:
                    while True:
                        # After a death the first task runs alone, which shows whether it is to blame.
                        ahead = 1 if deaths else self.jobs * TASKS_AHEAD
                        unfinished += islice(tasks, max(0, ahead - len(unfinished)))
                        futures += (_submit(executor, work, task) for task in islice(unfinished, len(futures), ahead))
                        if not futures:
                            return
                        if wait([futures[0]], PAUSE).done:
                            result, deaths = futures.popleft().result(), 0
                            unfinished.popleft()
                            yield result
                        else:
                            yield Delay.WAITING
            except BrokenExecutor:
                deaths = (deaths + 1) % MOST_DEATHS
                if not deaths:
                    unfinished.popleft()
                yield Delay.RETRY if deaths else Delay.LOST


def in_order(
    work: Callable[[T], R], tasks: Iterable[T], jobs: int, if_lost: Callable[[], R] | None = None
) -> Generator[R, None, None]:
    """Works like `map`. One job needs no other process. `if_lost` stands in for a task that kills its workers."""
    if jobs == 1:
        tune_memory()
        yield from map(work, tasks)
        return
    with closing(LocalPool(jobs).results(work, tasks)) as results:
        for result in results:
            if result is Delay.LOST:
                if if_lost is None:
                    raise BrokenExecutor("a worker process keeps dying")
                yield if_lost()
            elif not isinstance(result, Delay):
                yield result


@contextmanager
def _executor(jobs: int) -> Iterator[ProcessPoolExecutor]:
    # Spawned, as a fork would share the machine's memory.
    executor = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker)
    others = set(multiprocessing.active_children())
    try:
        yield executor
    finally:
        # A task on a real JDK takes many seconds, and nobody waits for its result any more.
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        executor.shutdown(cancel_futures=True)


def _submit(executor: ProcessPoolExecutor, work: Callable[[T], R], task: T) -> Future[R]:
    """A worker may be spawned here. It inherits the mask, so Ctrl-C never reaches it."""
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        return executor.submit(work, task)
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})


def _start_worker() -> None:
    tune_memory()
    threading.Thread(target=_keep_house, daemon=True).start()


def _keep_house() -> None:
    """Ends the worker with its parent. Until then, it gives back the memory that a rare large proof leaves free."""
    if parent := multiprocessing.parent_process():
        while parent.is_alive():
            parent.join(_TRIM_PERIOD)
            _tell_glibc("malloc_trim", 0)
        os._exit(1)


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def cpu_seconds() -> float:
    """Returns the CPU time of this process, and of those of its children that have ended."""
    return sum(os.times()[:4])
