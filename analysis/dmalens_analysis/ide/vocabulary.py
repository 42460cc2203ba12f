"""What a writer needs to know of an op: its dictionary's keys, and what its fields may be."""

from typing import Final

from dmalens_analysis.ide.facts import facts_of
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect, Key, OpSpec
from dmalens_parser.types import ShapedType

_BUFFERS: Final = ("memref", "buffer", "buffers", "tag")
_INDICES: Final = ("lower", "upper", "step", "stride", "chunk", "count", "byte_shift")


def words_of(spec: OpSpec, name: str) -> dict[str, str]:
    """Returns all that a field may be, each with a description, if that is a few words."""
    field = spec.fields.get(name)
    words = field.words if field is not None else []
    if any(key.name == name and key.kind == "bool" for key in spec.keys):
        words = ["true", "false"]
    return dict.fromkeys(words, name) or facts_of(spec).words(spec, name)


def keys_of(spec: OpSpec, written: list[str]) -> list[Key]:
    """Returns the usual keys of the op's dictionary, and each field that is not `written` in its form."""
    keys = list(spec.keys)
    taken = written + [key.name for key in keys] + list(spec.renames.values())
    for name, field in spec.fields.items():
        if name not in taken and (not field.is_operand or field.kind == "number"):
            is_integer = field.kind == "int" or field.kind == "number"
            kind = "string" if field.kind == "name" else field.kind
            keys.append(Key(name, kind, " : i32" if is_integer else ""))
    return keys


def dictionary_fields(spec: OpSpec, written: list[str], has_nothing_else: bool) -> list[tuple[str, str, str]]:
    """Returns the name, kind and suffix of each key that a new op cannot do without."""
    keys = keys_of(spec, written)
    if spec.required:
        return [key[:3] for key in keys if key.name in spec.required]
    return [key[:3] for key in keys if has_nothing_else and key.name in spec.fields and key.kind != "symbol"]


def fits_operand(spec: OpSpec, field: str, value: Value) -> bool | None:
    """Returns whether the value is the right sort for the field. None if either says too little."""
    found = value.type()
    if found is None or found.aliases:
        return None
    verdict = facts_of(spec).fits_operand(spec, field, value)
    if verdict is not None:
        return verdict
    is_handle = value.is_result and facts_of(value.owner.spec).is_handle(value)
    is_memory = spec.dialect in ("memref", "affine")
    if field in _BUFFERS or (is_memory and field in ("source", "target")):
        return isinstance(found, ShapedType) and found.kind == "memref"
    if field == "condition":
        return (found.element if isinstance(found, ShapedType) and found.kind != "memref" else found).text == "i1"
    if field.endswith(("indices", "_operands")) and is_memory:
        return found.text == "index" and not is_handle
    if field in _INDICES or (field in spec.fields and spec.fields[field].kind in ("number", "numbers")):
        is_integer = found.text == "index" or (found.bits > 0 and found.text[0] in "isu" and not is_memory)
        return is_integer and not is_handle
    return None


def fits_symbol(spec: OpSpec, field: str, named: Op) -> bool:
    if field in ("callee", "module"):
        return named.spec.effect is Effect.FUNCTION or named.spec.effect is Effect.UNKNOWN
    if spec.name == "memref.get_global":
        return named.spec.name == "memref.global"
    return facts_of(spec).fits_symbol(spec, field, named)
