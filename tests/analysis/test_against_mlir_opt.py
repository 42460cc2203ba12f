"""Seeded edits of valid upstream IR get an error exactly where `mlir-opt` refuses them."""

import random
import re
from bisect import bisect_left
from itertools import accumulate

import dmalens
from support import FIXTURES, tool
from support.passes import seeds

TEXT = (FIXTURES / "upstream.mlir").read_text()
DECLARATIONS, *FUNCTIONS = re.split(r"^(?=func.func @)", TEXT.partition("\n")[2], flags=re.MULTILINE)
SCALARS = ["i1", "i8", "i32", "i64", "f32", "f64", "index"]
# What goes wrong only when a program runs is no refusal.
OF_RUNS = ["out-of-bounds", "wait-without-start", "unfinished-transfer", "transfer-mismatch", "buffer-race"]


def edited(rng):
    """Returns a function with one line dropped or doubled or one token changed, and the number of that line."""
    lines = (DECLARATIONS + rng.choice(FUNCTIONS)).split("\n")
    at = rng.randrange(DECLARATIONS.count("\n"), len(lines) - 1)
    line, names = lines[at], re.findall(r"%\w+", "".join(lines))
    choices = [
        (r"(?<![%\w])(?:i\d+|f\d+|index)\b|(?<=x)[if]\d+", SCALARS),
        (r"%\w+", names),
        (r"(?<![%\w.#])\d+(?![.])", ["0", "1", "2", "4", "8", "16"]),
        (r"(?<=[<x])(?:\d+|\?)(?=x)", ["?", "4", "8x8"]),
        (r", %\w+|(?<=[\[(])%\w+(?=[\])])", [""]),
        (r"@\w+(?!\(%\w+:)", ["@table", "@sink"]),
        (r"\^\w+(?=\(%\w+ )", ["^left", "^right", "^join"]),
    ]
    places = [(found, words) for pattern, words in choices for found in re.finditer(pattern, line)]
    if not places or (rng.random() < 0.12 and "{" not in line and "}" not in line):
        lines[at] = line if "{" in line or "}" in line else rng.choice(["", f"{line} {line}"])
    else:
        found, words = rng.choice(places)
        lines[at] = line[: found.start()] + rng.choice(words) + line[found.end() :]
    return "\n".join(lines), at + 1


def refused_lines(texts):
    """By the number of each text that `mlir-opt` refuses: the lines of its errors."""
    done = tool("mlir-opt-22", "\n// -----\n".join(texts), "--split-input-file")
    if done.returncode < 0:  # A few edits crash it, which is no acceptance either.
        half = len(texts) // 2
        if not half:
            return {0: set()}
        return refused_lines(texts[:half]) | {half + at: lines for at, lines in refused_lines(texts[half:]).items()}
    starts, refused = list(accumulate([text.count("\n") + 2 for text in texts], initial=0)), {}
    for start, offset in re.findall(
        r"^(?:within split at )?<stdin>:(?:(\d+) offset :)?(\d+):\d+: error", done.stderr, re.MULTILINE
    ):
        line = int(start or 1) + int(offset) - 1
        number = bisect_left(starts, line) - 1
        refused.setdefault(number, set()).add(line - starts[number])
    return refused


def test_the_fixture_is_clean_for_both():
    assert refused_lines([TEXT, TEXT]) == {} and dmalens.check(TEXT) == []


def test_an_edit_gets_an_error_exactly_if_mlir_opt_refuses_it():
    texts, lines = zip(*[edited(random.Random(seed)) for seed in seeds(1500)], strict=True)
    refused, wrong = refused_lines(texts), []
    for number, text in enumerate(texts):
        errors = [one for one in dmalens.check(text, ignore=OF_RUNS) if one.severity == "error"]
        places = {place.range.line for one in errors for place in [one, *one.related]}
        is_placed = (
            not errors
            or not text.split("\n")[lines[number] - 1]
            or not places.isdisjoint(refused.get(number, set()) | {lines[number]})
        )
        if bool(errors) != (number in refused) or not is_placed or any(one.code == "internal-error" for one in errors):
            wrong.append(
                (text.split("\n")[lines[number] - 1].strip(), refused.get(number), [one.message for one in errors])
            )
    assert not wrong, "\n".join(map(str, wrong))
    assert len(texts) // 2 < len(refused) < len(texts) * 9 // 10
