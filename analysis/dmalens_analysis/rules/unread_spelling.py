from typing import Final

from dmalens_analysis.config import AUTO, CURRENT, LEGACY
from dmalens_analysis.findings import INFO, WARNING, Finding, Findings
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import File
from dmalens_parser.ir import Note


def check(file: File) -> Findings:
    toolchain, oldest, dropped = file.config.toolchain, file.oldest, file.dropped
    # These two choose how a file is judged, whatever it is written in.
    if toolchain in (CURRENT, LEGACY) or (toolchain == AUTO and dropped is None):
        return
    newest = file.newest()
    if oldest is not None and dropped is not None:
        message, advice = f"only {dropped.before()} read {dropped.what}", "`upgrade-syntax` renews most spellings"
        if toolchain != AUTO and file.compilers.have(dropped):
            yield Finding(WARNING, oldest.head_span(), f"{message}, and `toolchain` is {toolchain}", advice=advice)
        elif toolchain == AUTO and newest is not None and newest[1].date >= dropped.date:
            notes = [Note(newest[0].head_span(), f"{newest[1].before()} do not read this")]
            yield Finding(INFO, oldest.head_span(), f"{message}, and the file has newer spellings too", notes, advice)
    if toolchain != AUTO and newest is not None and file.compilers.have(newest[1]) is False:
        message = f"{newest[1].before()} do not read this spelling, and `toolchain` is {toolchain}"
        yield Finding(WARNING, newest[0].head_span(), message)


def _program(release: str) -> str:
    lines = ["%one = arith.constant 1 : i32", "aie.use_lock(%lock, AcquireGreaterEqual, %one)"]
    lines += [f"aie.use_lock(%lock, Release, {release})", "aie.end"]
    head = "aie.device(npu2) {\n  %tile = aie.tile(0, 2)\n  %lock = aie.lock(%tile, 0) {init = 1 : i32}"
    return "\n".join([head, "  aie.core(%tile) {", *[f"    {line}" for line in lines], "  }", "}"])


RULE: Final = Rule(
    code="unread-spelling",
    summary="A spelling that the compiler which the file is meant for cannot read.",
    severity="info; warning if `toolchain` names a month",
    explanation="""
dmalens reads the spellings of every year, and a compiler reads only those of its own time. This reports the oldest
spelling of a file that no one build reads whole, and the oldest or newest that the builds of a chosen month do not
read. It is no error, as a fork or a wheel may have taken a change on another date.
""",
    bad=_program("1"),
    good=_program("%one"),
    on_file=check,
)
