from argparse import ArgumentParser, Namespace

from pyg_hsi import workflows
from pyg_hsi.cli import options

SUMMARY = "score a map against labels"
EXAMPLE = "map.tif --labels test.gpkg --field crop"


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("input")
    group.add_argument("scene", metavar="MAP", help="a map, or a folder of maps")
    options.add_labels(group, required=True)
    group.add_argument("--classes", metavar="FILE", help="a table of code, name and colour")
    group.add_argument("--clusters", action="store_true", help="match codes to classes first")
    group = parser.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="print the report as JSON")
    options.add_report(group)


def run(args: Namespace) -> object:
    from pyg_hsi.evaluation.files import to_json

    report = options.call(workflows.score, args)
    return to_json(report.to_dict()).rstrip() if args.json else report
