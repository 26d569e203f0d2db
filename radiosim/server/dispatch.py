"""Which of waitress's threads answers a request."""

from collections import deque
from collections.abc import Collection
from typing import Any

from waitress.task import ThreadedTaskDispatcher

_THREADS = 4


class Dispatcher(ThreadedTaskDispatcher):
    """Posts to the `quick` paths are answered by the thread that polls, and all else by workers.

    Scans are located one at a time anyway. On a worker, each kernel or SQLite call would hand the
    GIL to the polling thread for a pass over every connection, which costs more than the scan.
    """

    def __init__(self, quick: Collection[str]) -> None:
        super().__init__()
        self._quick = quick
        self._waiting: deque[Any] = deque()
        self.set_thread_count(_THREADS)

    def add_task(self, task: Any) -> None:
        request = task.requests[0]
        if not request.error and request.command == "POST" and request.path in self._quick:
            self._waiting.append(task)  # its connection is locked until this call returns
        else:
            super().add_task(task)

    def answer_quick(self) -> None:
        while self._waiting:
            self._waiting.popleft().service()
