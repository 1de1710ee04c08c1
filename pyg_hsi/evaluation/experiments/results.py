"""A benchmark's runs, summed up as tables."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyg_hsi.evaluation.experiments.fingerprint import versions
from pyg_hsi.evaluation.experiments.runs import Run
from pyg_hsi.evaluation.experiments.variants import Variant
from pyg_hsi.evaluation.files import Json, make_folder, plain, to_json, write_text
from pyg_hsi.evaluation.holdout import NEAR, NEAR_SHARE, describe_splits, near_share
from pyg_hsi.evaluation.scores import ClassScores, ClusterScores
from pyg_hsi.evaluation.tables import Table, escape_latex, escape_markdown
from pyg_hsi.io.marks import Kind, mark
from pyg_hsi.io.outputs import Output, check_outputs

TABLE_FILES = "results.md", "results.csv", "results.tex", "results.json"

# Key, heading, factor and decimals.
_COSTS = (
    ("parameters", "Parameters", 1, 0),
    ("flops", "MFLOPs", 1e-6, 2),
    ("train_seconds", "Train s", 1, 2),
    ("predict_seconds", "Predict s", 1, 2),
    ("peak_memory_mb", "Memory MB", 1, 0),
    ("peak_gpu_memory_mb", "GPU MB", 1, 0),
)


@dataclass(frozen=True)
class Entry:
    """One row of :class:`Results`.

    Args:
        variant: The model and split, and in a sweep the swept setting.
        runs: One for each seed.

    Example:
        >>> from pyg_hsi import benchmark
        >>> codes = np.repeat([[1], [2]], 9, axis=1)
        >>> benchmark(np.eye(3)[codes], codes, ["svm"], "random:3", seeds=2)["svm"].values("oa")
        [1.0, 1.0]
    """

    variant: Variant
    runs: list[Run]

    def values(self, key: str) -> list[float]:
        """Each run's score or cost by its ``key``, such as ``"oa"`` or ``"train_seconds"``."""
        found = ((run.record["scores"] | run.record["costs"]).get(key) for run in self.runs)
        return [value for value in found if value is not None]

    def class_values(self, code: int) -> list[float]:
        """The accuracy of the class with that ``code``, in each run that tested it."""
        rows = (row for run in self.runs for row in run.record["scores"]["per_class"])
        return [row["producer_accuracy"] for row in rows if row["code"] == code and row["pixels"]]

    def mean(self, key: str) -> float:
        """The mean of :meth:`values` for ``key``."""
        return _summary(self.values(key))["mean"]

    def std(self, key: str) -> float:
        """The sample standard deviation of :meth:`values` for ``key``; NaN for one seed."""
        return _summary(self.values(key))["std"]

    @property
    def splits(self) -> list[Json]:
        """Each run's split, as in a report."""
        return [run.record["split"] for run in self.runs]


