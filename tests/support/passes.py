"""Runs passes, the simulator and `mlir-opt` for the tests of the passes."""

import os
import re
import shutil
import subprocess
import textwrap

import dmalens
from dmalens_analysis.config import Config
from dmalens_analysis.edit.passes import passes_named
from dmalens_analysis.simulation import request_for, run_entry
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.symbols import symbol_name
from support import need


def seeds(count):
    return range(int(os.environ.get("DMALENS_EXAMPLES", count)))


def run_pass(name, source, at=None, **options):
    """The new text, or None, and the findings. `at` is how the op at the cursor begins."""
    data, findings = source.encode(), []
    given = {key.replace("_", "-"): value for key, value in options.items()}
    for step in passes_named(name):
        document, scope = Document(data), None
        if at is not None:
            ops = [op for chunk in document.chunks() for op in chunk.descendants()]
            scope = next(op for op in ops if data.startswith(at.encode(), op.start()))
            if step.title_at is None or step.title_at(scope) is None:
                continue
        result = step.run(document, Config(), given, scope)
        assert document.data == data
        findings += [(data[slice(*one.span.offsets())].decode(), one.message) for one in result.findings]
        if result.data is None:
            return None, findings
        data = result.data
    return data.decode(), findings


def rewritten(name, source, at=None, **options):
    text, findings = run_pass(name, source, at, **options)
    assert not findings, findings
    return text


def check_pass(name, before, after, at=None, **options):
    """With either line end. A second run over the file changes nothing."""
    before, after = (textwrap.dedent(text).lstrip("\n") for text in (before, after))
    assert rewritten(name, before, at, **options) == after
    assert rewritten(name, before.replace("\n", "\r\n"), at, **options) == after.replace("\n", "\r\n")
    if at is None:
        assert rewritten(name, after, **options) == after


def check_refusal(name, source, blamed, words, **options):
    text, findings = run_pass(name, textwrap.dedent(source), **options)
    assert text is None
    assert len(findings) == 1, findings
    assert findings[0][0].startswith(blamed), findings
    assert words in findings[0][1]


def outputs(source, arguments):
    file = File(Document(source.encode()), Config())
    request = request_for(file)
    request.positional = [argument.split(",") for argument in arguments]
    outcome = run_entry(file, next(unit.op for unit in file.units if symbol_name(unit.op) == "main"), request)
    assert outcome.status == "completed", f"{outcome.reason()}\n{source}"
    assert not any(None in values for values in outcome.outputs), source
    return outcome.outputs


def _needs_larger_n(message, program):
    """Buffers are sized for the `%n` that is given. A pass may bring to light that a larger one overruns them."""
    witness = re.search(r"this reaches index .* when `%n` is (\d+)", message)
    return witness is not None and int(witness[1]) > int(program.arguments[-1])


def check_trust(program, after):
    """The same outputs, and no finding that the program did not have."""
    assert outputs(after, program.arguments) == outputs(program.text, program.arguments), program.text + after
    found = [one for one in dmalens.check(after) if not _needs_larger_n(one.message, program)]
    added = {one.code for one in found} - {one.code for one in dmalens.check(program.text)}
    assert not added, "\n".join([after, *(f"{one.range.line}: {one.code}: {one.message}" for one in found)])


def _without_dma_dialect(text):
    """`mlir-opt` knows Quidditch's ops only in generic form."""
    token = "!dma.token"
    text = re.sub(
        r"dma.start_transfer from (\S+) : (.*) to (\S+) : (.*)", rf'"dma.start"(\1, \3) : (\2, \4) -> {token}', text
    )
    text = re.sub(r"dma.combine_tokens (\S+, \S+)", rf'"dma.combine"(\1) : ({token}, {token}) -> {token}', text)
    text = re.sub(r"dma.wait_for_transfer (\S+)", rf'"dma.wait"(\1) : ({token}) -> ()', text)
    text = text.replace("#quidditch_snitch.l1_encoding", "1")
    return text.replace("dma.completed_token", f'"dma.completed"() : () -> {token}')


def check_mlir_opt_accepts(texts):
    need(shutil.which("mlir-opt-22"), "needs mlir-opt-22")
    text = _without_dma_dialect("\n// -----\n".join(texts)).replace("expected-", "")
    command = ["mlir-opt-22", "--allow-unregistered-dialect", "--split-input-file", "-o", os.devnull]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stderr[:3000]
