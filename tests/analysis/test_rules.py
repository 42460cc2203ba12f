"""What holds for all rules: their examples, suppression, failure, and the API that reports them."""

import pytest

import dmalens
from dmalens.manual import rule_reference
from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.analyze import Analysis
from dmalens_analysis.config import Config
from dmalens_analysis.rules.registry import all_rules
from dmalens_parser.document import Document
from support import ROOT, check_findings, fixed, sequence, task

NEVER_IN_A_CHECK = ("internal-error", "failed-assertion")
AWAIT = "aiex.dma_await_task(%t)"
STARTED = (task("%t"), "aiex.dma_start_task(%t)")


@pytest.mark.parametrize(
    "rule", [rule for rule in all_rules().values() if rule.code not in NEVER_IN_A_CHECK], ids=lambda rule: rule.code
)
def test_the_examples_of_each_rule(rule):
    found = dmalens.check(rule.bad)
    assert [finding.code for finding in found] == [rule.code]
    assert rule.severity.startswith(found[0].severity)
    assert dmalens.check(rule.good) == []
    if found[0].fixes:
        assert fixed(rule.bad, unsafe=True) == rule.good


def test_the_rule_reference_is_current():
    assert (ROOT / "docs/rules.md").read_text() == rule_reference(), "run scripts/generate"


def test_a_rule_that_raises_is_reported_once_and_the_others_run():
    def explode(_):
        raise KeyError("oops")

    text = sequence(*STARTED, AWAIT)
    analysis = Analysis(Document(f"{text}// -----\n{text}".encode()), Config())
    analysis.rules.insert(0, AieRule("faulty", on_part=explode, on_sequence=explode))
    found = analysis.run()
    assert [finding.code for finding in found] == ["internal-error", "await-without-token", "await-without-token"]
    assert found[0].message == "the rule `faulty` failed: KeyError: 'oops'"


@pytest.mark.parametrize(
    "text",
    [
        f"{AWAIT} // dmalens: ignore[await-without-token]",
        f"{AWAIT} // on purpose; dmalens: ignore[double-free, await-without-token, unused-suppression]",
        f"{AWAIT} // dmalens: ignore",
        f"// dmalens: ignore[await-without-token]\n// on purpose\n{AWAIT}",
        "aiex.dma_await_task(\n%t\n) // dmalens: ignore[await-without-token]",
    ],
)
def test_a_comment_silences_one_op(text):
    check_findings(sequence(*STARTED, text, f"{AWAIT} // => error: await-without-token"))


def test_what_a_comment_does_not_silence():
    check_findings("""
        func.func @f() { // dmalens: ignore[undefined-value]
          "a.b"(%x) : (i1) -> () // => error: undefined-value
          "a.b"(%x) : (i1) -> () // dmalens: ignore[double-free] => error: undefined-value
          "a.b"(%x) {a = "// dmalens: ignore[undefined-value]"} : (i1) -> () // => error: undefined-value
          return
        }
    """)


def test_a_silenced_finding_is_not_fixed():
    text = sequence(*STARTED, f"{AWAIT} // dmalens: ignore[await-without-token]")
    assert fixed(text) == text


def test_the_api():
    (finding,) = dmalens.check(sequence(*STARTED, AWAIT), path="design.mlir")
    assert isinstance(finding, dmalens.Finding)
    assert (finding.path, finding.range, finding.fixes[0].safety) == (
        "design.mlir",
        dmalens.Range(21, 5, 21, 28),
        "safe",
    )
    with pytest.raises(dmalens.SettingsError, match="unknown device `npu9`"):
        dmalens.check("", device="npu9")
    with pytest.raises(TypeError, match="as a str"):
        dmalens.check(b"")
