from typing import Final

from dmalens_analysis.aie.subjects import target_in
from dmalens_analysis.edit.suggestions import suggest
from dmalens_analysis.findings import HINT, Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_sim.aie.model.targets import TARGETS


def check(file: File) -> list[Finding]:
    findings: dict[str, Finding] = {}
    for unit in file.units:
        op = unit.op
        written = op.get("device") if op.spec.effect is Aie.DEVICE else None
        if written is not None and target_in(file, op) is None:
            name = op.syntax.text[written.start : written.end]
            message = f"the device `{name}` is not known, so its limits are not checked; name one with `--device`"
            advice = "`dmalens targets` lists the devices; the setting `device` does the same as the flag"
            finding = findings.setdefault(name, Finding(HINT, op.span_of(written), message, advice=advice))
            suggest(finding, finding.span, "", name, [one.name for one in TARGETS.values() if not one.removed])
    return list(findings.values())


RULE: Final = Rule(
    code="unknown-device",
    summary="A device whose limits dmalens does not have.",
    severity="hint",
    explanation="""
Test suites often write a placeholder that a script replaces. Tokens and tasks are still checked, but
repeat counts, queue depth and descriptor ids are not. `--device NAME`, or the setting `device`, says which
device to assume wherever the file names an unknown one or none.
""",
    bad="aie.device(NPUDEVICE) {\n}",
    good="aie.device(npu2) {\n}",
    on_file=check,
)
