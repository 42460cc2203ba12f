"""The `arith` dialect."""

from collections.abc import Callable
from typing import Final

from dmalens_parser.attributes import IntAttr, TextAttr, Use
from dmalens_parser.demands import flaw, is_of_class, scalar_of, type_flaw, uses_in, written_type
from dmalens_parser.dialects.shapes import may_agree
from dmalens_parser.dialects.std import std
from dmalens_parser.spec import Effect, OpSpec
from dmalens_parser.syntax import OpSyntax, SyntaxFault
from dmalens_parser.types import I1, INDEX, UNREAD, ShapedType

_BINARY: Final = {
    "addi": "Integer sum",
    "subi": "Integer difference",
    "muli": "Integer product",
    "divsi": "Signed quotient, rounded towards zero",
    "divui": "Unsigned quotient",
    "ceildivsi": "Signed quotient, rounded up",
    "ceildivui": "Unsigned quotient, rounded up",
    "floordivsi": "Signed quotient, rounded down",
    "remsi": "Signed remainder",
    "remui": "Unsigned remainder",
    "andi": "Bitwise and",
    "ori": "Bitwise or",
    "xori": "Bitwise exclusive or",
    "shli": "Shift left",
    "shrsi": "Shift right, keeping the sign",
    "shrui": "Shift right, filling with zeros",
    "minsi": "Signed minimum",
    "minui": "Unsigned minimum",
    "maxsi": "Signed maximum",
    "maxui": "Unsigned maximum",
    "addf": "Floating-point sum",
    "subf": "Floating-point difference",
    "mulf": "Floating-point product",
    "divf": "Floating-point quotient",
    "remf": "Floating-point remainder",
    "minimumf": "Floating-point minimum; NaN wins",
    "maximumf": "Floating-point maximum; NaN wins",
    "minnumf": "Floating-point minimum; NaN loses",
    "maxnumf": "Floating-point maximum; NaN loses",
}

_CASTS: Final = {
    "index_cast": "Between `index` and a signed integer",
    "index_castui": "Between `index` and an unsigned integer",
    "extsi": "Widen a signed integer",
    "extui": "Widen an unsigned integer",
    "trunci": "Keep an integer's low bits",
    "extf": "Widen a float",
    "truncf": "Narrow a float",
    "sitofp": "A signed integer as a float",
    "uitofp": "An unsigned integer as a float",
    "fptosi": "A float as a signed integer",
    "fptoui": "A float as an unsigned integer",
    "bitcast": "The same bits as another type",
}

_STD_NAMES: Final = {
    **{name: name for name in "addi subi muli addf subf mulf divf remf negf cmpi cmpf select".split()},  # noqa: SIM905
    **{name: name for name in ("index_cast", "trunci", "sitofp", "uitofp", "fptosi", "fptoui", "bitcast")},
    "divsi": "divi_signed divis",
    "divui": "divi_unsigned diviu",
    "remsi": "remi_signed remis",
    "remui": "remi_unsigned remiu",
    "ceildivsi": "ceildivi_signed",
    "floordivsi": "floordivi_signed",
    "andi": "and",
    "ori": "or",
    "xori": "xor",
    "shli": "shift_left",
    "shrsi": "shift_right_signed",
    "shrui": "shift_right_unsigned",
    "extsi": "sexti",
    "extui": "zexti",
    "extf": "fpext",
    "truncf": "fptrunc",
}

_ENUMS: Final = {
    "integer_predicate": ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"],
    "float_predicate": "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split(),  # noqa: SIM905
    "rounding": ["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"],
}

_FLAGS: Final = "(? exact | nneg | $roundingmode ?) (? overflow <..> | fastmath <..> ?) attrs"


def _cast(syntax: OpSyntax) -> SyntaxFault | None:
    source, result, name = (
        written_type(syntax, "in"),
        written_type(syntax, "results"),
        syntax.spec.name[len("arith.") :],
    )
    if source is None or result is None:
        return None
    shapes = [one.shape if isinstance(one, ShapedType) else None for one in (source, result)]
    one, other = (found.element if isinstance(found, ShapedType) else found for found in (source, result))
    if not one.bits or not other.bits:
        return None
    before, after = (19 if found.text == "tf32" else found.bits for found in (one, other))  # It is stored in 32.
    if name.startswith("index"):
        fits = (one is INDEX) != (other is INDEX) and is_of_class(one, "integer") and is_of_class(other, "integer")
    elif name == "bitcast":
        fits = before == after and INDEX not in (one, other)
    else:
        gives = "float" if name.endswith(("f", "fp")) else "integer"
        takes = "float" if name.endswith("f") or name.startswith("fp") else "integer"
        fits = is_of_class(one, takes) and is_of_class(other, gives) and INDEX not in (one, other)
        fits = fits and (before < after if name.startswith("ext") else before > after or "trunc" not in name)
    if fits and (shapes[0] is None) == (shapes[1] is None) and may_agree(shapes[0], shapes[1]):
        return None
    return type_flaw(syntax, f"`{syntax.name}` cannot turn `{source.text}` into `{result.text}`")


