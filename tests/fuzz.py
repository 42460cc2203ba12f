"""What must hold for any text, and a coverage-guided search for a text where it does not.

    pip install atheris
    DMALENS_PURE=1 python tests/fuzz.py -max_total_time=600 [FOLDER]

Use a pure build, since atheris follows only Python code. The flags are libFuzzer's. FOLDER keeps the texts that
reach new code, and a text that fails is written to the current folder. test_fuzz.py is the quick, seeded version.
"""

import random
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent

_TOKEN = re.compile(r"[%@^#!]?[\w.$]+|\S")
_KINDS = [re.compile(kind) for kind in (r"(?<![\w%])\d+", r"%\w+", r"@\w+", r"\b[a-z]\w+\.[\w.]+", r"\b[A-Za-z]\w+")]
_NUMBERS = ["0", "1", "2", "-1", "255", "256", "65536", "4294967296", "-9223372036854775808", "9" * 30, "?", "1.5"]
_MARKS = [*'{}()[]<>"%^@#!,:=-\\\n\r\t\0é', "//", "\n// -----\n", "{-#", "#-}", "->", "loc("]


def seeds():
    """The examples, the fixtures, and both examples of each rule."""
    from dmalens_analysis.rules.registry import RULES

    files = sorted([*ROOT.glob("examples/**/*.mlir"), *ROOT.glob("tests/fixtures/**/*.mlir")])
    return [path.read_text() for path in files] + [text for rule in RULES for text in (rule.bad, rule.good) if text]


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
    from dmalens.model import located
    from dmalens.settings import Settings
    from dmalens_analysis.analyze import analyze
    from dmalens_analysis.fixes.apply import fix_all
    from dmalens_parser.document import Document

    config = Settings().updated({"max-steps": 20_000}, "fuzz").config()
    document = Document(text.encode())
    found = [located(finding, "", document.lines()) for finding in analyze(document, config)]
    assert [finding.message for finding in found if finding.code == "internal-error"] == []
    if any(finding.fixes for finding in found):
        after = {finding.code for finding in fix_all(document, lambda new: analyze(new, config), True).findings}
        assert after & {"internal-error", "syntax-error"} <= {finding.code for finding in found}
    return found


def main():
    import atheris

    with atheris.instrument_imports(include=["dmalens_parser", "dmalens_sim", "dmalens_analysis"]):
        texts = seeds()
        examine(texts[0])

    def mutator(data, most, seed):
        rng = random.Random(seed)
        if rng.random() < 0.1:
            return atheris.Mutate(data, most)
        text = data.decode(errors="replace") if data and rng.random() < 0.8 else rng.choice(texts)
        return mutate(text, rng).encode()[:most]

    flags = [sys.argv[0], "-max_len=16384", "-len_control=0", "-timeout=60", *sys.argv[1:]]
    atheris.Setup(flags, lambda data: examine(data.decode(errors="replace")), custom_mutator=mutator)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
