"""Chooses where the programs of a campaign run: in processes on this machine, or on a cluster."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager

from ..system.status import Refusal, Status
from ..system.workers import LocalPool, Pool, all_cores
from .budget import Limits
from .subject import Subject


@contextmanager
def open_pool(subject: Subject, limits: Limits, jobs: int | None, scheduler: str | None) -> Iterator[tuple[Pool, str]]:
    """Yields the pool, and a few words on its size."""
    if scheduler is None:
        jobs = jobs or all_cores()
        useful = min(jobs, limits.programs // subject.batch + 2) if limits.programs else jobs
        yield LocalPool(useful), f"jobs {jobs}"
        return
    try:
        from .cluster import Cluster  # dask is optional

        cluster = Cluster(scheduler, subject.worker_cleanup())
    except ImportError:
        raise Refusal(
            "--scheduler needs dask: install oopsieve with its extra, as in pip install '.[cluster]'"
        ) from None
    except ValueError:
        raise Refusal("--scheduler takes an address such as tcp://HOST:8786") from None
    except OSError as failure:
        raise Refusal(f"--scheduler: {failure}", Status.NO_VERDICT) from None
    with closing(cluster):
        yield cluster, f"{cluster.jobs} workers"
