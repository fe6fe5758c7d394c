"""The one thread pool. Kernels are serial and release the GIL; this runs them side by side."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import chain, islice
from numbers import Integral
from typing import Any, TypeVar

from onefit.runtime.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Within a task of the pool: what is set once nobody will read the task's result.
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def thread_count(n_jobs: int | None = None) -> int:
    """Threads to use: `n_jobs`, all cores for None or -1, all but one for -2, and 1 in the pool.

    "All" obeys OMP_NUM_THREADS, which is how joblib and Dask tell a worker its share.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    if getattr(_this_thread, "in_pool", False):
        return 1
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    share = os.environ.get("OMP_NUM_THREADS", "")
    cores = min(int(share), _cores()) if share.isdigit() else _cores()
    return max(1, cores + 1 + (n_jobs or -1))


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order, computing a few items ahead on threads.

    BLAS runs on one thread meanwhile. Ctrl-C takes effect when the running items end, so an item
    should take well under a second, or do its work through a `parallel_map` of its own.
    """
    threads = thread_count(n_jobs)
    remaining = iter(items)
    first = list(islice(remaining, 2))
    if threads == 1 or len(first) < 2:
        abandoned = _abandoned.get()
        for item in chain(first, remaining):
            if abandoned is not None and abandoned.is_set():
                raise CancelledError
            yield function(item)
        return
    pool, abandoned = _pool(threads), threading.Event()
    pending: deque[Future[Result]] = deque()
    with single_threaded_blas():
        try:
            for item in chain(first, remaining):
                context = copy_context()
                context.run(_abandoned.set, abandoned)
                pending.append(pool.submit(context.run, function, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            abandoned.set()
            wait([future for future in pending if not future.cancel()])


def parallel_for(
    function: Callable[[Item], object], items: Iterable[Item], n_jobs: int | None = None
) -> None:
    """Call `function` on each item for its effect, such as filling a slice of an output."""
    deque(parallel_map(function, items, n_jobs), maxlen=0)


def slices(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into slices of at most `size`."""
    size = max(1, size)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is process-wide, so the last to leave lifts it."""
    limit = _blas_limit
    limit.enter()
    try:
        yield
    finally:
        limit.leave()


class _BlasLimit:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limiter: Any = None

    def enter(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._limiter = _blas().limit(limits=1)
            self._holders += 1

    def leave(self) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self.lift()

    def lift(self) -> None:
        if self._limiter is not None:
            self._limiter.restore_original_limits()
            self._limiter = None


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (scipy has a BLAS of its own, which must be loaded to be seen)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _cores() -> int:
    from joblib import cpu_count  # Unlike os.cpu_count, it knows affinity and container quotas.

    return int(cpu_count())


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "onefit", setattr, (_this_thread, "in_pool", True))


def _start_afresh() -> None:
    """A forked child inherits the pool and its locks, but none of the threads behind them."""
    global _blas_limit
    _pool.cache_clear()
    _blas_limit.lift()
    _blas_limit = _BlasLimit()


_this_thread = threading.local()
_blas_limit = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
