from argparse import ArgumentParser, Namespace

from pyg_hsi import workflows
from pyg_hsi.cli import options

SUMMARY = "draw random points from each class of a map, to be checked"
EXAMPLE = "map.tif -n 300 -o check.gpkg"


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("sample")
    add = group.add_argument
    add("class_map", metavar="MAP", help="the finished map")
    add("-n", metavar="COUNT", dest="count", type=int, required=True, help="how many points")
    add("--minimum", metavar="N", type=int, help="the fewest in a class (default: up to 50)")
    options.add_seed(group)
    formats = ".gpkg, .geojson or .csv, with an empty class column"
    add("-o", "--output", metavar="POINTS", dest="points", required=True, help=formats)


def run(args: Namespace) -> object:
    return options.call(workflows.sample, args)
