"""The ``pyg-hsi`` program: results on standard output, and everything else on standard error."""

import atexit
import gc
import os
import shlex
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress

from pyg_hsi.cli.console import notes, say, stop_on_signals
from pyg_hsi.cli.parser import UsageError, build_parser
from pyg_hsi.errors import InputError

_RESULTS = "map", "table", "save", "folds", "novelty", "report"


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    if argv is None:
        # Importing torch makes many objects that are never garbage: search them less often.
        gc.set_threshold(2000, 10, 1000)
        atexit.register(_skip_last_collection)
    try:
        parser = build_parser()
        args = parser.parse_args(argv)
        if args.command is None:
            parser.print_help(sys.stderr)
            return 2
        if "table" in args and not any(map(vars(args).get, _RESULTS)):
            kept = "-o/--output MAP" + ", --save FILE" * ("save" in args)
            raise UsageError(f"Nothing would be kept. Give {kept} or --table FILE.")
        args.command_line = shlex.join(["pyg-hsi", *(sys.argv[1:] if argv is None else argv)])
        return _run(args)
    except InputError as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt as stop:
        number = stop.args[0] if stop.args else signal.SIGINT
        return _fail("Interrupted. Unfinished outputs were not written.", 128 + number)
    except BrokenPipeError:  # as in `pyg-hsi info ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        return _fail(f"{error}. Check the paths, their permissions and the free space.")
    except (MemoryError, RuntimeError) as error:
        from pyg_hsi.estimators.training.memory import out_of_memory_advice

        if advice := out_of_memory_advice(error):
            return _fail(advice)
        if "WORLD_SIZE" not in os.environ or "by peer" not in str(error):
            raise
        return _fail("Another rank has stopped; see its message.")


def _skip_last_collection() -> None:
    """Save half a second at exit, unless Triton is loaded, which would report leaks."""
    if "triton" not in sys.modules:
        gc.freeze()


def _run(args: Namespace) -> int:
    from pyg_hsi.estimators.training.parallel import ranks, share_work
    from pyg_hsi.progress import show_progress

    if any(":" in (vars(args).get(key) or "") for key in ("model", "models", "network")):
        sys.path.append("")  # my_package:MyModel may lie in the current folder
    with stop_on_signals(), share_work():
        speaks = ranks()[0] == 0
        with notes(speaks, args.quiet), show_progress(speaks and not args.quiet):
            result = args.run(args)
    if speaks:
        with suppress(AttributeError):  # a terminal may lack a class name's letters
            sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
        print(result, flush=True)
    if speaks and (failures := getattr(result, "failures", None)):
        return _fail(f"{len(failures)} of {len(failures) + len(result.scenes)} scenes failed.")
    return 0


def _fail(message: str, status: int = 1) -> int:
    rank = f" (rank {os.environ['RANK']})" if "RANK" in os.environ else ""
    say(f"pyg-hsi{rank}: {message}")
    return status
