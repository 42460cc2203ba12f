"""Whether two types differ. One type has many spellings, and one that cannot be read differs from none."""

from dmalens_parser.ir import Op
from dmalens_parser.layouts import layout_of, resolve_type
from dmalens_parser.read_types import type_inside
from dmalens_parser.types import FunctionType, ShapedType, Type


def are_different(op: Op, first: Type | None, second: Type | None) -> bool:
    """Returns whether they are sure to be. Aliases are those that the op sees."""
    first, second = resolve_type(op, first), resolve_type(op, second)
    if first is second or first is None or second is None:
        return False
    if isinstance(first, ShapedType) and isinstance(second, ShapedType):
        return _shaped_differ(op, first, second)
    if isinstance(first, FunctionType) and isinstance(second, FunctionType):
        return lists_differ(op, first.inputs, second.inputs) or lists_differ(op, first.results, second.results)
    if type(first) is not type(second):
        return True
    one, other = _name(first), _name(second)
    if one == other:
        inside = [type_inside(found) if "<" in found.text else None for found in (first, second)]
        is_readable = one == "complex" or all(isinstance(found, ShapedType) for found in inside)
        return is_readable and are_different(op, inside[0], inside[1])
    # A type may have moved from one dialect to another.
    return not (one.startswith("!") and other.startswith("!") and one.partition(".")[0] != other.partition(".")[0])


def lists_differ(op: Op, first: list[Type], second: list[Type]) -> bool:
    return len(first) != len(second) or any(are_different(op, one, second[at]) for at, one in enumerate(first))


def _name(found: Type) -> str:
    """`!a<b<c>>` is another spelling of `!a.b<c>`."""
    name, _, body = found.text.lower().partition("<")
    is_opaque = name.startswith("!") and "." not in name
    return name.strip() + "." + body.partition("<")[0].strip('"> ') if is_opaque else name.strip()


def _shaped_differ(op: Op, first: ShapedType, second: ShapedType) -> bool:
    if first.kind != second.kind or first.shape != second.shape or are_different(op, first.element, second.element):
        return True
    if first.kind != "memref" or (not first.suffix.startswith(",") and not second.suffix.startswith(",")):
        return False
    one, other = layout_of(op, first), layout_of(op, second)
    if "?" in (one.space, other.space) or one.strides is None or other.strides is None:
        return False
    return one.is_in_another_space(other) or (one.strides, one.offset) != (other.strides, other.offset)
