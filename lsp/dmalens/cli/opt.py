"""`dmalens opt`."""

import argparse
import sys

from dmalens.cli.console import FOUND, OK, complain, wants_colour, write_bytes
from dmalens.cli.jobs import Planner
from dmalens.cli.worker import report_of
from dmalens.reports import render
from dmalens.settings import Settings, SettingsError, unknown
from dmalens.sources import read_source
from dmalens_analysis.passes import PASSES, Pass
from dmalens_parser.document import Document


def _parse_pass(written: str, settings: Settings) -> tuple[Pass, Settings]:
    name, _, rest = written.partition("=")
    if name not in PASSES:
        raise SettingsError(unknown("pass", name, PASSES))
    values: dict[str, object] = {}
    for option in rest.replace(",", " ").split():
        key, _, value = option.partition("=")
        if key not in PASSES[name].options:
            raise SettingsError(f"--pass {name}: {unknown('option', key, PASSES[name].options)}")
        values[key] = int(value) if value.isdecimal() and len(value) < 20 else value
    return PASSES[name], settings.updated(values, f"--pass {name}")


def opt_command(options: argparse.Namespace) -> int:
    job = Planner(options).job(options.path)
    pipeline = [_parse_pass(written, job.settings) for written in options.passes]
    source = read_source(job.path, job.name)
    data = source.data
    for step, settings in pipeline:
        result = step.run(Document(data), settings.config())
        report = report_of(job.name, result.document, result.findings)
        sys.stderr.write(render([report], "full", wants_colour(sys.stderr)))
        if result.data is None:
            complain(f"{step.name} refused {job.name}, for the reason{'s' * (len(result.findings) > 1)} above")
            return FOUND
        data = result.data
    write_bytes(source.encoded(data))
    return OK
