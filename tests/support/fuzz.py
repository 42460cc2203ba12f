"""What must hold for any text, and a coverage-guided search for a text where it does not.

    pip install atheris
    DMALENS_PURE=1 PYTHONPATH=tests python -m support.fuzz -max_total_time=600 [FOLDER]

Use a pure build, since atheris follows only Python code. The flags are libFuzzer's. FOLDER keeps the texts that
reach new code, and a text that fails is written to the current folder. parser/test_fuzz.py is the quick one.
"""

import random
import re
import sys
from pathlib import Path

from dmalens import views
from dmalens.model import located
from dmalens.settings import Settings
from dmalens_analysis.analyze import analyze
from dmalens_analysis.edit.apply import fix_all
from dmalens_analysis.families import all_passes
from dmalens_analysis.ide.formatting import format_document, formatted
from dmalens_analysis.rules.registry import all_rules
from dmalens_parser.document import Document

ROOT = Path(__file__).parents[2]

_SETTINGS = Settings().updated({"max-steps": 20_000}, "fuzz")
_TOKEN = re.compile(r"[%@^#!]?[\w.$]+|\S")
_KINDS = [re.compile(kind) for kind in (r"(?<![\w%])\d+", r"%\w+", r"@\w+", r"\b[a-z]\w+\.[\w.]+", r"\b[A-Za-z]\w+")]
_NUMBERS = ["0", "1", "2", "-1", "255", "256", "65536", "4294967296", "-9223372036854775808", "9" * 30, "?", "1.5"]
_MARKS = [*'{}()[]<>"%^@#!,:=-\\\n\r\t\0é', "//", "\n// -----\n", "{-#", "#-}", "->", "loc("]


def seeds():
    """The examples, the fixtures, and both examples of each rule."""
    files = sorted([*ROOT.glob("examples/**/*.mlir"), *ROOT.glob("tests/fixtures/**/*.mlir")])
    return [path.read_text() for path in files] + [
        text for rule in all_rules().values() for text in (rule.bad, rule.good) if text
    ]


def mutate(text, rng):
    """Most edits leave the text readable, so that they reach the rules and the simulator."""
    kind = rng.randrange(10)
    lines = text.splitlines(keepends=True) or [""]
    if kind == 0:
        return text[: rng.randrange(len(text) + 1)]
    if kind == 1:
        lines.insert(rng.randrange(len(lines)), rng.choice(lines))
        return "".join(lines)
    if kind == 2:
        line = lines.pop(rng.randrange(len(lines)))
        lines.insert(rng.randrange(len(lines) + 1), rng.choice([line, ""]))
        return "".join(lines)
    pattern = _TOKEN if kind == 3 else _KINDS[0] if kind < 6 else rng.choice(_KINDS)
    found = list(pattern.finditer(text))
    if not found:
        return text + rng.choice(_MARKS)
    old = rng.choice(found)
    others = ["", *_MARKS] if kind == 3 else _NUMBERS if kind < 6 else [other[0] for other in found]
    return text[: old.start()] + rng.choice(others) + text[old.end() :]


def examine(text):
    """Checking neither raises nor reports an internal error, and a fix leaves a readable text readable."""
    document, config = Document(text.encode()), _SETTINGS.config()
    found = [located(finding, "", document.lines()) for finding in analyze(document, config)]
    assert [finding.message for finding in found if finding.code == "internal-error"] == []
    if any(finding.fixes for finding in found):
        after = {finding.code for finding in fix_all(document, lambda new: analyze(new, config), True).findings}
        assert after & {"internal-error", "syntax-error"} <= {finding.code for finding in found}
    return found


def examine_other_commands(text):
    """Nor do `fmt`, `sim --html` and the passes raise, and what they write can be read."""
    document, config = Document(text.encode()), _SETTINGS.config()
    views.pictures(document, config, "fuzz.mlir")
    results = {"fmt": formatted(document.data, format_document(document)[0])}
    for number, step in enumerate(all_passes()):
        results[f"{step.name} ({number})"] = step.run(document, config, {}).data
    for name, data in results.items():
        if data not in (None, document.data) and _is_readable(document):
            assert _is_readable(Document(data)), name


def _is_readable(document):
    return not document.outline_problems() and not any(unit.problems for unit in document.units())


def main():
    import atheris

    atheris.instrument_all()
    texts = seeds()

    def mutator(data, most, seed):
        rng = random.Random(seed)
        if rng.random() < 0.1:
            return atheris.Mutate(data, most)
        text = data.decode(errors="replace") if data and rng.random() < 0.8 else rng.choice(texts)
        return mutate(text, rng).encode()[:most]

    def target(data):
        examine(data.decode(errors="replace"))
        examine_other_commands(data.decode(errors="replace"))

    flags = [sys.argv[0], "-max_len=16384", "-len_control=0", "-timeout=60", *sys.argv[1:]]
    atheris.Setup(flags, target, custom_mutator=mutator)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
