from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_analysis.handshake.rules._circuits import circuit, findings_for, flaws_of
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import File, Part
from dmalens_sim.handshake.flaws import Topic
from dmalens_sim.handshake.graph import kind_of
from dmalens_sim.handshake.verify import instance_flaw


def check_circuit(part: Part) -> list[Finding]:
    return flaws_of(part, Topic.SIGNATURE)


def check_instances(file: File) -> list[Finding]:
    instances = [op for op in file.referrers if kind_of(op) in ("instance", "esi_instance")]
    return findings_for([flaw for flaw in [instance_flaw(op) for op in instances] if flaw is not None], Topic.SIGNATURE)


_BODY: Final = circuit("(%x: i32, %go: none) -> (i32, none)", "return %x, %go : i32, none")

RULE: Final = Rule(
    code="circuit-signature-mismatch",
    summary="An instance, a return or a list of names that does not match its circuit's signature.",
    severity="error",
    explanation="""
An `instance` names a `handshake.func`, and has its arguments and results, in number and in type. So has the `return`.
`argNames` and `resNames`, if they are given, hold one string for each argument and result, control included.
""",
    bad=_BODY.replace("-> (i32, none)", "-> i32"),
    good=_BODY,
    on_file=check_instances,
    on_part=check_circuit,
)
