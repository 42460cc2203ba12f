from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules.examples import in_sequence
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_parser.attributes import SymbolAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op
from dmalens_parser.symbols import lookup, symbol_span
from dmalens_sim.aie.model.design import tile_behind
from dmalens_sim.aie.model.targets import TileKind

_CHANNELS: Final = ("aie.shim_dma_allocation", "aie.objectfifo", "aie.route_endpoint", "aie.objectfifo.dma_endpoint")
_FIFO: Final = ("aie.objectfifo",)
_PARAMETER: Final = ("aiex.scratchpad_parameter",)
_ENDPOINTS: Final = ("aie.route_endpoint", "aie.objectfifo.dma_endpoint")
# By field: what it must name, in words and as ops.
_WANTED: Final[dict[str, tuple[str, tuple[str, ...]]]] = {
    "metadata": ("a shim allocation or a fifo", _CHANNELS),
    "alloc": ("a shim allocation or a fifo", _CHANNELS),
    "aiex.npu.dma_wait": ("a shim allocation or a fifo", _CHANNELS),
    "aiex.configure": ("a device", ("aie.device",)),
    "device_ref": ("a device", ("aie.device",)),
    "runtime_sequence_symbol": ("a runtime sequence", ("aie.runtime_sequence",)),
    "aiex.dma_start_bd_chain": ("an `aie.bd_chain`", ("aie.bd_chain",)),
    "aiex.dma_start_bd_chain_for": ("an `aie.bd_chain`", ("aie.bd_chain",)),
    "objfifo": ("a fifo", (*_FIFO, *_ENDPOINTS)),
    "objFifo_name": ("a fifo", (*_FIFO, "aie.objectfifo.core_endpoint")),
    "fifoIns": ("a fifo", _FIFO),
    "fifoOuts": ("a fifo", _FIFO),
    "buffer": ("a buffer", ("aie.buffer", "aie.external_buffer", "memref.global")),
    "lock": ("a lock", ("aie.lock",)),
    "trace": ("a trace", ("aie.trace",)),
    "pool": ("a pool", ("aie.objectfifo.pool",)),
    "source": ("an endpoint", _ENDPOINTS),
    "destinations": ("an endpoint", _ENDPOINTS),
    "parameter": ("a scratchpad parameter", _PARAMETER),
    "offset_parameter": ("a scratchpad parameter", _PARAMETER),
    "length_parameter": ("a scratchpad parameter", _PARAMETER),
    "repeat_parameter": ("a scratchpad parameter", _PARAMETER),
}


def check(scope: Scope) -> Findings:
    for op in scope.ops:
        if not op.syntax.symbols or not op.spec.name.startswith("aie"):
            continue
        for field in op.syntax.fields:
            wanted = _WANTED.get(op.spec.name if field == "symbol" else field)
            for symbol in op.items(field):
                if wanted is not None and isinstance(symbol, SymbolAttr) and not symbol.nested:
                    yield from _judge(scope, op, symbol, wanted[0], wanted[1])


def _judge(scope: Scope, op: Op, symbol: SymbolAttr, words: str, kinds: tuple[str, ...]) -> list[Finding]:
    found = lookup(op, symbol.name)
    if not found or any(one.syntax.guessed or one.syntax.fault is not None for one in found):
        return []
    fitting = [one for one in found if one.spec.name in kinds]
    if not fitting:
        message = f"`@{symbol.name}` is defined by `{found[0].syntax.name}`, and this needs {words}"
        finding = scope.rejected(op.span_of(symbol), message, "", [Note(symbol_span(found[0]), "defined here")])
        if kinds == _CHANNELS and found[0].spec.name == "memref.global":  # a later step may add its allocation
            finding.severity = WARNING
        return [finding]
    fifo = fitting[0]
    if kinds == _CHANNELS and len(fitting) == 1 and fifo.spec.effect is Aie.FIFO:
        ends = [tile_behind(end, scope.target) for end in [fifo.operand("producer"), *fifo.operand_list("consumers")]]
        if all(end is not None and end.kind is not TileKind.SHIM for end in ends):
            message = f"`@{symbol.name}` has no end on a shim, so the sequence cannot drive it"
            advice = "name the fifo that begins or ends on the shim"
            return [scope.rejected(op.span_of(symbol), message, advice, [Note(symbol_span(fifo), "defined here")])]
    return []


def _program(name: str) -> str:
    tiles = ["%shim = aie.tile(0, 0)", "%mem = aie.tile(0, 1)", "%core = aie.tile(0, 2)"]
    fifos = [
        examples.fifo("in", "%shim -> %mem", elements=64),
        examples.fifo("on", "%mem -> %core", elements=64),
        "aie.objectfifo.link [@in] -> [@on]([] [])",
    ]
    send = f"aiex.npu.dma_memcpy_nd(%data[0, 0, 0, 0][1, 1, 1, 64][0, 0, 0, 1]) {{id = 0 : i64, metadata = @{name}}}"
    return in_sequence(f"{send} : memref<64xi32>", declarations="\n".join(tiles + fifos))


RULE: Final = AieRule(
    code="wrong-symbol-kind",
    summary="A symbol that is defined, but is not what the op needs.",
    severity="error; warning for a global that has no allocation yet",
    explanation="""
A transfer or wait names a shim allocation, or a fifo with an end on a shim. `aiex.configure` names a device,
`aiex.run` one of that device's sequences, and so on for chains, fifos, pools, endpoints and parameters.
""",
    bad=_program("on"),
    good=_program("in"),
    on_hardware=check,
)
