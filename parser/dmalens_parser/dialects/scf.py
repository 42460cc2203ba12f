"""The `scf` dialect."""

from typing import Final

from dmalens_parser.demands import flaw, uses_in
from dmalens_parser.spec import Effect, OpSpec
from dmalens_parser.syntax import OpSyntax, SyntaxFault
from dmalens_parser.types import INDEX


def carry_values(syntax: OpSyntax) -> SyntaxFault | None:
    """What a counted loop begins with has the types of its results."""
    inits, results = uses_in(syntax, "inits"), syntax.result_types
    if len(inits) != len(results):
        return flaw(syntax, f"this loop carries {len(inits)} values, and has types for {len(results)}")
    for at, use in enumerate(inits):
        use.wanted = results[at]
    return None


def _count(syntax: OpSyntax) -> SyntaxFault | None:
    """The bounds, the step and the counter have one type."""
    bounds = [use for field in ("lower", "upper", "step") for use in uses_in(syntax, field)]
    counted = (bounds[0].type if bounds else None) or INDEX
    for use in bounds:
        use.wanted = counted
    if syntax.arguments:
        syntax.arguments[0].type = counted
    return carry_values(syntax)


def _branch(syntax: OpSyntax) -> SyntaxFault | None:
    if syntax.result_types and len(syntax.regions) < 2:
        return flaw(syntax, "an `scf.if` with results needs an `else`")
    return None


def _numbers(field: str) -> str:
    return f"( (*, (| ${field}:value | ${field}:int |) *) )"


OPS: Final[list[OpSpec]] = [
    OpSpec(
        "scf.for",
        "A counted loop. Its results are the values carried out of the last iteration.",
        fields="lower:value:integer upper:value:integer step:value:integer inits:values unsignedCmp:signedness",
        forms=(
            "(? $unsignedCmp ?) induction = $lower to $upper step $step"
            " (? iter_args assignments(inits) -> tuple(results) ?) (? : type(lower,upper,step) ?) region attrs",
        ),
        effect=Effect.FOR,
        other_names=("loop.for",),
        results="*",
        enums={"signedness": ["unsigned"]},
        verify=_count,
        traits="implicit_end",
        ends_with="scf.yield",
    ),
    OpSpec(
        "scf.while",
        "A loop whose first region decides, through `scf.condition`, whether the second runs.",
        fields="inits:values",
        forms=("(? assignments(inits) ?) : call(inits) region do region attributes",),
        effect=Effect.WHILE,
        results="*",
        traits="needs_end",
    ),
    OpSpec(
        "scf.if",
        "Run one of two regions.",
        fields="condition:value:i1",
        forms=("$condition (? -> tuple(results) ?) region (? else region ?) attrs",),
        effect=Effect.IF,
        other_names=("loop.if",),
        results="*",
        verify=_branch,
        traits="implicit_end",
        ends_with="scf.yield",
    ),
    OpSpec(
        "scf.index_switch",
        "Run the region whose case equals the index, or the default.",
        fields="index:value:index cases:int",
        forms=("$index attrs (? -> types(results) ?) (* case $cases region *) default region",),
        effect=Effect.SWITCH,
        results="*",
        traits="loosely_printed implicit_end",
        ends_with="scf.yield",
    ),
    OpSpec(
        "scf.execute_region",
        "Run a region once. It may have several blocks.",
        forms=("(? -> tuple(results) ?) (? no_inline ?) region attrs",),
        effect=Effect.INLINE,
        results="*",
        traits="needs_end",
    ),
    OpSpec(
        "scf.parallel",
        "A nest of loops whose iterations may run side by side. `scf.reduce` joins their values.",
        fields="lower:values:index upper:values:index step:values:index inits:values",
        forms=(
            "( (*, induction *) ) = ( $lower ) to ( $upper ) step ( $step )"
            " (? init ( $inits ) -> tuple(results) ?) region attrs",
        ),
        effect=Effect.UNKNOWN,
        results="*",
        traits="grid lenient",
    ),
    OpSpec(
        "scf.forall",
        "A nest of loops whose iterations run side by side.",
        fields="lower:numbers:index upper:numbers:index step:numbers:index inits:values",
        forms=(
            f"( (*, induction *) ) (| in {_numbers('upper')} | = {_numbers('lower')} to {_numbers('upper')}"
            f" step {_numbers('step')} |) region attrs",
        ),
        effect=Effect.UNKNOWN,
        results="*",
        renames="staticLowerBound=lower staticUpperBound=upper staticStep=step",
        traits="grid lenient",
    ),
    OpSpec(
        "scf.yield",
        "Hand values to the op around this region.",
        fields="operands:values",
        forms=("attrs (? $operands : types(operands) ?)",),
        effect=Effect.YIELD,
        other_names=("loop.yield", "loop.terminator"),
        traits="terminator",
        inside="scf.for scf.if scf.while scf.index_switch scf.execute_region scf.parallel",
    ),
    OpSpec(
        "scf.condition",
        "Go on with the loop if the condition holds, or leave it with these values.",
        fields="condition:value:i1 operands:values",
        forms=("( $condition ) attrs (? $operands : types(operands) ?)",),
        effect=Effect.YIELD,
        traits="terminator",
        inside="scf.while",
    ),
]
