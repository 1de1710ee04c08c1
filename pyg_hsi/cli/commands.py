"""Hand each command's arguments to its workflow. Each function returns what to print."""

import dataclasses
from argparse import Namespace
from typing import TYPE_CHECKING, Any, TypeVar

from pyg_hsi import workflows
from pyg_hsi.cli.facts import format_facts
from pyg_hsi.evaluation.experiments.settings import split_list, split_pairs
from pyg_hsi.evaluation.files import to_json
from pyg_hsi.evaluation.report import Report
from pyg_hsi.workflows.outputs import Outputs
from pyg_hsi.workflows.source import Source

if TYPE_CHECKING:
    from pyg_hsi.evaluation.experiments.results import Results

Arguments = TypeVar("Arguments", Source, Outputs)


def info(args: Namespace) -> str:
    source = _fill(Source, args)
    facts = workflows.describe(source, args.plot, overwrite=args.overwrite)
    if args.json:
        return to_json({"scenes": facts} if source.several else facts[0]).rstrip()
    return "\n\n".join(map(format_facts, facts))


def classify(args: Namespace) -> Report:
    options = _training(args) | _take(args, "split", "buffer", "seed")
    return workflows.classify(_fill(Source, args), _fill(Outputs, args), args.model, **options)


def cluster(args: Namespace) -> Report:
    options = _training(args) | _take(args, "n_clusters", "model", "seed")
    return workflows.cluster(_fill(Source, args), _fill(Outputs, args), **options)


def predict(args: Namespace) -> Report:
    options = _take(args, "network", "device", "check_units")
    return workflows.predict(args.model_file, _fill(Source, args), _fill(Outputs, args), **options)


def evaluate(args: Namespace) -> Report | str:
    report = workflows.score(_fill(Source, args), _fill(Outputs, args), clusters=args.clusters)
    return to_json(report.to_dict()).rstrip() if args.json else report


def benchmark(args: Namespace) -> "Results":
    options = _training(args) | _take(args, "split", "buffer", "n_clusters", "tsne", "overwrite")
    options["seeds"] = list(range(args.seed, args.seed + args.seeds))
    options["sweep"] = {key: split_list(text) for key, text in split_pairs(args.sweep).items()}
    return workflows.compare(_fill(Source, args), split_list(args.models), args.folder, **options)


def _training(args: Namespace) -> dict[str, Any]:
    return {"settings": split_pairs(args.settings), "device": args.device}


def _take(args: Namespace, *keys: str) -> dict[str, Any]:
    return {key: getattr(args, key) for key in keys}


def _fill(cls: type[Arguments], args: Namespace) -> Arguments:
    """A dataclass, from those of the command's arguments that are named as its fields."""
    return cls(**_take(args, *(one.name for one in dataclasses.fields(cls) if one.name in args)))
