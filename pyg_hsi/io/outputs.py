"""The one rule for every file that is written or deleted.

An existing file is replaced only if it is an earlier output of the same kind, or on request.
An input never is. A job passes all its outputs to :func:`check_outputs` before it starts work.
"""

import logging
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pyg_hsi.errors import InputError
from pyg_hsi.io.atomic import all_or_none, check_writable, hidden_name, writing
from pyg_hsi.io.marks import Kind, kind_of

logger = logging.getLogger(__name__)

# Maps take each other's place, but a command's prediction never takes that of labels.
_ALSO_REPLACES = {
    Kind.PREDICTION: (Kind.MAP,),
    Kind.MAP: (Kind.PREDICTION, Kind.LABELS),
    Kind.LABELS: (Kind.PREDICTION, Kind.MAP),
}


class Output(NamedTuple):
    """One result on disk, with every file that writing it may replace or delete."""

    path: Path
    kind: Kind
    sidecars: tuple[Path, ...] = ()
    """Files that belong to the one at ``path``, and go with it."""
    conflicts: tuple[Path, ...] = ()
    """Files that do not belong to it, but would be taken for a part of it."""

    @property
    def files(self) -> tuple[Path, ...]:
        return self.path, *self.sidecars, *self.conflicts

    @property
    def was_written(self) -> bool:
        """Whether the file at ``path`` is an earlier output of this kind."""
        return kind_of(self.path) in (self.kind, *_ALSO_REPLACES.get(self.kind, ()))


def check_outputs(
    outputs: Iterable[Output], inputs: Iterable[Path] = (), overwrite: bool = False
) -> None:
    """Refuse outputs that cannot be written, or that would cost a file. Nothing is changed.

    Args:
        outputs: All that a job will write.
        inputs: The files that it reads.
        overwrite: Allow replacing files that are not earlier outputs of the same kind.
    """
    protected, taken = set(map(_identity, inputs)), set()
    outputs = list(outputs)
    for file in (file for output in outputs for file in output.files):
        if (identity := _identity(file)) in protected:
            raise InputError(f"{file} is an input, and is never replaced. Choose another name.")
        if identity in taken:
            raise InputError(f"Two outputs would both be written to {file}. Name them apart.")
        taken.add(identity)
        check_writable(file)
    if not overwrite:
        for output in outputs:
            _check_replaceable(output)


def _check_replaceable(output: Output) -> None:
    is_earlier = output.was_written
    for file in filter(Path.exists, output.files):
        is_ours = is_earlier and file not in output.conflicts
        is_left_over = file in output.sidecars and kind_of(file) == Kind.SIDECAR
        if not (file.stat().st_mode & stat.S_IWUSR and os.access(file, os.W_OK)):
            reason = "is read-only"
        elif is_ours or is_left_over or file.stat().st_size == 0:
            continue
        else:
            reason = f"is not known as an earlier {output.kind} from pyg_hsi"
        cause = "" if file == output.path else f", and writing {output.path} would destroy it"
        raise InputError(
            f"{file} {reason}{cause}. Choose another name, or replace it with --overwrite "
            "(in Python, overwrite=True)."
        )


def _identity(path: Path) -> tuple[int, int] | str:
    """The same for all names of one file, links included."""
    with suppress(OSError):
        return path.stat().st_dev, path.stat().st_ino
    return os.path.normcase(os.path.realpath(path))


@contextmanager
def open_output(path: str | Path, kind: Kind, overwrite: bool = False) -> Iterator[Path]:
    """Check an output of one file, and give a hidden file that takes its name on success.

    What is written must be recognised as ``kind`` by :func:`~pyg_hsi.io.marks.kind_of`.
    """
    path = Path(path)
    check_outputs([Output(path, kind)], overwrite=overwrite)
    with all_or_none() as changes, writing(path):
        changes[path] = partial = hidden_name(path)
        yield partial


def remove_earlier(output: Output) -> None:
    """Delete what an earlier run left in the place of an output that could not be made."""
    if output.was_written:
        with all_or_none() as changes:
            changes.update(dict.fromkeys([output.path, *output.sidecars]))
        logger.warning("Removed %s, which was from an earlier run.", output.path)
