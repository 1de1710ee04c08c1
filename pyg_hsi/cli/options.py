"""The arguments that several commands share."""

from argparse import ArgumentParser, Namespace
from argparse import _ArgumentGroup as Group
from collections.abc import Callable

from pyg_hsi import workflows
from pyg_hsi.estimators.registry import DEFAULT_MODEL
from pyg_hsi.evaluation.experiments.settings import split_pairs
from pyg_hsi.signatures import parameters_of


def call[T](function: Callable[..., T], args: Namespace, **given: object) -> T:
    """Call a workflow or a dataclass with the arguments that are named as its parameters."""
    names = parameters_of(function)
    values = {name: value for name, value in vars(args).items() if name in names}
    for name, cls in ("source", workflows.Source), ("outputs", workflows.Outputs):
        if name in names:
            values[name] = call(cls, args)
    if isinstance(labels := values.get("labels"), list) and len(labels) == 1:
        values["labels"] = labels[0]
    if "settings" in values:
        values["settings"] = split_pairs(args.settings)
    return function(**values | given)


def add_input(parser: ArgumentParser, labels: bool = True) -> None:
    group = parser.add_argument_group("input")
    add = group.add_argument
    add("scene", metavar="SCENE", help="a cube, a public scene, or a folder or CSV list of scenes")
    if labels:
        add_labels(group)
    add("--classes", metavar="FILE", help="a table of code, name and colour, for the legend")
    add("--mask", metavar="FILE", help="a raster that is 0 at the pixels to leave out")
    add(
        "--background",
        choices=["auto", "keep", "drop"],
        default="auto",
        help="a plain tray or belt; auto drops it where whole images are labelled",
    )
    add("--drop-bands", metavar="LIST", help="as in 1-3,104-108 or 1350-1450nm")
    add("--key", metavar="NAME", help="the cube's name in a MATLAB, HDF5, Zarr or .npz file")
    add("--band-axis", metavar="N", type=int, help="in an array file: 0 if first, 2 if last")
    add("--nodata", metavar="VALUE", type=float, help="the stored value for missing data")
    add("--scale", metavar="FACTOR", type=float, help="from stored values to physical ones")
    add("--white", metavar="FILE", help="a lab camera's white reference (WHITEREF_x beside x)")
    add("--dark", metavar="FILE", help="its dark reference (DARKREF_x beside x)")
    add("--no-references", dest="references", action="store_false", help="keep the raw counts")


def add_labels(group: Group, required: bool = False) -> None:
    add = group.add_argument
    kinds = "a raster, polygons, points, or a folder of them; repeatable"
    add("--labels", metavar="FILE", action="append", required=required, help=kinds)
    add("--field", metavar="NAME", help="the attribute, or array, that holds the classes")
    add("--zero-is-class", action="store_true", help="0 is a class, not 'unlabelled'")
    add("--ignore", metavar="CODE", action="append", help="a code or name that is 'unlabelled'")


def add_testing(group: Group) -> None:
    add = group.add_argument
    add(
        "--split", help="what trains: random:5%%, random:30, blocks:30%%, regions:50%%, scenes:50%%"
    )
    add("--test-labels", metavar="FILE", help="a fixed test set, in place of a split")
    add("--test-field", metavar="NAME", help="their --field, if it is another")
    add("--buffer", metavar="N", type=int, default=3, help="untested pixels round blocks (3)")


def add_model(group: Group, registry: dict[str, str]) -> None:
    names = f"{', '.join(registry)} or my_package:MyModel (default: %(default)s)"
    group.add_argument("--model", metavar="NAME", default=DEFAULT_MODEL, help=names)
    add_settings(group)


def add_settings(group: Group) -> None:
    group.add_argument(
        "--set",
        metavar="KEY=VALUE",
        dest="settings",
        action="append",
        default=[],
        help="any argument of the model; repeatable",
    )
    add_seed(group)
    add_device(group)


def add_seed(group: Group) -> None:
    group.add_argument(
        "--seed", metavar="N", type=int, default=0, help="for all random choices (0)"
    )


def add_device(group: Group) -> None:
    group.add_argument("--device", help="such as cpu or cuda:1 (default: CUDA if there is one)")


def add_new_ground(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("other dates and unseen classes").add_argument
    add(
        "--adapt",
        choices=["auto", "on", "off"],
        default="auto",
        help="correct a scene's gain and offset towards the training scenes'; auto, on evidence",
    )
    add(
        "--no-check-units",
        dest="check_units",
        action="store_false",
        help="map a scene even if it is unlike the training scenes",
    )
    add("--novelty", metavar="FILE", help="a map that is higher where a pixel is like no class")
    add(
        "--unknown",
        metavar="SHARE",
        nargs="?",
        type=share,
        const=0.05,
        help="map novel pixels as 'unknown', at the cost of this share of the known ones (5%%)",
    )


def share(text: str) -> float:
    """``5%`` or ``0.05`` as a fraction."""
    number = float(text.replace(",", ".").removesuffix("%"))
    return number / 100 if text.endswith("%") else number


def add_maps(parser: ArgumentParser, fits: bool) -> None:
    """A command that ``fits`` a model has more to write."""
    add = parser.add_argument_group("the map").add_argument
    add(
        "--objects",
        metavar="SOURCE",
        help="one class for each object of a raster of ids, a vector file or a folder of them; "
        "or for each of the 'regions' of valid pixels, or of the 'scenes'",
    )
    add("--object-field", metavar="NAME", help="the attribute that names the objects")
    add("--min-area", metavar="N", help="merge smaller regions: pixels, or as in 0.5ha or 200m2")
    group = parser.add_argument_group("output")
    add = group.add_argument
    formats = ".tif, .hdr, .npy, .png, or .gpkg for polygons; for several scenes, a folder"
    add("-o", "--output", metavar="MAP", dest="map", help=formats)
    add("--format", choices=["tif", "hdr", "npy", "png", "gpkg"], help="in a folder (tif)")
    add("--table", metavar="FILE", help="CSV: the class of each object, or else of each scene")
    add("--confidence", metavar="FILE", help="a map of the chosen class's probability")
    add("--plot", metavar="FILE", help="a picture of false colour, labels, map and legend")
    add_report(group, confusion=fits)
    if fits:
        add("--save", metavar="FILE", help="the model, for predict")
        add("--tsne", metavar="FILE", help="a t-SNE picture of the model's features")
        add("--history", metavar="FILE", help="a picture of a network's training, by epoch")


def add_report(group: Group, confusion: bool = True) -> None:
    group.add_argument("--report", metavar="FILE", help="a page (.html) or JSON (.json)")
    if confusion:
        group.add_argument("--confusion", metavar="FILE", help="a picture of the confusion matrix")
