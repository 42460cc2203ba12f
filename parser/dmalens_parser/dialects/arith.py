"""The `arith` dialect."""

from typing import Final

from dmalens_parser.dialects.std import std
from dmalens_parser.spec import Effect, OpSpec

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


def _computes(name: str, summary: str, fields: str, form: str, results: str = "1") -> OpSpec:
    fields += " roundingmode:rounding"
    old = std(*_STD_NAMES.get(name, "").split())
    return OpSpec(f"arith.{name}", f"{summary}.", fields, (form,), Effect.COMPUTE, results, old, enums=_ENUMS)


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
    ),
    *[
        _computes(name, summary, "lhs:value rhs:value", f"$lhs , $rhs {_FLAGS} : type(lhs,rhs,results)")
        for name, summary in _BINARY.items()
    ],
    *[
        _computes(name, summary, "in:value", f"$in {_FLAGS} : type(in) to type(results)")
        for name, summary in _CASTS.items()
    ],
    *[
        _computes(
            name,
            f"Compare two {kind}s",
            f"lhs:value rhs:value predicate:{kind}_predicate",
            f"$predicate , $lhs , $rhs {_FLAGS} : type(lhs,rhs)",
            "i1",
        )
        for name, kind in (("cmpi", "integer"), ("cmpf", "float"))
    ],
    _computes("negf", "Floating-point negation", "in:value", f"$in {_FLAGS} : type(in,results)"),
    _computes(
        "select",
        "One of two values, by a condition",
        "condition:value true_value:value false_value:value",
        "$condition , $true_value , $false_value attrs : (? type(condition) , ?) type(results)",
    ),
]
