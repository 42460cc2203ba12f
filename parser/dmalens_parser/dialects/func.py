"""The `func` dialect."""

from typing import Final

from dmalens_parser.attributes import StringAttr
from dmalens_parser.demands import flaw
from dmalens_parser.dialects.std import std
from dmalens_parser.spec import Effect, OpSpec
from dmalens_parser.syntax import OpSyntax, SyntaxFault


def _declare(syntax: OpSyntax) -> SyntaxFault | None:
    visibility = syntax.fields.get("sym_visibility")
    is_public = not isinstance(visibility, StringAttr) or visibility.value == "public"
    if is_public and not syntax.regions and syntax.name == syntax.spec.name and not syntax.generic:
        return flaw(syntax, "a function with no body must be `private`", syntax.fields.get("sym_name"))
    return None


OPS: Final[list[OpSpec]] = [
    OpSpec(
        "func.func",
        "A function. Without a body it is defined elsewhere.",
        fields="sym_name:name sym_visibility:visibility",
        forms=("(? $sym_visibility ?) $sym_name signature attributes (? region ?)",),
        effect=Effect.FUNCTION,
        other_names=("func", "builtin.func"),
        traits="callable isolated needs_end",
        enums={"visibility": ["public", "private", "nested"]},
        attributes="function_type arg_attrs res_attrs",
        verify=_declare,
    ),
    OpSpec(
        "func.call",
        "Call a function by name.",
        fields="operands:values callee:symbol",
        forms=("(| $callee | $callee:attr |) ( $operands ) (? <..> ?) attrs : call(operands)",),
        effect=Effect.CALL,
        results="*",
        other_names=std("call"),
        templates={"callee": "~@callee~"},
    ),
    OpSpec(
        "func.call_indirect",
        "Call a function value.",
        fields="callee:value operands:values",
        forms=("$callee ( $operands ) (? <..> ?) attrs : call(operands)",),
        effect=Effect.UNKNOWN,
        results="*",
        other_names=std("call_indirect"),
    ),
    OpSpec(
        "func.constant",
        "A function as a value.",
        fields="value:symbol",
        forms=("attrs $value : type(results)",),
        results="1",
    ),
    OpSpec(
        "func.return",
        "Leave the function with these values.",
        fields="operands:values",
        forms=("attrs (? $operands : types(operands) ?)",),
        effect=Effect.RETURN,
        other_names=std("return"),
        traits="terminator",
        inside="func.func",
    ),
]
