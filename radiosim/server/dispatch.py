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
        is_scan = not request.error and request.command == "POST" and request.path in self._paths
        # Behind an unread reply, waitress may make a writer wait for the polling thread.
        if is_scan and not task.total_outbufs_len:
            self._waiting.append(task)  # its connection is locked until this call returns
        else:
            super().add_task(task)

    def answer_waiting(self) -> None:
        """Answer one request of each waiting connection.

        One that is pipelined behind it waits for the next pass. Each answer writes to the pipe
        that wakes the polling thread, and only a pass empties that.
        """
        waiting = [self._waiting.popleft() for _ in range(len(self._waiting))]
        for first in range(0, len(waiting), _MOST_TOGETHER):
            assert self._batching
            channels = waiting[first : first + _MOST_TOGETHER]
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
