"""The commands and their arguments."""

import argparse
from typing import Any, NoReturn

from pyg_hsi.errors import InputError
from pyg_hsi.estimators.registry import CLASSIFIERS, CLUSTERERS, DEFAULT_MODEL

_Option = tuple[tuple[str, ...], dict[str, Any]]


def _option(*flags: str, help: str, **how: Any) -> _Option:
    return flags, {"help": help, **how}


def _changed(option: _Option, **how: Any) -> _Option:
    return option[0], option[1] | how


def _model(registry: dict[str, str]) -> _Option:
    names = f"{', '.join(registry)} or my_package:MyModel (default: %(default)s)"
    return _option("--model", metavar="NAME", default=DEFAULT_MODEL, help=names)


_SCENE = _option(
    "scene",
    metavar="SCENE",
    help="a cube, a public scene such as indian_pines, or a folder or CSV list of scenes",
)
_LABELS = _option("--labels", metavar="FILE", help="a raster or vector file, or a folder of them")
_LABEL_FORM = [
    _option("--field", metavar="NAME", help="the attribute, or array, that holds the classes"),
    _option("--zero-is-class", action="store_true", help="0 is a class, not 'unlabelled'"),
]
_READING = [
    _option("--mask", metavar="FILE", help="a raster that is 0 at the pixels to leave out"),
    _option("--drop-bands", metavar="LIST", help="as in 1-3,104-108 or 1350-1450nm"),
    _option("--key", metavar="NAME", help="the cube's name in a MATLAB, HDF5 or .npz file"),
    _option("--band-axis", metavar="N", type=int, help="0 if an array file has its bands first"),
    _option("--nodata", metavar="VALUE", type=float, help="the stored value for missing data"),
    _option("--scale", metavar="FACTOR", type=float, help="from stored values to physical ones"),
]
_INPUT = [_SCENE, _LABELS, *_LABEL_FORM, *_READING]
_TESTING = [
    _option(
        "--split",
        metavar="SPEC",
        help="what trains: random:5%%, random:30, blocks:30%%, regions:50%% or scenes:50%%",
    ),
    _option("--test-labels", metavar="FILE", help="a fixed test set, in place of a split"),
    _option(
        "--buffer",
        metavar="N",
        type=int,
        default=3,
        help="blocks: pixels within N of a training pixel are not tested (default: 3)",
    ),
]
_SET = _option(
    "--set",
    metavar="KEY=VALUE",
    dest="settings",
    action="append",
    default=[],
    help="any argument of the model; repeatable",
)
_SEED = _option("--seed", metavar="N", type=int, default=0, help="for split and model (default: 0)")
_DEVICE = _option("--device", help="such as cpu or cuda:1 (default: CUDA if there is one)")
_REPORT = _option("--report", metavar="FILE", help="JSON: settings, versions, scores, seconds")
_CONFUSION = _option("--confusion", metavar="FILE", help="a picture of the confusion matrix")
_OUTPUT = _option(
    "-o",
    "--output",
    metavar="MAP",
    dest="map",
    help=".tif, .hdr, .npy or .png; for several scenes, a folder",
)
_MAPS = [
    _option("--format", choices=["tif", "hdr", "npy", "png"], help="in a folder (default: tif)"),
    _option("--confidence", metavar="FILE", help="a map of the chosen class's probability"),
    _option("--plot", metavar="FILE", help="a picture of false colour, labels, map and legend"),
    _REPORT,
]
_FITTED = [
    _option("--save", metavar="FILE", help="the model, for predict"),
    _CONFUSION,
    _option("--tsne", metavar="FILE", help="a t-SNE picture of the model's features"),
]
_CLUSTERS = _option("-k", metavar="K", dest="n_clusters", type=int, help="the number of clusters")

