"""Reads the command line. Each command imports what only it needs."""

import argparse
import gc
import io
import os
import sys
from typing import NoReturn

from dmalens.cli.console import FAILED, OK, complain
from dmalens.reports import FORMATS
from dmalens.settings import SettingsError, unknown
from dmalens.sources import SourceError
from dmalens.version import VERSION, build_kind
from dmalens_analysis.simulation import is_count
from dmalens_analysis.wording import printable

_INTERRUPTED = 130


def _codes(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _named(text: str) -> str:
    if "=" not in text:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not `{text}`")
    return text


def _positive(text: str) -> int:
    if not text.isascii() or not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, not `{text}`")
    return int(text)


def _add_target_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--toolchain",
        metavar="WHICH",
        help="the mlir-aie to judge by: auto (the default), current, legacy, or a month such as 2026-08",
    )
    parser.add_argument("--device", help="the device to assume where a file names none that is known")
    parser.add_argument("--max-pushes", type=int, metavar="N", help="the most pushes for one start (default: 1024)")
    parser.add_argument("--stdin-filename", metavar="PATH", help="the path that standard input stands for")


def _cost(text: str) -> tuple[str, int]:
    pattern, sign, cycles = text.rpartition("=")
    if not is_count(cycles) or (sign and not pattern):
        raise argparse.ArgumentTypeError(f"expected a whole number of cycles, alone or as PATTERN=N, not `{text}`")
    return pattern, int(cycles)


def _add_cost_options(parser: argparse.ArgumentParser) -> None:
    about = "the cycles of a call of the kernels whose names match, or of any other"
    parser.add_argument("--kernel-cycles", type=_cost, action="append", default=[], metavar="[PATTERN=]N", help=about)
    about = "read the cycles of kernels from the JSON of mlir-aie's trace parser"
    parser.add_argument("--kernel-trace", action="append", metavar="[PATTERN=]FILE", help=about)


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="FILE", help="a file, or - for standard input")
    parser.add_argument("--entry", metavar="NAME", help="only this sequence, device or function")
    about = "once for each argument, in order: 7, 1,2,3, ? or FILE.npy; or NAME=VALUE for one scalar or parameter"
    parser.add_argument("--arg", action="append", default=[], metavar="VALUE", help=about)
    about = "run each sequence this often, each time on the array as it was left (default: 1)"
    parser.add_argument("--dispatches", type=_positive, default=1, metavar="N", help=about)
    _add_cost_options(parser)
    parser.add_argument("--output-format", choices=("text", "json"), default="text")
    parser.add_argument("--trace", metavar="OUT", help="write a Chrome trace, which Perfetto opens")
    about = "write a page with the timeline, the tiles and the access patterns"
    parser.add_argument("--html", metavar="OUT", help=about)
    _add_target_options(parser)


def _for_files(text: str) -> list[tuple[str, str]]:
    pairs = [one.strip().rpartition(":") for one in text.split(",")]
    if not all(pattern for pattern, _, _ in pairs):
        raise argparse.ArgumentTypeError(f"expected PATTERN:CODE, or several with commas, not `{text}`")
    return [(pattern, code) for pattern, _, code in pairs]


def _add_check_options(check: argparse.ArgumentParser) -> None:
    check.add_argument("--output-format", choices=FORMATS, default="full")
    check.add_argument("--statistics", action="store_true", help="print how many findings each rule has, and not them")
    check.add_argument("--fix", action="store_true", help="apply the safe fixes")
    check.add_argument("--unsafe-fixes", action="store_true", help="with --fix or --diff, the unsafe ones too")
    check.add_argument("--diff", action="store_true", help="print what --fix would change, and change nothing")
    check.add_argument("--select", type=_codes, action="extend", metavar="CODES", help="report only these rules")
    check.add_argument("--ignore", type=_codes, action="extend", metavar="CODES", help="do not report these rules")
    for flag, about in (("", "in place of"), ("extend-", "besides")):
        about = f"do not report these rules in the files that match, {about} those of the settings"
        check.add_argument(
            f"--{flag}per-file-ignores", type=_for_files, action="extend", metavar="PATTERN:CODE", help=about
        )
    about = "report a rule as error, warning, info or hint"
    check.add_argument("--severity", type=_named, action="append", default=[], metavar="CODE=LEVEL", help=about)
    check.add_argument("--baseline", metavar="FILE", help="report only the findings that are not in this file")
    check.add_argument("--write-baseline", metavar="FILE", help="accept today's findings, by writing them there")
    check.add_argument("--strict", action="store_true", help="exit with 1 on warnings too")
    check.add_argument("--watch", action="store_true", help="check again whenever a file changes")
    check.add_argument(
        "--simulate", action=argparse.BooleanOptionalAction, help="run whole designs after the quick rules (default)"
    )
    about = "a run-time value to simulate with"
    check.add_argument("--arg", type=_named, action="append", default=[], metavar="NAME=VALUE", help=about)
    _add_target_options(check)


