"""`dmalens tune`."""

import argparse
import gc
import sys
from functools import partial

from dmalens.cli.console import FOUND, OK, say, write_bytes
from dmalens.cli.jobs import Planner
from dmalens.cli.outputs import STDOUT, check_outputs
from dmalens.cli.sim import report_stream, request_from, simulated, wants_files
from dmalens.cli.worker import unified_diff
from dmalens.reports import tuning
from dmalens.runs import chosen_entries
from dmalens.settings import SettingsError
from dmalens.sources import STDIN, read_source, replace_source
from dmalens_analysis.subjects import File
from dmalens_analysis.tuning import edited_text
from dmalens_parser.document import Document
from dmalens_sim.model.request import BadInputError


def tune_command(options: argparse.Namespace) -> int:
    gc.enable()
    gc.set_threshold(200_000)
    takes_stdout = options.diff or (options.fix and options.path == STDIN)
    check_outputs([options.trace, options.html, STDOUT if takes_stdout else None], [options.path])
    job = Planner(options).job(options.path)
    source = read_source(job.path, job.name)
    file = File(Document(source.data), job.settings.config())
    entries = chosen_entries(file, options.entry, job.name)
    requests = partial(request_from, options, name=job.name)
    try:
        tunings = [one for family in file.families for one in family.tune(file, entries, requests)]
    except BadInputError as error:
        raise SettingsError(f"{job.name}: {error}") from None
    if not tunings:
        raise SettingsError(f"{job.name}: nothing to tune: it has no design with object fifos")
    data = edited_text(file, [edit for one in tunings for edit in one.edits])
    if wants_files(options):
        simulated(options, job, Document(data))
    render = tuning.as_json if options.output_format == "json" else tuning.as_text
    report = render(tunings, file.document.lines())
    if options.diff:
        write_bytes(unified_diff(job.name, source.data, data))
    elif options.fix and job.path == STDIN:
        write_bytes(source.encoded(data))
    elif options.fix and data != source.data:
        replace_source(source, data, "tuned")
    print(report, file=sys.stderr if takes_stdout else report_stream(options))
    if data != source.data and not options.diff and options.output_format == "text":
        say("")
        say("The changes were made." if options.fix else "`--diff` shows the changes, and `--fix` makes them.")
    return FOUND if all(one.has_failed for one in tunings) else OK
