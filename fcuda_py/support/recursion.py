"""Room for recursion: the compiler walks its trees by it, and users' code can nest deeply."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

_STACK_BYTES = 1 << 29  # reserved, and touched only as needed
_RECURSION_LIMIT = 200_000
_NURSERY = 500_000  # objects. Trees hold no cycles, and the default spends a quarter of the time


def with_deep_stack(work: Callable[[], T]) -> T:
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    usual = threading.stack_size(_STACK_BYTES)
    try:
        threading.Thread(target=run, daemon=True).start()  # a daemon, so that Ctrl-C ends it
    finally:
        threading.stack_size(usual)
    thresholds = gc.get_threshold()
    gc.set_threshold(_NURSERY)
    try:
        return result.result()
    finally:
        gc.set_threshold(*thresholds)
