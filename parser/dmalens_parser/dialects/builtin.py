"""The `builtin` dialect."""

from typing import Final

from dmalens_parser.spec import Effect, OpSpec

OPS: Final[list[OpSpec]] = [
    OpSpec(
        "builtin.module",
        "A container of ops, with its own symbols.",
        fields="sym_name:name",
        forms=("(? $sym_name ?) attributes region",),
        effect=Effect.MODULE,
        other_names=("module",),
        traits="container isolated symbol_table graph",
    ),
    OpSpec(
        "builtin.unrealized_conversion_cast",
        "A change of type that a later pass must remove.",
        fields="inputs:values",
        forms=("$inputs (? : types(inputs) ?) to (? types(results) ?) attrs",),
        results="*",
        other_names=("unrealized_conversion_cast",),
    ),
]
