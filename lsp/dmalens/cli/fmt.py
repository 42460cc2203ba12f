"""`dmalens fmt`."""

import argparse
import gc
import os

from dmalens.cli.console import FAILED, FOUND, OK, complain, say, write_bytes
from dmalens.cli.jobs import Job, Planner
from dmalens.cli.worker import unified_diff
from dmalens.settings import SettingsError
from dmalens.sources import STDIN, SourceError, read_source, replace_source
from dmalens_analysis.ide.formatting import format_document, formatted
from dmalens_analysis.wording import printable
from dmalens_parser.document import Document
from dmalens_sim.model.hazards import counted


def _format(job: Job, options: argparse.Namespace, errors: list[str]) -> bool:
    """Returns whether the file differs from its formatted text."""
    source = read_source(job.path, job.name)
    document = Document(source.data)
    replacements, obstacles = format_document(document)
    for obstacle in obstacles:
        line = document.lines().line_of(obstacle.span.offsets()[0]) + 1
        part = "this part is" if len(document.chunks()) > 1 else "the file is"
        errors.append(f"{job.name}:{line}: {obstacle.message}, so {part} left as it is")
    data = formatted(source.data, replacements)
    if options.diff:
        write_bytes(unified_diff(job.name, source.data, data))
    elif options.check:
        if replacements:
            print(f"Would reformat {printable(job.name)}")
    elif job.path == STDIN:
        write_bytes(source.encoded(data))
    elif replacements:
        replace_source(source, data, "formatted")
    return bool(replacements)


def fmt_command(options: argparse.Namespace) -> int:
    paths, only_looks = options.paths or [os.curdir], options.check or options.diff
    if STDIN in paths and len(paths) > 1 and not only_looks:
        raise SettingsError("fmt prints the formatted standard input, so it takes no other path beside `-`")
    planner = Planner(options)
    errors, changes = planner.errors, []
    gc.freeze()
    for job in planner.jobs(paths):
        gc.collect(0)  # the previous file's IR, which is all cycles
        try:
            changes.append(_format(job, options, errors))
        except SourceError as error:
            errors.append(str(error))
    for message in errors or ([] if changes else [f"no .mlir files in {', '.join(paths)}"]):
        complain(message)
    if changes and paths != [STDIN]:
        done = "Would reformat" if only_looks else "Reformatted"
        say(f"{done} {sum(changes)} of {counted(len(changes), 'file')}.")
    return FAILED if errors else FOUND if only_looks and any(changes) else OK
