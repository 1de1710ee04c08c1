from argparse import SUPPRESS, ArgumentParser, Namespace

from pyg_hsi import workflows
from pyg_hsi.cli import options

SUMMARY = "map scenes with a saved model"
EXAMPLE = "crops.model next_flight.hdr -o next.tif --confidence confidence.tif"


def add_arguments(parser: ArgumentParser) -> None:
    model = parser.add_argument_group("model")
    model.add_argument("model_file", metavar="MODEL_FILE", help="what --save wrote")
    model.add_argument("--network", metavar="NAME", help="my_package:MyModel, if it trained")
    model.add_argument("--seed", type=int, help=SUPPRESS)
    options.add_device(model)
    options.add_input(parser, labels=False)
    options.add_new_ground(parser)
    options.add_maps(parser, fits=False)


def run(args: Namespace) -> object:
    return options.call(workflows.predict, args)
