"""How much more memory this process can take, and what to do when it runs out."""

import ctypes
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")


def free_memory() -> int:
    """In bytes: the least that the machine, the container and ``ulimit -v`` leave."""
    process = psutil.Process()
    free = [psutil.virtual_memory().available]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):  # no such file, or no limit in it
            free.append(int((_CGROUP / name).read_text()) - process.memory_info().rss)
    if hasattr(psutil, "RLIMIT_AS"):
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        if limit != psutil.RLIM_INFINITY:
            free.append(limit - process.memory_info().vms)
    return max(0, min(free))


def out_of_memory_advice(error: BaseException) -> str | None:
    """What to tell the user if ``error`` means that memory ran out, and None if it does not.

    torch reports that as one of several kinds of ``RuntimeError``, so the text has to decide.
    """
    if isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error):
        return "Out of memory. Try the default model, fewer labels or a smaller batch_size."
    if "out of memory" in str(error) or "_ALLOC_FAILED" in str(error):
        return (
            "The GPU ran out of memory. Close other programs that use it, lower batch_size or "
            "patch_size (--set batch_size=8), or run with --device cpu."
        )
    return None


def trim_heap() -> None:
    """Give freed memory back to the system, which glibc otherwise keeps for each thread."""
    with suppress(OSError, AttributeError):  # another C library
        ctypes.CDLL("libc.so.6").malloc_trim(0)
