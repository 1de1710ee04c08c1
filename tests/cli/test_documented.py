"""The manual's commands take hours to run, so only their arguments are checked."""

import re
import shlex
from pathlib import Path

import pytest

from pyg_hsi.cli.parser import build_parser
from pyg_hsi.data.splits import SplitSpec
from pyg_hsi.evaluation.experiments.recipes import Recipe
from pyg_hsi.evaluation.experiments.settings import split_list, split_pairs
from pyg_hsi.evaluation.experiments.variants import plan_variants

ROOT = Path(__file__).parents[2]
TEXT = "\n".join(page.read_text("utf-8") for page in sorted(ROOT.glob("docs/*.md")))
COMMANDS = sorted(set(re.findall(r"^pyg-hsi (\w.*)", TEXT.replace("\\\n", ""), re.MULTILINE)))


@pytest.mark.parametrize("line", COMMANDS)
def test_a_documented_command_names_real_models_and_settings(line):
    args = build_parser().parse_args(shlex.split(line, comments=True))
    if args.command in ("classify", "cluster") and ":" not in args.model:
        recipe = Recipe.of(args.model, args.command == "cluster")
        assert recipe.changed(split_pairs(args.settings)).clusters == (args.command == "cluster")
    if args.command == "benchmark" and ":" not in args.models:
        sweep = {key: split_list(text) for key, text in split_pairs(args.sweep).items()}
        models, settings = split_list(args.models), split_pairs(args.settings)
        fixed = bool(args.test_labels)
        variants = plan_variants(models, args.split, fixed, settings, sweep, args.n_clusters, 16)
        assert all(SplitSpec.parse(one.split) for one in variants if one.split)


def test_every_option_is_in_the_manual():
    source = "".join(path.read_text() for path in ROOT.glob("pyg_hsi/cli/**/*.py"))
    assert set(re.findall(r'"(--[\w-]+)"', source)) - set(re.findall(r"--[\w-]+", TEXT)) == set()
