"""The output formats of `dmalens check`."""

from typing import NamedTuple

from dmalens.model import Finding

FORMATS = ("full", "concise", "json", "github", "sarif")


class FileReport(NamedTuple):
    """What checking one file gave. It crosses from a worker process, so it holds plain values only."""

    path: str
    findings: list[Finding]
    error: str | None = None
    fixed: int = 0
    output: bytes = b""  # a diff, or the fixed text of standard input
    proofs: tuple[int, int] = (0, 0)  # how many of its designs were run to their end, and how many were not
    accepted: int = 0  # findings that a baseline or an `expected-error` comment accounts for
    stale: int = 0  # entries of the baseline that no finding matches any more


def render(reports: list[FileReport], output_format: str, colour: bool) -> str:
    if output_format in ("full", "concise"):
        from dmalens.reports import terminal

        write = terminal.full if output_format == "full" else terminal.concise
        return "".join(write(report.findings, colour) for report in reports)
    from dmalens.reports import machine

    findings = [finding for report in reports for finding in report.findings]
    return {"json": machine.json_list, "github": machine.github, "sarif": machine.sarif}[output_format](findings)
