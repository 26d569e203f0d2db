"""Which of waitress's threads answers a request."""

from collections import deque
from collections.abc import Collection, Sequence
from typing import Any, Protocol

from waitress.task import ThreadedTaskDispatcher, WSGITask

_THREADS = 4
_MOST_TOGETHER = 64


class Batching(Protocol):
    """Part of an app that works on posts to `paths` together, before each is passed to the app."""

    @property
    def paths(self) -> Collection[str]: ...

    def prepare(self, environs: Sequence[dict[str, Any]]) -> None: ...


class Dispatcher(ThreadedTaskDispatcher):
    """Posts for `batching` are answered by the thread that polls, and all else by workers.

    Scans are located one at a time anyway. On a worker, each kernel or SQLite call would hand the
    GIL to the polling thread for a pass over every connection, which costs more than the scan.
    """

    def __init__(self, batching: Batching | None) -> None:
        super().__init__()
        self._batching = batching
        self._paths = batching.paths if batching else ()
        self._waiting: deque[Any] = deque()
        self.set_thread_count(_THREADS)

    def add_task(self, task: Any) -> None:
        request = task.requests[0]
        if not request.error and request.command == "POST" and request.path in self._paths:
            self._waiting.append(task)  # its connection is locked until this call returns
        else:
            super().add_task(task)

    def answer_waiting(self) -> None:
        while self._batching and (count := min(len(self._waiting), _MOST_TOGETHER)):
            channels = [self._waiting.popleft() for _ in range(count)]
            tasks = [WSGITask(channel, channel.requests[0]) for channel in channels]
            self._batching.prepare([task.get_environment() for task in tasks])
            for channel, task in zip(channels, tasks, strict=True):
                _service(channel, task)


def _service(channel: Any, task: WSGITask) -> None:
    """Answer a channel's next request with `task`, whose environ was prepared."""

    def once(*_: object) -> WSGITask:
        del channel.task_class
        return task

    channel.task_class = once
    channel.service()
