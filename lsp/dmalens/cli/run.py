"""`dmalens run`."""

import argparse
import gc
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TextIO

from dmalens.cli.check import check_report_options, present
from dmalens.cli.console import OK, complain, say, wants_colour
from dmalens.cli.jobs import Planner
from dmalens.cli.outputs import STDOUT, check_outputs, write_output
from dmalens.cli.watch import await_change
from dmalens.iron.designs import Designs
from dmalens.iron.mending import mend
from dmalens.iron.scripts import Script, Session
from dmalens.model import Finding
from dmalens.reports import FileReport, render
from dmalens.settings import SettingsError
from dmalens_sim.model.hazards import counted


def run_command(options: argparse.Namespace) -> int:
    gc.enable()
    gc.set_threshold(200_000)
    signal.signal(signal.SIGTERM, _end)
    words = options.script if options.module is None else options.module + options.script
    words = words[words[:1] == ["--"] :]
    if not words:
        raise SettingsError("`run` needs a script, or `-m` and a module")
    if words[0].endswith(".mlir") and options.module is None:
        raise SettingsError(f"{words[0]}: this is IR, not Python; `dmalens check {words[0]}` checks it")
    check_report_options(options)
    for output in [one for one in (options.save_ir, options.html) if one and one.endswith(".py")]:
        raise SettingsError(f"{output}: an output must not replace Python")
    if options.sim and options.output_format not in ("full", "concise"):
        raise SettingsError(f"--sim prints text, and has no form in `{options.output_format}`")
    if not options.watch:
        return _run_once(words, options)[0]
    with suppress(KeyboardInterrupt):
        while True:
            await_change(_run_once(words, options)[1])
    return OK


def _end(number: int, _: object) -> NoReturn:
    """Ends by an exception, so that the script is ended too."""
    raise SystemExit(128 + number)


def _echo_to(stream: TextIO) -> Callable[[bytes], None]:
    def echo(piece: bytes) -> None:
        with suppress(OSError):  # The script is still checked if its reader has gone.
            stream.buffer.write(piece)
            stream.buffer.flush()

    return echo


def _run_once(words: list[str], options: argparse.Namespace) -> tuple[int, list[str]]:
    """Returns the exit status, and the files that it depends on."""
    planner, is_module, mends = Planner(options), options.module is not None, options.fix or options.diff
    job = planner.job(words[0], is_script=True)
    settings, accepts = job.settings, options.write_baseline is not None
    outputs = [options.save_ir, options.html]
    check_outputs([*outputs, options.write_baseline], [*job.inputs(), *filter(None, [options.baseline])])
    arguments = tuple(words[1:]) or settings.arguments_of(job.path)
    script = Script(job.path, arguments, is_module, settings.python, options.dry or mends or accepts, settings.device)
    # In a build, standard output is the script's, and may be the IR on its way to the compiler.
    is_text = options.output_format in ("full", "concise") and not (options.statistics or options.diff)
    stream = sys.stderr if options.output_format == "full" and is_text and not script.dry else sys.stdout
    echoed = sys.stdout if options.output_format == "full" and is_text else sys.stderr
    if STDOUT in outputs:
        stream = echoed = sys.stderr
    is_live = is_text and not script.dry  # A warning is of most use before the compiler and the device have run.

    def show(findings: list[Finding]) -> None:
        if is_live:
            stream.write(render([FileReport(job.name, findings)], options.output_format, wants_colour(stream)))
            stream.flush()

    def run(echo: Callable[[bytes], None] = lambda _: None) -> Session:
        designs = Designs(job.name, settings, job.accepted, options.save_ir or "")
        designs.wants_fixes = mends
        session = Session(script, designs, show, options.strict)
        session.stops = not accepts
        session.run(echo)
        return session

    session = run(_echo_to(echoed))
    report = FileReport(job.name, [])
    if mends:
        session, report = mend(session, run, report, options.unsafe_fixes, options.diff)
    designs = session.designs
    failure = report.error or (session.failure and f"{job.name}: {session.failure}")
    report = report._replace(findings=designs.findings, error=failure, proofs=designs.proofs())
    report = report._replace(accepted=designs.accepted, stale=0 if session.was_stopped else designs.stale)
    _write_outputs(designs, options, stream)
    for remark in session.remarks:
        complain(remark)
    status = present([report], planner, options, None if is_live else stream, counted(len(designs.designs), "design"))
    if session.was_stopped and not script.dry:
        say("The script was stopped before the compiler.")
    return status, [*job.inputs(), *designs.inputs(), (session.failed_at or "").rpartition(":")[0]]


def _write_outputs(designs: Designs, options: argparse.Namespace, stream: TextIO) -> None:
    if not designs.designs or not (options.save_ir or options.sim or options.html):
        return
    from dmalens.iron import showing

    check_outputs([options.save_ir, options.html], [design.path for design in designs.designs])
    if options.save_ir:
        write_output(options.save_ir, designs.ir())
    if options.sim:
        print(f"{showing.report_text(designs.designs)}\n", file=stream)
    if options.html:
        write_output(options.html, showing.page(designs.designs[-1]).encode())
