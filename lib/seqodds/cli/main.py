"""Choose the command, run it, and turn foreseeable failures into one line."""

import argparse
import gc
import importlib
import io
import logging
import os
import pkgutil
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from seqodds import __version__
from seqodds.cli import commands
from seqodds.cli.arguments import bounded, input_path
from seqodds.cli.galaxy import WRAPPERS_VARIABLE, Form, JobHandler
from seqodds.errors import SeqOddsError, UsageError, as_flag, options_spelled
from seqodds.outputs import protect_input, together

log = logging.getLogger("seqodds")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if WRAPPERS_VARIABLE not in os.environ:
            raise UsageError(f"{message} (see '{self.prog} --help')")
        # A wrapper gives every argument, unless it was handed the empty collection of a step that failed.
        if message.startswith("the following arguments are required"):
            message = "this job was given no dataset; open the first red item in the history, which says what to mend"
        raise UsageError(message.removeprefix("argument "))


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="seqodds", description="Honest odds on base calls and alignments.")
    parser.add_argument("--version", action="version", version=f"seqodds {__version__}")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        command = choices.add_parser(
            found.name, help=(module.__doc__ or "").replace("%", "%%"), description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.add_argument(
            "--threads", type=bounded(int, 1, 1024), metavar="N", help="threads to use (default: the usable cores)"
        )
        command.add_argument("--quiet", action="store_true", help="print only warnings and errors")
        command.set_defaults(run=module.run, parser=command)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. The status is 0, 1 for bad data, 2 for bad usage, or 128 plus a signal's number."""
    arguments = sys.argv[1:] if arguments is None else arguments
    form = _form(arguments)
    handler = JobHandler(form) if form else _terminal_handler()
    log.addHandler(handler)
    try:
        args = build_parser().parse_args(arguments)
        log.setLevel(logging.WARNING if args.quiet else logging.INFO)
        with together(), options_spelled(form.spelling if form else as_flag):
            for path in _input_paths(args):
                protect_input(path)
            args.run(args)
            if sys.stdout:
                sys.stdout.flush()
    except SeqOddsError as error:
        return _fail(str(error), error.exit_status)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except OSError as error:
        cause = error.strerror or str(error)
        return _fail(f"{error.filename}: {cause}" if error.filename else f"{cause}; no file was changed", 1)
    except MemoryError:
        return _fail("out of memory", 1)
    except (KeyboardInterrupt, SystemError) as error:
        # numba wraps an interrupt that arrives while a kernel is returning an array.
        interrupt: BaseException | None = error
        while isinstance(interrupt, SystemError):
            interrupt = interrupt.__cause__
        if not isinstance(interrupt, KeyboardInterrupt):
            raise
        return _fail("interrupted", 128 + next(iter(interrupt.args), signal.SIGINT))
    finally:
        log.removeHandler(handler)
    return 0


def _form(arguments: Sequence[str]) -> Form | None:
    folder = os.environ.get(WRAPPERS_VARIABLE)
    return Form(Path(folder), arguments[0]) if folder and arguments else None


def _terminal_handler() -> logging.Handler:
    handler = logging.StreamHandler(sys.stderr)
    erase_bar = "\r\x1b[K" if sys.stderr and sys.stderr.isatty() else ""
    handler.setFormatter(logging.Formatter(f"{erase_bar}seqodds: %(message)s"))
    return handler


def run_and_exit() -> NoReturn:
    # Our own threads do the sharing out, so BLAS must not add to them. It reads these when it loads.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
    # A job runner's polite kill unwinds like an interrupt, so partial outputs are removed.
    for polite_kill in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(polite_kill) is not signal.SIG_IGN:
            signal.signal(polite_kill, _interrupt)
    sys.unraisablehook = _interrupt_again
    # Importing numba makes millions of lasting objects, which the collector would walk again and again.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    if status := main():
        os._exit(status)  # without waiting for threads at work, or flushing once more into a closed pipe
    gc.freeze()
    sys.exit()


def _interrupt(number: int, frame: object) -> NoReturn:
    raise KeyboardInterrupt(number)


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an interrupt that lands in a destructor or a callback, and compiling is full of both."""
    if isinstance(lost.exc_value, KeyboardInterrupt):
        threading.Timer(0.01, os.kill, (os.getpid(), next(iter(lost.exc_value.args), signal.SIGINT))).start()
    else:
        sys.__unraisablehook__(lost)


def _input_paths(args: argparse.Namespace) -> list[Path]:
    values = [getattr(args, action.dest) for action in args.parser._actions if action.type is input_path]
    return [path for value in values if value for path in (value if isinstance(value, list) else [value])]


def _shortened(message: str) -> str:
    """A message may quote a line of the wrong kind of file."""
    return message if len(message) <= 1000 else f"{message[:700]} … {message[-200:]}"


def _fail(message: str, status: int) -> int:
    printable = "".join(letter if letter.isprintable() else " " for letter in _shortened(message))
    log.error("error: %s", printable)
    return status
