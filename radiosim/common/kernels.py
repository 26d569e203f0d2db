"""How numba kernels are compiled and spread over cores.

Kernels release the GIL and run on plain threads. numba's own `parallel=True` compiles slower, and
its threading layers are unsafe either after a fork or when called from a server's threads.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import numba
from numba.core import event

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

kernel: Any = numba.njit(cache=True, nogil=True, error_model="numpy")
inline: Any = numba.njit(inline="always", error_model="numpy")


def threads() -> int:
    """How many threads to use: every core, unless NUMBA_NUM_THREADS says fewer."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def on_all_cores(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """`work(item)` for each item, in order."""
    if len(items) < 2 or threads() < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(threads(), len(items))) as pool:
        return list(pool.map(work, items))


def over_rows(work: Callable[[slice], object], rows: int, batch: int) -> None:
    """Call `work` with slices of at most `batch` rows that together cover `rows`."""
    on_all_cores(work, [slice(start, start + batch) for start in range(0, rows, batch)])


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For work made of many small matrices. Also a decorator.

    BLAS threads spin while they wait, which makes such work several times slower on an idle machine
    and far slower on a busy one.
    """
    import scipy.linalg  # noqa: F401 - only a library that is already loaded can be limited
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield


class _CompileNotice(event.Listener):
    """Explains the one slow first run."""

    said = False

    def on_start(self, event: event.Event) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("radiosim").info("Compiling kernels; later runs reuse them.")

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
