"""Room for recursion: the compiler walks its trees by it, and users' code can nest deeply."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import TypeVar

T = TypeVar("T")

_STACK_BYTES = 1 << 29  # reserved, and touched only as needed
_RECURSION_LIMIT = 200_000
_NURSERY = 500_000  # objects. Trees hold no cycles, and the default spends a quarter of the time

# The limits belong to the whole process: its first user raises them, and the last restores them.
_lock = threading.Lock()
_users = 0
_restore = ExitStack()


class _DeepThread(threading.Thread):
    """A thread that has a stack of `_STACK_BYTES`."""


@contextmanager
def raised_limits() -> Iterator[None]:
    """Raise the recursion limit and the collector's threshold for a while. Also a decorator."""
    global _users
    with _lock:
        if not _users:
            _restore.callback(sys.setrecursionlimit, sys.getrecursionlimit())
            _restore.callback(gc.set_threshold, *gc.get_threshold())
            sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
            gc.set_threshold(_NURSERY)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _restore.close()


def with_deep_stack(work: Callable[[], T]) -> T:
    """Run `work` under raised limits on a thread with a large stack: this one, if it has one."""
    if isinstance(threading.current_thread(), _DeepThread):
        return work()
    result: Future[T] = Future()

    def run() -> None:
        try:
            with raised_limits():
                value = work()
            result.set_result(value)
        except BaseException as error:
            result.set_exception(error)

    with _lock:
        usual = threading.stack_size(_STACK_BYTES)
        try:
            _DeepThread(target=run, daemon=True).start()  # a daemon, so that Ctrl-C ends it
        finally:
            threading.stack_size(usual)
    return result.result()
