"""Files that appear whole and together, or not at all. Writers use :mod:`pyg_hsi.io.outputs`."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path

from pyg_hsi.errors import InputError

type Changes = dict[Path, Path | None]
"""For each file, the hidden file that will take its name, or None if it will be deleted."""

_pending: ContextVar[Changes | None] = ContextVar("pending", default=None)


@contextmanager
def all_or_none() -> Iterator[Changes]:
    """Hold back every file that is written in the block until the outermost block succeeds."""
    outer = _pending.get()
    changes: Changes = {}
    _pending.set(changes)
    try:
        yield changes
        if outer is None:
            _commit(changes)
        else:
            outer.update(changes)
    except BaseException:
        for partial in filter(None, changes.values()):
            partial.unlink(missing_ok=True)
        raise
    finally:
        _pending.set(outer)


def _commit(changes: Changes) -> None:
    """Rename in order. Earlier files are only moved aside, and come back if a rename fails."""
    moved = []
    with ExitStack() as undo:
        for number, (path, partial) in enumerate(changes.items(), 1):
            with writing(path):
                is_last_rename = partial and number == len(changes)  # one step: nothing to undo
                if path.exists() and not is_last_rename:
                    moved.append(path.rename(hidden_name(path, "earlier")))
                    undo.callback(moved[-1].replace, path)
                if partial:
                    partial.replace(path)
                    undo.callback(path.unlink)
        undo.pop_all()
    for earlier in moved:
        earlier.unlink()


def hidden_name(path: Path, ending: str = "partial") -> Path:
    """An unused name beside ``path``."""
    return path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.{ending}")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a full disk, or any other failure of the system, as a problem with ``path``."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Free space or choose another place."
        ) from error


def check_writable(path: str | Path) -> None:
    """Refuse an output that could not be written, before any work is spent on it."""
    path = Path(path)
    with writing(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give a file name.")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a device or a pipe. Give the name of an ordinary file.")
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it.")
        probe = hidden_name(path)
        probe.touch()
        probe.unlink()
