"""`generate-dma`: move what affine loops touch of slow memory through fast buffers."""

from typing import Final

from dmalens_analysis.edit.passes import Option, Pass, PassCall, PassResult, RefusedError
from dmalens_analysis.edit.rounds import Rounds, targets_of
from dmalens_analysis.transfers.passes.capacity import fast_capacity
from dmalens_analysis.transfers.passes.placement import Placement, is_slow_access
from dmalens_analysis.transfers.passes.staging import Staging
from dmalens_analysis.transfers.passes.writer import Writer
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_parser.walks import holder_of

_NAME: Final = "generate-dma"
_NOT_GIVEN: Final = -1


def _number(call: PassCall, option: str) -> int:
    value = call.options[option]
    assert isinstance(value, int)
    return int(value)


def _generate(writer: Writer, op: Op, rounds: Rounds[Writer]) -> None:
    call = rounds.call
    slow, fast, capacity = [_number(call, name) for name in ("slow-mem-space", "fast-mem-space", "fast-mem-capacity")]
    if fast <= slow:
        raise RefusedError(op, f"`fast-mem-space` is {fast}, and must be higher than `slow-mem-space`, which is {slow}")
    tag_space = _number(call, "tag-mem-space") if call.options["generate-dma"] else None
    placement = Placement(op, slow, fast, fast_capacity(call.config) if capacity == _NOT_GIVEN else capacity * 1024)
    placement.tag_bytes = 4 if tag_space == fast else 0
    placement.smallest = _number(call, "min-dma-transfer")
    placement.skips_strided_loops = bool(call.options["skip-non-unit-stride-loops"])
    for region in placement.plan():
        Staging(writer, region, fast, tag_space).write()
    for refusal in placement.left:
        rounds.leave(refusal)


def _run(call: PassCall) -> PassResult:
    rounds, slow = Rounds(call, _NAME, Writer), _number(call, "slow-mem-space")
    tops = [call.scope] if call.scope is not None and call.scope.effect() is Effect.AFFINE_FOR else []
    tops = tops or targets_of(call, lambda op: op.effect() is Effect.FUNCTION)
    targets = [op for op in tops if any(is_slow_access(inner, slow) for inner in op.descendants())]
    rounds.rewrite(targets, lambda writer, op: _generate(writer, op, rounds))
    rounds.sweep(("affine.apply",))
    return rounds.result(partly=True)


def _title(op: Op) -> str | None:
    is_ours = op.effect() is Effect.AFFINE_FOR and holder_of(op) is None
    applies = is_ours and any(is_slow_access(inner, 0) for inner in op.descendants())
    return "Generate transfers to fast memory for this loop" if applies else None


PASS: Final[Pass] = Pass(
    _NAME,
    "Transfer what each affine loop nest touches into fast buffers, and what it writes back out.",
    _run,
    [
        Option("slow-mem-space", 0),
        Option("fast-mem-space", 1),
        Option("tag-mem-space", 0),
        Option("fast-mem-capacity", _NOT_GIVEN),
        Option("min-dma-transfer", 0),
        Option("skip-non-unit-stride-loops", False),
        Option("generate-dma", True),
    ],
    _title,
)