# For each command its summary, an example, and its arguments by heading.
_COMMANDS: dict[str, tuple[str, str, dict[str, list[_Option]]]] = {
    "info": (
        "show what was understood of a scene and its labels",
        "indian_pines --plot scene.png",
        {
            "input": _INPUT,
            "output": [
                _option("--json", action="store_true", help="print JSON"),
                _option("--plot", metavar="FILE", help="labels over the scene; mean spectra"),
            ],
        },
    ),
    "classify": (
        "train on labelled pixels and map the scene",
        "indian_pines --split random:5% -o map.tif --plot map.png",
        {
            "input": _INPUT,
            "testing (without it every label trains)": _TESTING,
            "model": [_model(CLASSIFIERS), _SET, _SEED, _DEVICE],
            "output (needs -o or --save)": [_OUTPUT, *_MAPS, *_FITTED],
        },
    ),
    "cluster": (
        "map a scene into K clusters; labels only score the result",
        "indian_pines -k 16 -o clusters.tif --plot clusters.png",
        {
            "input": _INPUT,
            "model": [_changed(_CLUSTERS, required=True), _model(CLUSTERERS), _SET, _SEED, _DEVICE],
            "output (needs -o or --save)": [_OUTPUT, *_MAPS, *_FITTED],
        },
    ),
    "predict": (
        "map scenes with a saved model",
        "crops.model next_flight.hdr -o next.tif --confidence confidence.tif",
        {
            "model": [
                _option("model_file", metavar="MODEL_FILE", help="what --save wrote"),
                _option("--network", metavar="NAME", help="my_package:MyModel, if it trained"),
                _option(
                    "--no-check-units",
                    dest="check_units",
                    action="store_false",
                    help="map a scene even if its values are far from the training scene's",
                ),
                _option("--seed", metavar="N", type=int, help=argparse.SUPPRESS),
                _DEVICE,
            ],
            "input": [_SCENE, *_READING],
            "output": [_changed(_OUTPUT, required=True), *_MAPS],
        },
    ),
    "evaluate": (
        "score a map against labels",
        "map.tif --labels test.gpkg --field crop",
        {
            "input": [
                _option("scene", metavar="MAP", help="a map, or a folder of maps"),
                _changed(_LABELS, required=True),
                *_LABEL_FORM,
                _option("--clusters", action="store_true", help="match codes to classes first"),
            ],
            "output": [
                _option("--json", action="store_true", help="print the report as JSON"),
                *(_REPORT, _CONFUSION),
            ],
        },
    ),
    "benchmark": (
        "compare models on the same splits over several seeds",
        "indian_pines --models svm,diffusion --split random:5% --seeds 10 -o results",
        {
            "input": _INPUT,
            "testing (clusterers need none)": _TESTING,
            "models": [
                _option(
                    "--models",
                    metavar="A,B",
                    required=True,
                    help="names as for --model, each with any settings: svm,dapgnet+use_gate=false",
                ),
                _option("--seeds", metavar="N", type=int, default=5, help="how many (default: 5)"),
                _changed(_SEED, help="the first seed (default: 0)"),
                _option(
                    "--sweep",
                    metavar="KEY=A,B",
                    action="append",
                    default=[],
                    help="try each value of a setting, or of split; repeatable, one key at a time",
                ),
                _changed(_CLUSTERS, help="for clusterers (default: the number of classes)"),
                *(_SET, _DEVICE),
            ],
            "output": [
                _option(
                    "-o",
                    "--output",
                    metavar="FOLDER",
                    dest="folder",
                    required=True,
                    help="gets tables, figures and records; the same command resumes from it",
                ),
                _option("--tsne", action="store_true", help="also draw each model's t-SNE"),
            ],
        },
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help.")


class UsageError(InputError):
    """The command line itself is wrong."""


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"pyg-hsi {version('pyg-hsi')}")
        parser.exit()


def _text(value: str) -> str:
    if not value.strip():  # as from a shell variable that is not set
        raise argparse.ArgumentTypeError("is empty")
    return value


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser("pyg-hsi", description="Classify and cluster hyperspectral images.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    for name, (summary, example, groups) in _COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"example:\n  pyg-hsi {name} {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.add_argument("-q", "--quiet", action="store_true", help="no progress bars or notes")
        command.add_argument(
            "--overwrite",
            action="store_true",
            help="replace files that are not earlier outputs of the same kind; never an input",
        )
        for heading, options in groups.items():
            group = command.add_argument_group(heading)
            for flags, how in options:
                group.add_argument(*flags, **({"type": _text} | how if "metavar" in how else how))
    return parser
