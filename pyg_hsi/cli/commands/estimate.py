from argparse import ArgumentParser, Namespace

from pyg_hsi import workflows
from pyg_hsi.cli import options

SUMMARY = "give areas and accuracies with intervals, from a map and its checked sample"
EXAMPLE = "map.tif --labels check.gpkg --report areas.html"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("input").add_argument
    add("scene", metavar="MAP", help="the map that the sample was drawn from")
    add("--labels", metavar="POINTS", required=True, help="the sample, with its classes filled in")
    add("--field", metavar="NAME", help="the column that holds the true classes (default: class)")
    group = parser.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="print the report as JSON")
    options.add_report(group, confusion=False)


def run(args: Namespace) -> object:
    from pyg_hsi.evaluation.files import to_json

    report = options.call(workflows.estimate, args)
    return to_json(report.to_dict()).rstrip() if args.json else report