class _PassHelp(argparse.Action):
    """The passes are imported only when their help is asked for."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from dmalens.cli.pass_help import pass_list

        print(f"{parser.format_help()}\npasses, each with its options:\n{pass_list()}", flush=True)
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dmalens",
        description="Find the faults that hang DMA programs written in MLIR.",
        epilog="Exit status: 0 no errors, 1 errors found, 2 could not do the job.",
    )
    parser.add_argument("--version", action="version", version=f"dmalens {VERSION} ({build_kind()})")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    check = commands.add_parser("check", help="report the faults in files", allow_abbrev=False)
    check.add_argument("paths", nargs="*", metavar="PATH", help="files, folders, or - for standard input (default: .)")
    _add_check_options(check)
    about = "accept a finding on an op that has an `expected-error` or `expected-warning` comment"
    check.add_argument("--expected", action="store_true", help=about)

    usage = "dmalens run [OPTION...] (SCRIPT | -m MODULE) [ARG...]"
    about = "run a Python script, and check each design before it reaches the compiler"
    run = commands.add_parser("run", help=about, description=about, usage=usage, allow_abbrev=False)
    run.add_argument("script", nargs=argparse.REMAINDER, metavar="SCRIPT", help="what follows it is its own arguments")
    run.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="a module to run, and its arguments")
    about = "the interpreter that has IRON (default: that of the active virtual environment, or else dmalens's own)"
    run.add_argument("--python", help=about)
    run.add_argument(
        "--dry", action="store_true", help="compile nothing and touch no device; --device names the one to assume"
    )
    run.add_argument("--save-ir", metavar="OUT", help="write the IR of the designs, with their locations")
    run.add_argument("--sim", action="store_true", help="also print the report of `dmalens sim` for each design")
    run.add_argument("--html", metavar="OUT", help="write the pictures of the last design, beside its Python")
    _add_cost_options(run)
    _add_check_options(run)
    run.add_argument("--expected", action="store_true", help=argparse.SUPPRESS)  # Generated IR has no such comments.

    sim = commands.add_parser("sim", help="simulate a design, and say where it hangs", allow_abbrev=False)
    _add_run_options(sim)
    sim.add_argument("--output-dir", metavar="FOLDER", help="save each output there as a .npy file")

    tune = commands.add_parser("tune", help="search for the best depths of a design's fifos", allow_abbrev=False)
    _add_run_options(tune)
    making = tune.add_mutually_exclusive_group()
    making.add_argument("--fix", action="store_true", help="make the changes")
    making.add_argument("--diff", action="store_true", help="print the changes as a diff, and change nothing")
    tune.add_argument("--output-dir", metavar="FOLDER", help="save each output of the tuned design there")

    opt = commands.add_parser("opt", help="print a file rewritten by passes", allow_abbrev=False, add_help=False)
    opt.add_argument("-h", "--help", action=_PassHelp, nargs=0, help="show this help message and exit")
    opt.add_argument("path", metavar="FILE", help="a file, or - for standard input")
    shape, about = "NAME[=KEY=VALUE,...]", "one of the passes below; give it again to run several in order"
    opt.add_argument("--pass", dest="passes", action="append", required=True, metavar=shape, help=about)
    _add_target_options(opt)

    fmt = commands.add_parser("fmt", help="mend the indentation and spacing of files", allow_abbrev=False)
    fmt.add_argument("paths", nargs="*", metavar="PATH", help="files, folders, or - for standard input (default: .)")
    fmt.add_argument("--check", action="store_true", help="change nothing, and exit with 1 if a file would change")
    fmt.add_argument("--diff", action="store_true", help="the same, and print what would change")
    fmt.add_argument("--stdin-filename", metavar="PATH", help="the path that standard input stands for")

    rule = commands.add_parser("rule", help="explain a rule, or list them all")
    rule.add_argument("code", nargs="?", metavar="CODE")
    commands.add_parser("targets", help="list the devices and their limits")
    server = commands.add_parser("server", help="run the language server on standard input and output")
    server.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)  # editors pass it
    return parser


def _dispatch(options: argparse.Namespace) -> int:
    if options.command == "check":
        from dmalens.cli.check import check_command

        return check_command(options)
    if options.command == "run":
        from dmalens.cli.run import run_command

        return run_command(options)
    if options.command == "opt":
        from dmalens.cli.opt import opt_command

        return opt_command(options)
    if options.command == "sim":
        from dmalens.cli.sim import sim_command

        return sim_command(options)
    if options.command == "tune":
        from dmalens.cli.tune import tune_command

        return tune_command(options)
    if options.command == "fmt":
        from dmalens.cli.fmt import fmt_command

        return fmt_command(options)
    if options.command == "server":
        from dmalens.server.app import serve

        return serve()
    from dmalens import manual
    from dmalens_analysis.rules.registry import all_rules

    if options.command == "targets":
        print(manual.target_list())
    elif options.code is None:
        print(manual.rule_list())
    elif options.code in all_rules():
        print(manual.rule_page(all_rules()[options.code]))
    else:
        raise SettingsError(unknown("rule", options.code, all_rules(), "dmalens rule"))
    return OK


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        status = _dispatch(options)
        if not sys.stdout.closed:
            sys.stdout.flush()
    except (SettingsError, SourceError) as error:
        complain(str(error))
        return FAILED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return FAILED
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        print(f"dmalens: {printable(cause)}", file=sys.stderr)  # Standard output may be what failed.
        return FAILED
    except Exception as error:
        complain(f"internal error: {type(error).__name__}: {error}; this is a bug in dmalens, not in the file")
        return FAILED
    return status


def run() -> NoReturn:
    gc.disable()  # commands that keep running collect between files, or turn it on again
    sys.stderr = sys.stderr or io.StringIO()
    if not sys.stdout:
        print("dmalens: standard output is closed", file=sys.stderr, flush=True)
        os._exit(FAILED)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    status = main()
    sys.stderr.flush()
    os._exit(status)  # freeing a large file's IR object by object would take a third as long as reading it
