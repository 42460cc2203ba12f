"""Answers the editor's and the pictures' questions about the ops of a design."""

from typing import Final

from dmalens_analysis.aie.ide.hints import push_hints, transfer_hints
from dmalens_analysis.aie.ide.hover import Hover, real_depths
from dmalens_analysis.aie.pictures.grid import device_of, grid_of
from dmalens_analysis.aie.pictures.patterns import aie_pattern
from dmalens_analysis.aie.subjects import target_in
from dmalens_analysis.aie.survey import trace_of
from dmalens_analysis.ide import outline
from dmalens_analysis.ide.facts import Facts, Hint
from dmalens_analysis.ide.quantities import short_size
from dmalens_analysis.pictures.iterations import Given
from dmalens_analysis.pictures.places import Data
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.aie.effects import Aie, has_aie_effect
from dmalens_parser.dialects.aie.trace import WORDS
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect, OpSpec
from dmalens_parser.types import INDEX
from dmalens_parser.walks import ancestors
from dmalens_sim.aie.model.budgets import Budgets
from dmalens_sim.aie.model.channels import channel_symbol
from dmalens_sim.aie.model.design import Design, declared
from dmalens_sim.aie.model.fifos import PRODUCER
from dmalens_sim.aie.model.targets import TARGETS
from dmalens_sim.aie.model.tasks import configures_of, descriptors_of, is_configure, task_name
from dmalens_sim.model.outcome import Outcome

_TILES: Final = ("tile", "producer", "consumers", "via")
_CHANNELS: Final = ("alloc", "metadata")
_FIFOS: Final = ("objFifo_name", "objfifo", "fifoIns", "fifoOuts")

_IN_ELEMENTS: Final = "offset offsets len strides src_offsets dst_offsets pad_dimensions"
_LAYOUTS: Final = "dimensions dimensionsToStream dimensionsFromStreamPerConsumer"
_UNITS: Final = (
    dict.fromkeys(_IN_ELEMENTS.split(), "in elements")
    | dict.fromkeys(_LAYOUTS.split(), "outermost first, with strides in elements")
    | dict.fromkeys(["elemNumber", "size"], "in objects")
    | dict.fromkeys(["address", "addr", "arg_plus"], "in bytes")
    | {"sizes": "in steps, outermost first", "repeat_count": "in runs after the first"}
)
_OWN_UNITS: Final = {
    ("aiex.npu.dma_memcpy_nd", "offsets"): "in steps of each dimension's stride",
}


