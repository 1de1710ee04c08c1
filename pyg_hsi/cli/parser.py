"""Gather the commands into one parser."""

import argparse
from importlib import import_module
from importlib.metadata import version
from typing import NoReturn

from pyg_hsi.errors import InputError

COMMANDS = [  # modules of pyg_hsi.cli.commands
    "info",
    "classify",
    "cluster",
    "label",
    "predict",
    "evaluate",
    "suggest",
    "sample",
    "estimate",
    "benchmark",
]


class UsageError(InputError):
    """The command line itself is wrong."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help.")


def _text(value: str) -> str:
    if not value.strip():  # as from a shell variable that is not set
        raise argparse.ArgumentTypeError("is empty")
    return value


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser("pyg-hsi", description="Classify and cluster hyperspectral images.")
    parser.add_argument("--version", action="version", version=f"pyg-hsi {version('pyg-hsi')}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"pyg_hsi.cli.commands.{name}")
        command = commands.add_parser(
            name,
            help=module.SUMMARY,
            description=f"{module.SUMMARY[0].upper()}{module.SUMMARY[1:]}.",
            epilog=f"example:\n  pyg-hsi {name} {module.EXAMPLE}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.register("type", None, _text)
        command.set_defaults(run=module.run)
        command.add_argument("-q", "--quiet", action="store_true", help="no progress bars or notes")
        command.add_argument("--overwrite", action="store_true", help="replace any file but inputs")
        module.add_arguments(command)
    return parser
