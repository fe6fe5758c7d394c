import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from onefit.runtime.threads import parallel_map, thread_count


def blas_threads(_=None):
    return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def test_nested_maps_keep_order_and_do_not_deadlock():
    def inner(n):
        return sum(parallel_map(abs, range(n), 2))

    assert list(parallel_map(inner, range(20), 2)) == [n * (n - 1) // 2 for n in range(20)]


def test_blas_is_held_to_one_thread_and_released_after_an_error():
    list(parallel_map(abs, range(2), 2))
    with threadpool_limits(2):
        before = blas_threads()
        assert set(parallel_map(blas_threads, range(4), 2)) == {1}
        with pytest.raises(ZeroDivisionError):
            list(parallel_map(lambda n: 1 / (n - 3), range(50), 2))
        assert blas_threads() == before


def test_a_worker_keeps_to_its_share(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert [thread_count(n_jobs) for n_jobs in (None, -1, -5, 3)] == [1, 1, 1, 3]


def test_an_interruption_stops_the_inner_maps_of_running_items():
    running, done = threading.Event(), []

    def work(item):
        if item == 0:
            running.wait(10)
            raise KeyboardInterrupt
        running.set()
        done.append(list(parallel_map(time.sleep, [0.01] * 1000)))

    with pytest.raises(KeyboardInterrupt):
        list(parallel_map(work, range(2), 2))
    assert not done
