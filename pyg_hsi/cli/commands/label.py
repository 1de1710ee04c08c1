from argparse import ArgumentParser, Namespace

import pyg_hsi
from pyg_hsi.cli import options
from pyg_hsi.estimators.registry import CLASSIFIERS

SUMMARY = "paint labels in napari, and see the map after each stroke"
EXAMPLE = "indian_pines -o labels.tif"


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser)
    options.add_model(parser.add_argument_group("model"), CLASSIFIERS)
    parser.add_argument_group("output").add_argument(
        "-o",
        "--output",
        metavar="LABELS",
        required=True,
        help=".tif, .hdr, .npy or .png; earlier labels there are continued",
    )


def run(args: Namespace) -> object:
    counts = options.call(pyg_hsi.viewer.label, args).counts()
    if not counts.any():
        return "No pixel is labelled."
    return f"{args.output} has {counts.sum():,} labelled pixels of {sum(counts > 0)} classes."
