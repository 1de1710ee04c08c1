"""Clocks for functions and for whole commands, and the table that they print."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil


def race(*functions: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each function's best seconds over rounds in which they take turns, GPU work included."""
    best = [float("inf")] * len(functions)
    for _ in range(rounds):
        for place, function in enumerate(functions):
            start = time.perf_counter()
            function()
            if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
                torch.cuda.synchronize()
            best[place] = min(best[place], time.perf_counter() - start)
    return best


def seconds(function: Callable[[], object], rounds: int = 3) -> float:
    return race(function, rounds=rounds)[0]


def heading(unit: str) -> None:
    print(f"\n| what | ours, {unit} | alternative | its {unit} | ratio |\n|---|--:|---|--:|--:|")


def row(what: str, ours: float, alternative: str, theirs: float) -> None:
    figures = [f"{float(f'{figure:.3g}'):g}" for figure in (ours, theirs)]
    cells = what, figures[0], alternative, figures[1], f"{theirs / ours:.1f}x"
    print("|", " | ".join(cells), "|", flush=True)


def compare(what: str, ours: Callable, alternative: str, theirs: Callable, rounds: int = 3) -> None:
    """Race two functions, and print their row in milliseconds."""
    times = race(ours, theirs, rounds=rounds)
    row(what, 1e3 * times[0], alternative, 1e3 * times[1])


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
