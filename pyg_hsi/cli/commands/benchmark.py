from argparse import ArgumentParser, Namespace

from pyg_hsi import workflows
from pyg_hsi.cli import options
from pyg_hsi.evaluation.experiments.settings import split_list, split_pairs

SUMMARY = "compare models on the same splits over several seeds"
EXAMPLE = "indian_pines --models svm,diffusion --split random:5% --seeds 10 -o results"


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser)
    options.add_testing(parser.add_argument_group("testing (clusterers need none)"))
    models = parser.add_argument_group("models")
    add = models.add_argument
    add("--models", metavar="A,B", required=True, help="as in svm,dapgnet+use_gate=false")
    add("--seeds", metavar="N", type=int, default=5, help="how many, from --seed on (5)")
    add("--sweep", metavar="KEY=A,B", action="append", default=[], help="of a setting or of split")
    add("-k", metavar="K", dest="n_clusters", type=int, help="clusters (default: one a class)")
    options.add_settings(models)
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", dest="folder", required=True, help="the same command resumes from it")
    add("--tsne", action="store_true", help="also draw each model's t-SNE")


def run(args: Namespace) -> object:
    as_given = "split", "buffer", "n_clusters", "device", "tsne", "overwrite"
    return workflows.compare(
        options.call(workflows.Source, args),
        split_list(args.models),
        args.folder,
        settings=split_pairs(args.settings),
        seeds=list(range(args.seed, args.seed + args.seeds)),
        sweep={key: split_list(text) for key, text in split_pairs(args.sweep).items()},
        **{key: getattr(args, key) for key in as_given},
    )
