from argparse import ArgumentParser, Namespace

from pyg_hsi import workflows
from pyg_hsi.cli import options
from pyg_hsi.estimators.registry import CLASSIFIERS

SUMMARY = "train on labelled pixels and map the scene"
EXAMPLE = "indian_pines --split random:5% -o map.tif --plot map.png"


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser)
    testing = parser.add_argument_group("testing (without it every label trains)")
    options.add_testing(testing)
    add = testing.add_argument
    add("--folds", metavar="K", type=int, help="cross-validate; the map still uses every label")
    add("--fold-by", choices=["scenes", "objects", "regions"], help="what a fold keeps whole")
    options.add_model(parser.add_argument_group("model"), CLASSIFIERS)
    options.add_new_ground(parser)
    options.add_maps(parser, fits=True)


def run(args: Namespace) -> object:
    return options.call(workflows.classify, args)
