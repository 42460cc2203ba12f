"""The types that Handshake's custom forms leave unsaid, so that they read as the generic form does."""

from typing import Final

from dmalens_parser.attributes import IntAttr, TypeAttr
from dmalens_parser.cursor import Cursor
from dmalens_parser.limits import MAX_RESULTS
from dmalens_parser.read_types import read_types
from dmalens_parser.syntax import OpSyntax, SyntaxFault
from dmalens_parser.types import INDEX, Type

NONE: Final = Type("none")
BOOLEAN: Final = Type("i1", 1)


def tuple_elements(found: Type | None) -> list[Type] | None:
    """Returns the types in a tuple that is written out, and None for any other type."""
    if found is None or not found.text.startswith("tuple"):
        return None
    return read_types(Cursor(found.text.partition("<")[2])) or []


def complete_types(syntax: OpSyntax) -> None:
    name, uses = syntax.spec.name.partition(".")[2], syntax.uses
    written = [use.type for use in uses if use.type is not None]
    if name == "fork" or name == "lazy_fork":
        size = syntax.fields["size"]
        if isinstance(size, IntAttr) and 0 <= size.value <= MAX_RESULTS:
            syntax.result_types = written * size.value
        else:
            syntax.fault = SyntaxFault(size.start, size.end, f"expected a number of results from 1 to {MAX_RESULTS}")
    elif name == "merge" or name == "mux":
        _give(syntax, written + syntax.result_types * len(uses))
    elif name == "control_merge":
        fields = [syntax.fields.pop(field, None) for field in ("data_type", "index_type")]
        syntax.result_types = [field.type if isinstance(field, TypeAttr) else INDEX for field in fields]
        _give(syntax, syntax.result_types[:1] * len(uses))
    elif name == "cond_br":
        _give(syntax, [BOOLEAN])
        syntax.result_types = written * 2
    elif name == "join" or name == "source":
        syntax.result_types = [NONE]
    elif name == "sync":
        syntax.result_types = written
    elif name == "constant":
        _give(syntax, [NONE])
    elif name == "pack":
        _give(syntax, tuple_elements(syntax.result_types[0]) or [])
    elif name == "unpack":
        syntax.result_types = tuple_elements(written[0]) or []
    elif name == "load" or name == "store":
        _complete_access(syntax)


def _give(syntax: OpSyntax, types: list[Type]) -> None:
    for use, found in zip(syntax.uses, types):  # noqa: B905
        use.type = found


def _complete_access(syntax: OpSyntax) -> None:
    """Written are the types of the addresses and then of the data. The data is the first result."""
    types, count = syntax.result_types, len(syntax.uses) - 1
    if len(types) != count:
        message = f"expected {count} types in `{syntax.name}`: one for each address, then that of the data"
        syntax.fault = SyntaxFault(syntax.name_start, syntax.name_end, message)
        return
    _give(syntax, [*types, NONE])
    syntax.result_types = [types[-1], *types[:-1]]
