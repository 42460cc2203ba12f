"""What the types of one `memref` or `tensor` op demand of each other."""

from math import prod

from dmalens_parser.attributes import ArrayAttr, Attr, IntAttr, TypeAttr, Use
from dmalens_parser.demands import flaw, type_flaw, uses_in, written_shape, written_type
from dmalens_parser.layouts import Layout, plain_layout
from dmalens_parser.syntax import OpSyntax, SyntaxFault
from dmalens_parser.types import DYNAMIC, ShapedType


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"


def _items(syntax: OpSyntax, field: str) -> list[Attr]:
    found = syntax.fields.get(field)
    return found.items if isinstance(found, ArrayAttr) else []


def _numbers(syntax: OpSyntax, field: str) -> list[int]:
    return [item.value if isinstance(item, IntAttr) else DYNAMIC for item in _items(syntax, field)]


def may_agree(first: list[int] | None, second: list[int] | None) -> bool:
    if first is None or second is None:
        return True
    return len(first) == len(second) and all(
        DYNAMIC in (size, second[at]) or size == second[at] for at, size in enumerate(first)
    )


def _result(syntax: OpSyntax) -> SyntaxFault | None:
    """The result is a memref or a tensor, as the op's dialect says."""
    found, kind = written_type(syntax, "results"), syntax.spec.dialect
    if found is None or (isinstance(found, ShapedType) and found.kind == kind):
        return None
    return type_flaw(syntax, f"`{syntax.name}` gives a {kind}, not `{found.text}`")


def element_access(syntax: OpSyntax) -> SyntaxFault | None:
    """One index for each dimension. What is stored or loaded is one element."""
    field = "memref" if "memref" in syntax.fields else "tensor"
    found = written_shape(syntax, field)
    if found is None:
        return None
    stored = syntax.fields.get("value") or syntax.fields.get("scalar")
    if isinstance(stored, Use):
        stored.wanted = found.element
    loaded = written_type(syntax, "results") if syntax.generic else None
    if loaded is not None and loaded.bits and found.element.bits and loaded.text != found.element.text:
        return type_flaw(syntax, f"the elements of `{found.text}` are not of type `{loaded.text}`")
    if "map" in syntax.spec.fields:
        return None  # Its map may lie behind an alias, so a rule counts its indices.
    if found.shape is None:
        return type_flaw(syntax, f"`{found.text}` has no rank, so it cannot be indexed", syntax.fields[field])
    count = len(_items(syntax, "indices"))
    if count != len(found.shape):
        message = f"`{found.text}` needs {_count(len(found.shape), 'index', 'indices')}, and this gives {count}"
        return flaw(syntax, message, syntax.fields[field])
    return None


def allocation(syntax: OpSyntax) -> SyntaxFault | None:
    found = written_shape(syntax, "results")
    if found is None or found.kind != syntax.spec.dialect:
        return _result(syntax)
    if found.shape is None:
        return type_flaw(syntax, f"`{found.text}` has no rank, so it cannot be made here")
    needed, given = found.shape.count(DYNAMIC), len(uses_in(syntax, "sizes"))
    if needed != given:
        return flaw(
            syntax, f"`{found.text}` needs {_count(needed, 'size', 'sizes')}, one for each `?`, and this gives {given}"
        )
    alignment = syntax.fields.get("alignment")
    if isinstance(alignment, IntAttr) and alignment.value < 0:
        return flaw(syntax, f"`alignment` must be at least 0, not {alignment.value}", alignment)
    return None


def _same_elements(syntax: OpSyntax, first: ShapedType, second: ShapedType) -> SyntaxFault | None:
    one, other = first.element, second.element
    if one.bits and other.bits and one.text != other.text:
        return type_flaw(
            syntax, f"`{syntax.name}` keeps the type of the elements, and these are `{one.text}` and `{other.text}`"
        )
    return None


def _same_space(syntax: OpSyntax, source: ShapedType, result: ShapedType) -> SyntaxFault | None:
    one, other = plain_layout(source), plain_layout(result)
    if one is not None and other is not None and one.is_in_another_space(other):
        return type_flaw(
            syntax, f"a view stays in its memory space, and these are {one.space or 0} and {other.space or 0}"
        )
    return None


def _view(syntax: OpSyntax, source: ShapedType, result: ShapedType) -> SyntaxFault | None:
    return _result(syntax) or _same_elements(syntax, source, result) or _same_space(syntax, source, result)


