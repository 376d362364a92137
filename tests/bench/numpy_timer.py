"""Prints the seconds of NumPy's fastest call: `numpy_timer.py matmul|dense THREADS M K N`."""

import sys
import time
import timeit

import numpy as np
from threadpoolctl import threadpool_limits

CALLS = 12


def main(work: str, threads: int, m: int, k: int, n: int) -> None:
    a, b, bias, c = (np.ones(shape, np.float32) for shape in [(m, k), (k, n), n, (m, n)])

    def matmul():
        np.matmul(a, b, out=c)

    def dense():
        np.maximum(np.add(np.matmul(a, b, out=c), bias, out=c), 0, out=c)

    # Idle BLAS threads spin, so the process's CPU time would count more than this thread's work.
    clock = time.thread_time if threads == 1 else time.perf_counter
    with threadpool_limits(threads):
        call = {"matmul": matmul, "dense": dense}[work]
        print(min(timeit.repeat(call, timer=clock, number=1, repeat=CALLS)))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
