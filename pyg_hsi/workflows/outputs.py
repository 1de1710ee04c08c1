"""The files that a job writes, all named and checked before its work starts."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pyg_hsi.errors import InputError
from pyg_hsi.estimators.training.parallel import ranks, shared_map
from pyg_hsi.evaluation.files import Json, make_folder
from pyg_hsi.evaluation.report import Report
from pyg_hsi.io.maps.rasters import MAP_ENDINGS, can_hold, map_output
from pyg_hsi.io.marks import Kind
from pyg_hsi.io.outputs import Output, check_outputs
from pyg_hsi.plot.checks import picture_format
from pyg_hsi.workflows.source import Source

# A field of Outputs that is listed here is under the rule of pyg_hsi.io.outputs.
_ONE_FOR_EACH_SCENE = {
    "map": Kind.PREDICTION,
    "confidence": Kind.CONFIDENCE,
    "novelty": Kind.NOVELTY,
}
_ONE_FOR_THE_JOB = {
    "save": Kind.MODEL,
    "table": Kind.TABLE,
    "report": Kind.REPORT,
    "plot": Kind.PICTURE,
    "confusion": Kind.PICTURE,
    "tsne": Kind.PICTURE,
    "history": Kind.PICTURE,
}


@dataclass(frozen=True)
class Outputs:
    """Where a job's results go. What is left out is not written.

    Args:
        map: The map's file. For several scenes, a folder that gets a file of each one's name.
        confidence: Likewise, for the chosen class's probability.
        save: The model file.
        report: The report: a page if it ends in ``.html``, and otherwise JSON.
        plot: A picture of false colour, labels and map.
        confusion: A picture of the confusion matrix.
        tsne: A picture of the model's features.
        format: The ending of the files in a folder; ``"tif"`` by default.
        overwrite: Replace files that are not earlier outputs of the same kind. Never an input.
        table: A CSV file with a row for each object, or else for each scene.
        history: A picture of a network's loss and accuracy in each epoch.
        novelty: As ``confidence``, for how unlike every training class each pixel is.
        command_line: What the report quotes as the way to repeat the run.

    Example:
        >>> Outputs("map.hdr", report="report.json").rasters(Source("indian_pines"), "")[0].name
        'map.hdr'
    """

    map: str | Path | None = None
    confidence: str | Path | None = None
    save: str | Path | None = None
    report: str | Path | None = None
    plot: str | Path | None = None
    confusion: str | Path | None = None
    tsne: str | Path | None = None
    format: str | None = None
    overwrite: bool = False
    table: str | Path | None = None
    history: str | Path | None = None
    novelty: str | Path | None = None
    command_line: str = ""

    def rasters(self, source: Source, name: str) -> tuple[Path | None, Path | None]:
        """The map's file and the confidence's, for the scene of ``source`` called ``name``."""
        paths = {key: output.path for key, output in self.of_scene(source, name).items()}
        return paths.get("map"), paths.get("confidence")

    @contextmanager
    def checked(self, source: Source, *more_inputs: str | Path) -> Iterator[None]:
        """Refuse at once what could not be written, or would cost a file.

        Args:
            source: What the job in the ``with`` block reads.
            more_inputs: Any other file that it reads.
        """
        inputs = [*source.files(), *map(Path, more_inputs)]
        folders = list(self._given(_ONE_FOR_EACH_SCENE).values()) if source.several else []
        new = [folder for folder in folders if ranks()[0] == 0 and not folder.exists()]
        try:
            # Only rank 0 writes, so only it looks; the others learn the outcome.
            list(shared_map(lambda _: self._check(source, folders, inputs), [None]))
            yield
        except BaseException:
            for folder in new:
                with suppress(OSError):
                    folder.rmdir()
            raise

    def _check(self, source: Source, folders: list[Path], inputs: list[Path]) -> None:
        if self.format and not source.several:
            raise InputError("--format is for several scenes. One map goes by its file's ending.")
        for folder in folders:
            if folder.suffix.lower() in MAP_ENDINGS and not folder.is_dir():
                raise InputError(f"{source.scene} is several scenes: give a folder, not {folder}.")
            make_folder(folder)
        given = self._given(_ONE_FOR_THE_JOB)
        outputs = [Output(path, _ONE_FOR_THE_JOB[key]) for key, path in given.items()]
        for output in outputs:
            if output.kind == Kind.PICTURE:
                picture_format(output.path)
            elif output.kind == Kind.TABLE and output.path.suffix.lower() != ".csv":
                raise InputError(f"The table is written as CSV. End {output.path} in .csv.")
        for entry in source.entries:
            outputs += self.of_scene(source, entry.name).values()
        check_outputs(outputs, inputs, self.overwrite)

    def of_scene(self, source: Source, name: str) -> dict[str, Output]:
        """By field, the outputs that the scene of ``source`` called ``name`` has to itself."""
        outputs = {}
        for key, path in self._given(_ONE_FOR_EACH_SCENE).items():
            kind, ending = _ONE_FOR_EACH_SCENE[key], f".{self.format or 'tif'}"
            if ending in MAP_ENDINGS and not can_hold(ending, kind):
                ending = ".tif"
            outputs[key] = map_output(path / f"{name}{ending}" if source.several else path, kind)
        return outputs

    def _given(self, kinds: dict[str, Kind]) -> dict[str, Path]:
        return {key: Path(getattr(self, key)) for key in kinds if getattr(self, key)}


@contextmanager
def job(
    source: Source, outputs: Outputs, settings: Json, *more_inputs: str | Path
) -> Iterator[Report]:
    """Check a job's outputs, and give a report that gathers the warnings of the ``with`` block."""
    report = Report(settings, command=outputs.command_line)
    with outputs.checked(source, *more_inputs), _gathering(report.warnings):
        yield report


class _Gatherer(logging.Handler):
    def __init__(self, messages: list[str]) -> None:
        super().__init__(logging.WARNING)
        self.messages = messages

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage() not in self.messages:
            self.messages.append(record.getMessage())


@contextmanager
def _gathering(messages: list[str]) -> Iterator[None]:
    logger = logging.getLogger("pyg_hsi")
    # Python shows a warning by its last resort only while a logger has no handler.
    shown = [] if logger.hasHandlers() or not logging.lastResort else [logging.lastResort]
    with ExitStack() as stack:
        for handler in _Gatherer(messages), *shown:
            logger.addHandler(handler)
            stack.callback(logger.removeHandler, handler)
        yield


def refuse(outputs: Outputs, job: str, *names: str) -> None:
    """Refuse the outputs that a job does not make."""
    for name in names:
        if getattr(outputs, name):
            raise InputError(f"{job} has no {name} output. Leave it out of Outputs.")
