from argparse import ArgumentParser, Namespace

from pyg_hsi import workflows
from pyg_hsi.cli import options

SUMMARY = "choose the pixels that are most worth labelling next"
EXAMPLE = "flight.hdr --labels first.gpkg -n 12 -o second.gpkg"


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser)
    group = parser.add_argument_group("suggestions")
    add = group.add_argument
    add("-n", metavar="COUNT", dest="count", type=int, required=True, help="how many pixels")
    options.add_seed(group)
    options.add_device(group)
    formats = ".gpkg, .geojson or .csv, with an empty class column"
    add("-o", "--output", metavar="POINTS", dest="points", required=True, help=formats)


def run(args: Namespace) -> object:
    return options.call(workflows.suggest, args)