@dataclass(frozen=True)
class Results:
    """What :func:`benchmark` measured. Print it, or take a model's :class:`Entry` by name.

    Args:
        scene: The scenes' names.
        seeds: Those that each model ran with.
        entries: One for each model, or for each value of a sweep.

    Example:
        >>> from pyg_hsi import benchmark
        >>> codes = np.repeat([[1], [2]], 9, axis=1)
        >>> benchmark(np.eye(3)[codes], codes, ["svm"], "random:3", seeds=2).csv()[:17]
        'Model,Split,Seeds'
    """

    scene: str
    seeds: list[int]
    entries: list[Entry]

    def __getitem__(self, name: str) -> Entry:
        return {entry.variant.name: entry for entry in self.entries}[name]

    @property
    def scores(self) -> dict[str, str]:
        """The overall scores' keys, and their printed names."""
        return (ClusterScores if self.entries[0].variant.recipe.clusters else ClassScores).HEADLINE

    @property
    def sweeps(self) -> dict[str, list[str]]:
        """The values of each swept setting."""
        pairs = dict.fromkeys((one.variant.key, str(one.variant.value)) for one in self.entries)
        return {key: [value for k, value in pairs if k == key] for key, _ in pairs if key}

    def _classes(self) -> dict[int, str]:
        runs = (run for entry in self.entries for run in entry.runs)
        rows = (row for run in runs for row in run.record["scores"]["per_class"])
        return dict(sorted({row["code"]: row["name"] for row in rows if row["pixels"]}.items()))

    def _columns(self) -> list[tuple[str, str, float, int]]:
        on_gpu = any(entry.values("peak_gpu_memory_mb") for entry in self.entries)
        scores = [(key, f"{name} %", 100, 2) for key, name in self.scores.items()]
        return [*scores, *(_COSTS if on_gpu else _COSTS[:-1])]

    def captions(self) -> list[str]:
        """What was measured, and on which splits."""
        seeds = ", ".join(map(str, self.seeds))
        over = "mean ± standard deviation over seeds" if len(self.seeds) > 1 else "seed"
        splits = dict.fromkeys(describe_splits(entry.splits) for entry in self.entries)
        return [f"{self.scene}: {over} {seeds}.", *splits]

    def tables(self) -> list[Table]:
        """Accuracy by class, then each model's overall scores and costs."""
        by_class = [
            [name, *(_cell(entry.class_values(code), 100, 2) for entry in self.entries)]
            for code, name in self._classes().items()
        ]
        columns = self._columns()
        overall = [
            [
                entry.variant.name,
                *(_cell(entry.values(key), by, places) for key, _, by, places in columns),
            ]
            for entry in self.entries
        ]
        return [
            Table(["Class", *(entry.variant.name for entry in self.entries)], by_class),
            Table(["Model", *(heading for _, heading, *_ in columns)], overall),
        ]

    def __str__(self) -> str:
        # A sweep has too many columns for a terminal to show its classes.
        tables = self.tables()[bool(self.sweeps) :]
        return "\n\n".join([*map(str, tables), "\n".join(self.captions())])

    __repr__ = __str__

    def markdown(self) -> str:
        """The captions and tables in Markdown."""
        return self._document(escape_markdown, Table.markdown)

    def latex(self) -> str:
        """The captions and tables in LaTeX that needs no package."""
        return self._document(escape_latex, Table.latex)

    def _document(self, escape: Callable[[str], str], form: Callable[[Table], str]) -> str:
        captions = [f"{escape(caption)}\n" for caption in self.captions()]
        return "\n".join([*captions, *map(form, reversed(self.tables()))])

    def csv(self) -> str:
        """A row for each model, with every mean and spread as a number in its own column."""
        columns, classes = self._columns(), self._classes()
        names = [*(column[1] for column in columns), *(f"{name} %" for name in classes.values())]
        header = ["Model", "Split", "Seeds", f"Test within {NEAR} of training %"]
        header += [f"{name} {part}" for name in names for part in ("mean", "std")]
        rows = []
        for entry in self.entries:
            series = [np.multiply(entry.values(key), factor) for key, _, factor, _ in columns]
            series += [np.multiply(entry.class_values(code), 100) for code in classes]
            share = near_share(entry.splits)
            numbers = [math.nan if share is None else 100 * share]
            numbers += [number for values in series for number in _summary(values).values()]
            facts = [entry.variant.name, entry.splits[0]["name"], len(entry.runs)]
            rows.append(facts + plain(np.round(numbers, 4)))
        return Table(header, rows).csv()

    def to_dict(self) -> Json:
        """Every summary and every run, with scores as fractions."""
        models = [self._describe(entry) for entry in self.entries]
        return plain(
            {"scene": self.scene, "seeds": self.seeds, "versions": versions(), "models": models}
        )

    def _describe(self, entry: Entry) -> Json:
        return {
            "name": entry.variant.name,
            "split": entry.splits[0]["name"],
            NEAR_SHARE: near_share(entry.splits),
            **{key: _summary(entry.values(key)) for key, *_ in self._columns()},
            "per_class": [
                {"code": code, "name": name} | _summary(entry.class_values(code))
                for code, name in self._classes().items()
            ],
            "runs": [run.record for run in entry.runs],
        }

    def write(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write ``results.md``, ``.csv``, ``.tex`` and ``.json``.

        Args:
            folder: Made if need be.
            overwrite: Replace files even if they are not an earlier benchmark's.
        """
        files = [make_folder(Path(folder)) / name for name in TABLE_FILES]
        check_outputs([Output(file, Kind.BENCHMARK) for file in files], overwrite=overwrite)
        note = mark(Kind.BENCHMARK)
        write_text(files[0], f"{self.markdown()}\n<!-- {note} -->\n")
        write_text(files[1], self.csv())
        write_text(files[2], f"{self.latex()}% {note}\n")
        write_text(files[3], to_json(self.to_dict() | {"note": note}))


def _summary(values: Sequence[float] | np.ndarray) -> dict[str, float]:
    mean = float(np.mean(values)) if len(values) else math.nan
    return {"mean": mean, "std": float(np.std(values, ddof=1)) if len(values) > 1 else math.nan}


def _cell(values: list[float], factor: float, decimals: int) -> str:
    if not values:
        return "-"
    mean, std = (f"{factor * number:,.{decimals}f}" for number in _summary(values).values())
    is_count = all(isinstance(value, int) for value in values) and len(set(values)) == 1
    return mean if is_count or len(values) == 1 else f"{mean} ± {std}"