def copy(syntax: OpSyntax) -> SyntaxFault | None:
    source, other = written_shape(syntax, "source"), written_shape(syntax, "target") or written_shape(syntax, "results")
    if source is None or other is None:
        return _result(syntax)
    if not may_agree(source.shape, other.shape):
        return type_flaw(syntax, f"`{source.text}` and `{other.text}` differ in shape")
    return _result(syntax) or _same_elements(syntax, source, other)


def reshape(syntax: OpSyntax) -> SyntaxFault | None:
    source, result = written_shape(syntax, "source"), written_shape(syntax, "results")
    return _result(syntax) if source is None or result is None else _same_elements(syntax, source, result)


def named_buffer(syntax: OpSyntax) -> SyntaxFault | None:
    written = syntax.fields.get("type")
    found = written.type if isinstance(written, TypeAttr) else None
    if isinstance(found, ShapedType) and (found.shape is None or DYNAMIC in found.shape):
        return type_flaw(syntax, f"a global needs a static shape, which `{found.text}` lacks", written)
    return None


def cast(syntax: OpSyntax) -> SyntaxFault | None:
    source, result = written_shape(syntax, "source"), written_shape(syntax, "results")
    found = copy(syntax)
    if found is not None or source is None or result is None:
        return found
    one, other = plain_layout(source), plain_layout(result)
    # The compiler takes the strides of an empty memref for unknown.
    if (
        one is not None
        and other is not None
        and source.shape is not None
        and 0 not in source.shape
        and result.shape is not None
    ):
        found = _of_layout(syntax, result, one.offset, one.strides, other, is_exact=False)
    return found or _same_space(syntax, source, result)


def _of_layout(
    syntax: OpSyntax,
    result: ShapedType,
    offset: int | None,
    strides: list[int | None] | None,
    written: Layout,
    is_exact: bool,
) -> SyntaxFault | None:
    """Unless it `is_exact`, a number agrees with a `?`."""
    if strides is None or written.strides is None or len(strides) != len(written.strides):
        return None
    for at, number in enumerate([*strides, offset]):
        other = written.offset if at == len(strides) else written.strides[at]
        if number != other and (is_exact or (number is not None and other is not None)):
            what = "offset" if at == len(strides) else f"stride of dimension {at}"
            shown = ["?" if one is None else str(one) for one in (number, other)]
            return type_flaw(syntax, f"the {what} is {shown[0]} here, and `{result.text}` has {shown[1]}")
    return None


def _of_lists(syntax: OpSyntax, whole: ShapedType, offsets: int) -> SyntaxFault | None:
    rank = len(whole.shape or [])
    for field, count in (("offsets", offsets), ("sizes", rank), ("strides", rank)):
        given = _items(syntax, field)
        if whole.shape is not None and len(given) != count:
            message = f"`{whole.text}` needs {_count(count, field[:-1], field)}, and this gives {len(given)}"
            return flaw(syntax, message, syntax.fields.get(field))
        for item in given:
            if field != "strides" and isinstance(item, IntAttr) and item.value < 0:
                return flaw(syntax, f"the {field} must be at least 0, not {item.value}", item)
    return None


def _kept(sizes: list[int], shape: list[int]) -> list[int] | None:
    """Returns which of the sizes make up the shape, if leaving out sizes of 1 gives it."""
    kept: list[int] = []
    for at, size in enumerate(sizes):
        if len(kept) < len(shape) and size == shape[len(kept)]:
            kept.append(at)
        elif size != 1:
            return None
    return kept if len(kept) == len(shape) else None


def part(syntax: OpSyntax) -> SyntaxFault | None:
    """A subview, or a slice of a tensor. Whether a subview lies inside the whole is left to the rule on bounds."""
    whole, piece = written_shape(syntax, "source"), written_shape(syntax, "results")
    if "target" in syntax.fields:
        whole, piece = piece, whole
    if whole is None or piece is None or whole.shape is None or piece.shape is None:
        return _result(syntax)
    sizes = _numbers(syntax, "sizes")
    found = _view(syntax, whole, piece) or _of_lists(syntax, whole, len(whole.shape))
    if found is None and _kept(sizes, piece.shape) is None:
        shown = "x".join(["?" if size == DYNAMIC else str(size) for size in sizes])
        return type_flaw(
            syntax,
            f"these sizes make a part of {shown} elements, which `{piece.text}` is not",
            syntax.fields.get("sizes"),
        )
    if found is None and whole.kind == "tensor":
        return _inside(syntax, whole)
    outer, inner = plain_layout(whole), plain_layout(piece)
    if found is not None or outer is None or inner is None or outer.strides is None:
        return found
    offset = outer.offset
    strides: list[int | None] = []
    for at, stride in enumerate(outer.strides):
        start, step = _items(syntax, "offsets")[at], _items(syntax, "strides")[at]
        offset = _sum(offset, _product(start, stride))
        strides.append(_product(step, stride))
    # Which dimensions of size 1 were left out can be told only from the strides, and older compilers kept more `?`.
    return _of_layout(syntax, piece, offset, strides if len(sizes) == len(piece.shape) else inner.strides, inner, False)


