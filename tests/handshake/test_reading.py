"""Reading Handshake: names with no prefix, the types that forms leave unsaid, and edits."""

import random

from dmalens_analysis.config import Config
from dmalens_parser.document import Document
from parser.test_incremental import random_edit, state
from support import FIXTURES, dump, ops_of

CIRCUITS = (FIXTURES / "circuits.mlir").read_text()


def test_a_name_with_no_prefix_belongs_to_the_op_around_it():
    found = {(op.parent.spec.name, op.spec.name) for op in ops_of(CIRCUITS) if op.syntax.name in ("constant", "return")}
    assert found == {
        ("func.func", "func.constant"),
        ("func.func", "func.return"),
        ("handshake.func", "handshake.constant"),
        ("handshake.func", "handshake.return"),
    }


def test_every_op_is_read_and_every_value_has_a_type():
    ops = ops_of(CIRCUITS)
    assert [op.syntax.name for op in ops if op.syntax.fault or op.syntax.guessed or op.syntax.legacy] == []
    types = {(value.definition.name, value.type().text) for op in ops for value in op.results}
    assert types >= {("%second", "i1"), ("%which", "index"), ("%no", "i32"), ("%address", "index"), ("%tick", "none")}


def test_renaming_the_function_reads_its_body_again():
    document = Document(CIRCUITS.encode())
    for old, new in [("func.func", "handshake.func"), ("handshake.func @e", "func.func @e"), ("", "")]:
        text = CIRCUITS.replace(old, new).encode()
        document.replace(text)
        assert dump(document.chunks()[0]) == dump(Document(text).chunks()[0])


def test_any_series_of_edits_gives_what_a_fresh_parse_gives():
    config = Config()
    for seed in range(40):
        rng, text, document = random.Random(seed), CIRCUITS, Document(CIRCUITS.encode())
        for _ in range(6):
            start, end, new = random_edit(rng, text)
            document.edit(len(text[:start].encode()), len(text[:end].encode()), new.encode())
            text = text[:start] + new + text[end:]
            fresh = state(Document(text.encode()), config)
            assert state(document, config) == fresh, text
            assert "internal-error" not in [finding.code for finding in fresh[1]], text