class AieFacts(Facts):
    def __init__(self) -> None:
        self._static_ids: dict[Op, dict[object, dict[int, Op]]] = {}  # by device
        self._budgets: dict[Op, Budgets] = {}

    def about(self, file: File, op: Op) -> list[str]:
        target = target_in(file, op)
        return [] if target is None else Hover(op, target, file.legacy).lines()

    def fifo_of(self, op: Op) -> Op | None:
        return op if op.effect() is Aie.FIFO else declared(op, "objFifo_name")

    def hints(self, file: File, op: Op) -> list[Hint]:
        target = target_in(file, op) if has_aie_effect(op) else None
        if target is None:
            return []
        return transfer_hints(op, target, self._static_ids) + push_hints(op, target, file.legacy)

    def completions(self, op: Op) -> dict[Op, dict[Op, None]]:
        trace = trace_of(op)
        return {} if trace is None else trace.finished_by

    def starts_of(self, op: Op) -> list[Op]:
        """A descriptor or a configure stands for all the starts of its task."""
        trace, task = trace_of(op), op.enclosing(Aie.CONFIGURE) if op.effect() is Aie.DESCRIPTOR else op
        return [op] if trace is None or task is None else [op, *trace.starts.get(task, [])]

    def start_name(self, start: Op, line: str) -> str:
        if start.operand("task") is not None or start.results:
            return task_name(start)
        symbol = channel_symbol(start)
        return line if symbol is None else f"`@{symbol.name}` of {line}"

    def outline_kind(self, op: Op) -> str:
        effect = op.spec.effect
        if effect is Aie.FIFO or effect is Aie.ALLOCATION:
            return outline.CHANNEL
        if effect is Aie.CONFIGURE or effect is Aie.CONFIGURE_AND_START:
            return outline.TASK
        return outline.TILE if effect is Aie.TILE else ""

    def outline_detail(self, file: File, op: Op) -> str:
        device, target = op.parent, target_in(file, op)
        if device is None or target is None or op.effect() is not Aie.FIFO:
            return ""
        if device not in self._budgets:
            self._budgets[device] = Budgets(Design(device, target, to_run=False))
        fifo = self._budgets[device].fifos.get(op)
        if fifo is None:
            return ""
        depths = dict.fromkeys([str(depth) for _, depth in real_depths(fifo, self._budgets[device])])
        return f"objects of {short_size(fifo.bytes_at(PRODUCER))}" + (
            f", depth {' and '.join(depths)}" if depths else ""
        )

    def unit_of(self, spec: OpSpec, field: str) -> str:
        return _OWN_UNITS.get((spec.name, field), _UNITS.get(field, ""))

    def is_near(self, named: Op, around: Op) -> bool:
        """A core can use only the fifos that have an end on its tile."""
        cores = [op for op in [around, *ancestors(around)] if op.spec.name == "aie.core"]
        return bool(cores) and cores[0].operand("tile") in named.operands

    def words(self, spec: OpSpec, field: str) -> dict[str, str]:
        if spec.name.startswith("aie.trace."):
            return dict.fromkeys(WORDS.get(field, []), field)
        if spec.effect is not Aie.DEVICE or field != "device":
            return {}
        current = [target for target in TARGETS.values() if target.architecture.released and not target.removed]
        return {
            target.name: f"{target.architecture.name}, {target.columns} columns by {target.rows} rows"
            for target in sorted(current, key=lambda target: not target.name.startswith("npu"))
        }

    def is_handle(self, value: Value) -> bool:
        return value.is_result and value.owner.spec.dialect.startswith("aie") and value.owner.spec.results == "index"

    def fits_operand(self, spec: OpSpec, field: str, value: Value) -> bool | None:
        owner, is_index = value.owner, value.type() is INDEX
        made_by = owner.effect() if value.is_result else Effect.UNKNOWN
        if field in _TILES or (field in ("source", "dest") and spec.effect is Effect.NONE):
            # A core or a DMA program may stand for its tile.
            may_fit = self.is_handle(value) and bool(owner.regions) and not has_aie_effect(owner)
            return made_by is Aie.TILE or (None if may_fit else False)
        if field == "task":
            is_carried = made_by in (Effect.FOR, Effect.IF, Effect.WHILE) or not (
                value.is_result or owner.spec.callable
            )
            return (value.is_result and is_configure(owner)) or (None if is_carried and is_index else False)
        if field == "lock":
            is_passed = not value.is_result and is_index and owner.spec.effect is not Aie.SEQUENCE
            return owner.spec.name == "aie.lock" or (None if is_passed else False)
        return None

    def fits_symbol(self, spec: OpSpec, field: str, named: Op) -> bool:
        effect = named.spec.effect
        if field in _CHANNELS or (field == "symbol" and spec.effect is Aie.WAIT):
            return effect is Aie.ALLOCATION or effect is Aie.FIFO or named.spec.name == "aie.route_endpoint"
        if field in _FIFOS:
            return effect is Aie.FIFO or named.spec.name.endswith("_endpoint")
        if spec.effect is Aie.RELOAD:
            return effect is Aie.DEVICE
        if field == "symbol" and spec.effect is Aie.CONFIGURE_AND_START:
            return named.spec.name == "aie.bd_chain"
        if field == "runtime_sequence_symbol":
            return effect is Aie.SEQUENCE
        return named.spec.name.endswith(field.rpartition("_")[2]) if field.endswith(("parameter", "lock")) else True

    def pattern(self, file: File, op: Op, given: Given) -> Data | None:
        return aie_pattern(op, target_in(file, op), given)

    def transfers_behind(self, op: Op) -> list[Op]:
        """Returns the descriptors of the task that an op configures, is part of, starts or awaits."""
        if op.effect() in (Aie.START, Aie.AWAIT, Aie.FREE):
            configures = configures_of(op)
        else:
            configures = [one for one in (op, op.parent) if one is not None and is_configure(one)]
        return [descriptor for configure in configures for descriptor in descriptors_of(configure)]

    def draw(self, file: File, runs: dict[Op, Outcome], page: Data) -> dict[Op, Data]:
        """Each run shows the tiles of its device, and a device that has no run shows them on its own."""
        devices = [unit.op for unit in file.units if device_of(unit.op) is unit.op]
        grids = {device: grid for device in devices if (grid := grid_of(device, file))}
        page["grids"] = list(grids.values())
        simulated = {device_of(entry) for entry in runs}
        subjects = [*runs, *[device for device in grids if device not in simulated]]
        return {op: {"grid": list(grids).index(device)} for op in subjects if (device := device_of(op)) in grids}