def _inside(syntax: OpSyntax, whole: ShapedType) -> SyntaxFault | None:
    for at, size in enumerate(whole.shape or []):
        start, count, step = (_numbers(syntax, field)[at] for field in ("offsets", "sizes", "strides"))
        last = start + (count - 1) * step
        if DYNAMIC not in (size, start, count, step) and count and last >= size:
            message = f"this slice reaches index {last} along dimension {at} of `{whole.text}`"
            return flaw(syntax, message, _items(syntax, "sizes")[at])
    return None


def _product(written: Attr, stride: int | None) -> int | None:
    if not isinstance(written, IntAttr):
        return None
    return 0 if written.value == 0 else None if stride is None else written.value * stride


def _sum(first: int | None, second: int | None) -> int | None:
    return None if first is None or second is None else first + second


def reinterpretation(syntax: OpSyntax) -> SyntaxFault | None:
    source, result = written_shape(syntax, "source"), written_shape(syntax, "results")
    if source is None or result is None:
        return _result(syntax)
    found = _view(syntax, source, result) or _of_lists(syntax, result, 1)
    if found is None and not may_agree(_numbers(syntax, "sizes"), result.shape):
        return type_flaw(syntax, f"these are not the sizes of `{result.text}`", syntax.fields.get("sizes"))
    layout = plain_layout(result)
    if found is not None or layout is None or result.shape is None:
        return found
    strides = [_product(item, 1) for item in _items(syntax, "strides")]
    return _of_layout(syntax, result, _product(_items(syntax, "offsets")[0], 1), strides, layout, False)


def reshaping(syntax: OpSyntax) -> SyntaxFault | None:
    """A collapse or an expansion. Each group of dimensions of the one type is one dimension of the other."""
    source, result = written_shape(syntax, "source"), written_shape(syntax, "results")
    if source is None or result is None or source.shape is None or result.shape is None:
        return _result(syntax)
    wide, narrow = (source.shape, result.shape) if "collapse" in syntax.spec.name else (result.shape, source.shape)
    written = syntax.fields.get("reassociation")
    lists = [group.items for group in _items(syntax, "reassociation") if isinstance(group, ArrayAttr)]
    groups = [[item.value for item in group if isinstance(item, IntAttr)] for group in lists]
    if not groups or not all(groups):
        return _view(syntax, source, result)
    if len(groups) != len(narrow) or [at for group in groups for at in group] != list(range(len(wide))):
        return flaw(
            syntax, f"these groups must take dimensions 0 to {len(wide) - 1} in order, into {len(narrow)}", written
        )
    for at, group in enumerate(groups):
        sizes = [wide[dimension] for dimension in group]
        if narrow[at] != (DYNAMIC if DYNAMIC in sizes else prod(sizes)):
            return type_flaw(
                syntax, f"group {at} does not have the same size in `{source.text}` and `{result.text}`", written
            )
    if "output_shape" in syntax.fields and not may_agree(_numbers(syntax, "output_shape"), result.shape):
        return type_flaw(syntax, f"this is not the shape of `{result.text}`", syntax.fields["output_shape"])
    return _view(syntax, source, result)


def byte_view(syntax: OpSyntax) -> SyntaxFault | None:
    source, result = written_shape(syntax, "source"), written_shape(syntax, "results")
    if source is not None and (len(source.shape or []) != 1 or (source.element.bits and source.element.text != "i8")):
        return type_flaw(syntax, f"`{syntax.name}` takes one row of `i8`, not `{source.text}`", syntax.fields["source"])
    if "byte_shift" not in syntax.fields and syntax.name == syntax.spec.name:
        return flaw(syntax, f"`{syntax.name}` needs the byte at which it begins")
    return allocation(syntax) or (None if source is None or result is None else _same_space(syntax, source, result))
