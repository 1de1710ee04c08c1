"""Clocks for functions and for whole commands."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil


def seconds(function: Callable[[], object], rounds: int = 3) -> float:
    """The best of several rounds, with any work on a GPU finished."""
    best = float("inf")
    for _ in range(rounds):
        start = time.perf_counter()
        function()
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            torch.cuda.synchronize()
        best = min(best, time.perf_counter() - start)
    return best


def command(words: str, folder: str | Path) -> tuple[float, float]:
    """The seconds and the peak resident GB, mapped pages included, of one pyg-hsi command."""
    start, peak = time.perf_counter(), 0
    arguments = [sys.executable, "-m", "pyg_hsi", *words.split()]
    child = psutil.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL)
    while child.status() != psutil.STATUS_ZOMBIE:
        # Linux's own high-water mark; getrusage would count this process's memory too.
        lines = Path(f"/proc/{child.pid}/status").read_text().splitlines()
        peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
        time.sleep(0.02)
    if child.wait():
        raise subprocess.CalledProcessError(child.returncode, words)
    return time.perf_counter() - start, 1024 * peak / 1e9
