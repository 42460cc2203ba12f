"""The `scf` dialect."""

from typing import Final

from dmalens_parser.spec import Effect, OpSpec

OPS: Final[list[OpSpec]] = [
    OpSpec(
        "scf.for",
        "A counted loop. Its results are the values carried out of the last iteration.",
        fields="lower:value upper:value step:value inits:values unsignedCmp:signedness",
        forms=(
            "(? $unsignedCmp ?) induction = $lower to $upper step $step"
            " (? iter_args assignments(inits) -> tuple(results) ?) (? : type(lower,upper,step) ?) region attrs",
        ),
        effect=Effect.FOR,
        other_names=("loop.for",),
        results="*",
        enums={"signedness": ["unsigned"]},
    ),
    OpSpec(
        "scf.while",
        "A loop whose first region decides, through `scf.condition`, whether the second runs.",
        fields="inits:values",
        forms=("(? assignments(inits) ?) : call(inits) region do region attributes",),
        effect=Effect.WHILE,
        results="*",
    ),
    OpSpec(
        "scf.if",
        "Run one of two regions.",
        fields="condition:value",
        forms=("$condition (? -> tuple(results) ?) region (? else region ?) attrs",),
        effect=Effect.IF,
        other_names=("loop.if",),
        results="*",
    ),
    OpSpec(
        "scf.index_switch",
        "Run the region whose case equals the index, or the default.",
        fields="index:value cases:int",
        forms=("$index attrs (? -> types(results) ?) (* case $cases region *) default region",),
        effect=Effect.SWITCH,
        results="*",
        traits="loosely_printed",
    ),
    OpSpec(
        "scf.execute_region",
        "Run a region once. It may have several blocks.",
        forms=("(? -> tuple(results) ?) (? no_inline ?) region attrs",),
        effect=Effect.INLINE,
        results="*",
    ),
    OpSpec(
        "scf.yield",
        "Hand values to the op around this region.",
        fields="operands:values",
        forms=("attrs (? $operands : types(operands) ?)",),
        effect=Effect.YIELD,
        other_names=("loop.yield", "loop.terminator"),
        traits="terminator",
    ),
    OpSpec(
        "scf.condition",
        "Go on with the loop if the condition holds, or leave it with these values.",
        fields="condition:value operands:values",
        forms=("( $condition ) attrs (? $operands : types(operands) ?)",),
        effect=Effect.YIELD,
        traits="terminator",
    ),
]
