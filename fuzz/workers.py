"""Worker processes that end with their parent, and leave Ctrl-C to it."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
TASKS_AHEAD = 4  # per worker


def tune_garbage_collection() -> None:
    """A trial makes thousands of short-lived objects, which Python's defaults would scan again and again."""
    gc.freeze()
    gc.set_threshold(30_000, 5, 10)


def in_order(work: Callable[[T], R], tasks: Iterable[T], jobs: int) -> Generator[R, None, None]:
    """Like `map`. One job means no other process."""
    tune_garbage_collection()
    if jobs == 1:
        yield from map(work, tasks)
        return
    # Spawned, as a fork would share the machine's memory.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker)
    pending: deque[Future[R]] = deque()
    others = set(multiprocessing.active_children())
    try:
        for task in tasks:
            # A worker may be spawned here. It inherits the mask, so Ctrl-C never reaches it.
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            pending.append(pool.submit(work, task))
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
            if len(pending) >= jobs * TASKS_AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        # A task on a real JDK takes many seconds, and nobody waits for its result any more.
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    tune_garbage_collection()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
