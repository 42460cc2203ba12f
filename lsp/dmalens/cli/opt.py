"""`dmalens opt`."""

import argparse
import sys

from dmalens.cli.console import FOUND, OK, complain, wants_colour, write_bytes
from dmalens.cli.jobs import Planner
from dmalens.cli.worker import read_ir, report_of
from dmalens.reports import render
from dmalens.settings import Settings, SettingsError, unknown
from dmalens_analysis.edit.passes import Option, Pass, passes_named
from dmalens_analysis.families import all_passes
from dmalens_parser.document import Document

_BOOLEANS = {"": True, "true": True, "1": True, "false": False, "0": False}


def _value(option: Option, written: str, where: str) -> object:
    is_number = written.isdecimal() and len(written) < 20
    if option.default is None:
        return int(written) if is_number else written
    if isinstance(option.default, bool):
        if written not in _BOOLEANS:
            raise SettingsError(f"{where}: `{option.name}` is `true` or `false`, not `{written}`")
        return _BOOLEANS[written]
    if isinstance(option.default, int):
        if not is_number:
            raise SettingsError(f"{where}: `{option.name}` takes a whole number, not `{written}`")
        return int(written)
    if option.words and written not in option.words:
        raise SettingsError(f"{where}: {unknown(option.name, written, option.words)}")
    return written


def _parse_pass(written: str, settings: Settings) -> list[tuple[Pass, Settings, dict[str, object]]]:
    name, _, rest = written.partition("=")
    steps, where = passes_named(name), f"--pass {name}"
    if not steps:
        raise SettingsError(unknown("pass", name, {one.name: one for one in all_passes()}))
    known = {option.name: option for step in steps for option in step.options}
    values: dict[str, object] = {}
    for assignment in rest.replace(",", " ").split():
        key, _, value = assignment.partition("=")
        if key not in known:
            raise SettingsError(f"{where}: {unknown('option', key, known) if known else 'it has no options'}")
        values[key] = _value(known[key], value, where)
    own = settings.updated({key: value for key, value in values.items() if known[key].default is None}, where)
    return [(step, own, values) for step in steps]


def opt_command(options: argparse.Namespace) -> int:
    job = Planner(options).job(options.path)
    pipeline = [step for written in options.passes for step in _parse_pass(written, job.settings)]
    source = read_ir(job)
    data = source.data
    for step, settings, values in pipeline:
        result = step.run(Document(data), settings.config(), values)
        report = report_of(job.name, result.document, result.findings)
        sys.stderr.write(render([report], "full", wants_colour(sys.stderr)))
        if result.data is None:
            complain(f"{step.name} refused {job.name}, for the reason{'s' * (len(result.findings) > 1)} above")
            return FOUND
        data = result.data
    write_bytes(source.encoded(data))
    return OK