def _compare(syntax: OpSyntax) -> SyntaxFault | None:
    """Vectors and tensors are compared element by element."""
    found = written_type(syntax, "lhs")
    if not syntax.result_types and (found is None or isinstance(found, ShapedType)):
        syntax.result_types = [UNREAD]
    result = written_type(syntax, "results") if syntax.generic else None
    if result is not None and scalar_of(result).bits and scalar_of(result) is not I1:
        return type_flaw(syntax, f"a comparison gives `i1`, not `{result.text}`")
    return _alike(syntax, "lhs", ("rhs",))


def _alike(syntax: OpSyntax, model: str = "results", fields: tuple[str, ...] = ("lhs", "rhs")) -> SyntaxFault | None:
    for field in fields:
        use = syntax.fields.get(field)
        if isinstance(use, Use):
            use.wanted = written_type(syntax, model)
    return None


def _select(syntax: OpSyntax) -> SyntaxFault | None:
    for use in uses_in(syntax, "condition"):
        is_shaped = isinstance(use.type, ShapedType)
        if not syntax.generic and use.type is syntax.result_types[0]:
            use.type = None  # The form has one type, which was first tried as that of the condition.
        use.wanted = None if is_shaped or (use.type is not None and use.type.aliases) else I1
    return _alike(syntax, "results", ("true_value", "false_value"))


def _constant(syntax: OpSyntax) -> SyntaxFault | None:
    value = syntax.fields.get("value")
    found = value.type if isinstance(value, (IntAttr, TextAttr)) else None
    if value is None or found is None or not found.bits:
        return None
    result = written_type(syntax, "results") if syntax.generic else None
    if result is not None and result.bits and result.text != found.text:
        return type_flaw(syntax, f"this constant is of type `{found.text}`, and its result is `{result.text}`", value)
    if isinstance(value, IntAttr) and is_of_class(found, "float"):
        is_bits = syntax.text.startswith("0x", value.start)
        return None if is_bits else type_flaw(syntax, f"a constant of `{found.text}` needs a decimal point", value)
    if not is_of_class(found, "float") and not (is_of_class(found, "integer") and isinstance(value, IntAttr)):
        return type_flaw(
            syntax, f"an integer constant is a whole number of a signless type, and this is `{found.text}`", value
        )
    if isinstance(value, IntAttr) and not -(1 << max(found.bits - 1, 0)) <= value.value < 1 << found.bits:
        return flaw(syntax, f"{value.value} does not fit `{found.text}`", value)
    return None


def _computes(
    name: str,
    summary: str,
    fields: str,
    form: str,
    results: str = "1",
    verify: Callable[[OpSyntax], SyntaxFault | None] = _alike,
) -> OpSpec:
    if verify is _alike or verify is _compare:
        fields = fields.replace(":value", f":value:{'float' if name.endswith('f') else 'integer'}")
    fields += " roundingmode:rounding"
    old, flags = std(*_STD_NAMES.get(name, "").split()), "overflowFlags fastmath isExact nonNeg"
    return OpSpec(
        f"arith.{name}",
        f"{summary}.",
        fields,
        (form,),
        Effect.COMPUTE,
        results,
        old,
        enums=_ENUMS,
        attributes=flags,
        verify=verify,
    )


OPS: Final[list[OpSpec]] = [
    OpSpec(
        "arith.constant",
        "A constant.",
        fields="value:attr",
        forms=("attrs (| $value:symbol : type(results) | $value |)",),
        effect=Effect.CONSTANT,
        results="1",
        other_names=std("constant"),
        templates={"value": "~0~ : ~type~"},
        verify=_constant,
    ),
    *[
        _computes(name, summary, "lhs:value rhs:value", f"$lhs , $rhs {_FLAGS} : type(lhs,rhs,results)")
        for name, summary in _BINARY.items()
    ],
    *[
        _computes(name, summary, "in:value", f"$in {_FLAGS} : type(in) to type(results)", verify=_cast)
        for name, summary in _CASTS.items()
    ],
    *[
        _computes(
            name,
            f"Compare two {kind}s",
            f"lhs:value rhs:value predicate:{kind}_predicate",
            f"$predicate , $lhs , $rhs {_FLAGS} : type(lhs,rhs)",
            "i1",
            _compare,
        )
        for name, kind in (("cmpi", "integer"), ("cmpf", "float"))
    ],
    _computes("negf", "Floating-point negation", "in:value", f"$in {_FLAGS} : type(in,results)"),
    _computes(
        "select",
        "One of two values, by a condition",
        "condition:value true_value:value false_value:value",
        "$condition , $true_value , $false_value attrs : (? type(condition) , ?) type(results)",
        verify=_select,
    ),
]
