from argparse import ArgumentParser, Namespace

from pyg_hsi import workflows
from pyg_hsi.cli import options
from pyg_hsi.estimators.registry import CLUSTERERS

SUMMARY = "map a scene into K clusters; labels only score the result"
EXAMPLE = "indian_pines -k 16 -o clusters.tif --plot clusters.png"


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser)
    model = parser.add_argument_group("model")
    model.add_argument(
        "-k", metavar="K", dest="n_clusters", type=int, required=True, help="how many"
    )
    model.add_argument(
        "--context",
        choices=["auto", "fields", "local", "none"],
        help="how much a pixel's surroundings count, for diffusion (default: auto)",
    )
    options.add_model(model, CLUSTERERS)
    options.add_maps(parser, fits=True)


def run(args: Namespace) -> object:
    if args.context:
        args.settings = [*args.settings, f"context={args.context}"]
    return options.call(workflows.cluster, args)
