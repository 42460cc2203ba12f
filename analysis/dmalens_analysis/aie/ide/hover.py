"""What is true of one AIE op in its design: its transfers, channels, fifo depths and tile budgets."""

from typing import Final

from dmalens_analysis.aie.ide.uses import ids_of_sequences, uses_of
from dmalens_analysis.aie.survey import trace_of
from dmalens_analysis.ide.quantities import MOST_LISTED, describe_walk, listed, moved, short_size
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import lookup
from dmalens_sim.aie.model.budgets import Budgets, buffer_bytes
from dmalens_sim.aie.model.channels import MM2S, SHIM_SUFFIX, Channel, channel_of, channel_symbol
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.design import PROGRAMS, Design, Tile, declared, tile_behind
from dmalens_sim.aie.model.fifos import PRODUCER, Fifo
from dmalens_sim.aie.model.ids import static_ids
from dmalens_sim.aie.model.routes import Routes
from dmalens_sim.aie.model.targets import WORD, Target, TileKind, TileLimits
from dmalens_sim.aie.model.tasks import configures_of, flag, own_repeat, pushes_for, repeat_of
from dmalens_sim.aie.model.transfers import Transfer, transfer_at, transfers_of
from dmalens_sim.engine.agents import UndecidedError
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import counted

_TASK_OPS: Final = (Aie.CONFIGURE, Aie.CONFIGURE_AND_START, Aie.START, Aie.AWAIT, Aie.FREE)
_CHANNEL_OPS: Final = (Aie.MEMCPY, Aie.PUSH, Aie.ALLOCATION, Aie.RESET)


def run_count(op: Op) -> int | None:
    """Returns how many times a start, push or memcpy runs its descriptors."""
    if op.effect() is Aie.MEMCPY:
        sizes = CONSTANTS.listed(op, "sizes")
        return sizes[0] if len(sizes) == 4 else None
    repeat = own_repeat(op) if op.effect() in (Aie.PUSH, Aie.STATIC_START) else repeat_of(op)
    return None if repeat is None or repeat.count is None or repeat.count < 0 else repeat.count + 1


def push_count(op: Op, runs: int, target: Target, legacy: bool) -> int | None:
    """Returns how many pushes a start becomes, or None where the compiler does not split it."""
    most = target.architecture.max_repeat
    return pushes_for(runs - 1, most) if most and not legacy and op.effect() in _TASK_OPS else None


def descriptor_ids(op: Op, statics: dict[object, dict[int, Op]]) -> list[int]:
    """Returns the ids that the compiler gives a descriptor, on any path."""
    trace = trace_of(op)
    if trace is not None:
        return list(trace.ids.get(op, {}))
    return [number for taken in statics.values() for number, holder in taken.items() if holder is op]


def real_depths(fifo: Fifo, budgets: Budgets) -> list[tuple[int, int]]:
    """Returns each end that has a pool of its own, with the objects that it gets."""
    ends = [
        end
        for end, tile in enumerate(fifo.tiles[: 1 if fifo.is_in_shared_memory() else None])
        if tile.kind is not TileKind.SHIM
    ]
    return [(end, budgets.objects[fifo.op, end]) for end in ends if (fifo.op, end) in budgets.objects]


class Hover:
    def __init__(self, op: Op, target: Target, legacy: bool) -> None:
        self._legacy = legacy
        self._op = op
        self._target = target
        self._device = op.enclosing(Aie.DEVICE) or op.enclosing(Effect.MODULE) or op
        self._design = Design(self._device, target, to_run=False)

    def lines(self) -> list[str]:
        op, effect, name = self._op, self._op.effect(), self._op.spec.name
        architecture = self._target.architecture
        if effect is Aie.DEVICE:
            target = self._target
            return [f"`{target.name}`: {architecture.name}, {target.columns} columns by {target.rows} rows"]
        if effect is Aie.TILE or name == "aie.core" or name in PROGRAMS:
            return self._tile(tile_behind(op.results[0] if op.results else op.operand("tile"), self._target))
        if effect is Aie.FIFO or op.get("objFifo_name") is not None:
            return self._fifo(op if effect is Aie.FIFO else declared(op, "objFifo_name"))
        if name == "aie.buffer" and (size := buffer_bytes(op)):
            tile = tile_behind(op.operand("tile"), self._target)
            return [f"{counted(size, 'byte')}" + ("" if tile is None else f" of {tile.describe()}")]
        if effect is Aie.DESCRIPTOR or effect is Aie.MEMCPY:
            transfer = transfer_at(op, self._target)
            return [] if transfer is None else self._transfer(transfer)
        if effect in _TASK_OPS:
            return self._task()
        if effect is Aie.STATIC_START:
            return self._static_channel(op) + self._runs(op)
        if effect in _CHANNEL_OPS or (effect is Aie.WAIT and channel_symbol(op) is not None):
            return self._channel(op) + (self._runs(op) if effect is Aie.PUSH else [])
        return []

    def _tile(self, tile: Tile | None) -> list[str]:
        if tile is None or not 0 <= (tile.row or 0) < self._target.rows:
            return []
        budget = Budgets(self._design).of(tile)
        facts = [f"A {tile.kind.value} of `{self._target.name}`"]
        if tile.kind is TileKind.SHIM and tile.column is not None and tile.column not in self._target.dma_columns:
            return [*facts, "It has no DMA"]
        for use in uses_of(budget, ids_of_sequences(self._design, self._legacy)[tile.key()]):
            facts.append(use.describe() + (f": {listed(use.holders)}" if use.holders else ""))
        return [*facts, self._limits(tile.kind, budget.limits)]

    def _limits(self, kind: TileKind, limits: TileLimits) -> str:
        parts = [counted(limits.dimensions, "dimension")]
        if limits.dimensions > 1:
            parts += [f"sizes up to {limits.max_size():,}", f"strides up to {limits.max_stride():,} words"]
        parts.append(f"a length under {short_size((limits.max_words + 1) * WORD)}")
        return f"Limits of a descriptor on a {kind.value}: {', '.join(parts)}"

    def _fifo(self, op: Op | None) -> list[str]:
        budgets = Budgets(self._design)
        fifo = None if op is None else budgets.fifos.get(op)
        if fifo is None:
            return []
        ends = listed([tile.describe() for tile in fifo.tiles[1:]])
        way = {True: ", through shared memory", False: ", by DMA", None: ""}[fifo.is_in_shared_memory()]
        facts = [
            f"{fifo.name}: from {fifo.tiles[PRODUCER].describe()} to {ends}{way}",
            f"An object is {counted(fifo.bytes_at(PRODUCER), 'byte')} (`{fifo.type.text}`)",
        ]
        for end, depth in real_depths(fifo, budgets)[: MOST_LISTED + 1]:
            where = "" if fifo.is_in_shared_memory() else f" on {fifo.tiles[end].describe()}"
            size = short_size(depth * fifo.bytes_at(end))
            facts.append(f"Real depth{where}: {depth} ({size}){_why_depth(fifo, end, depth)}")
        return facts

    def _transfer(self, transfer: Transfer) -> list[str]:
        op, holder, facts = transfer.op, transfer.holder, list[str]()
        if transfer.length is not None and transfer.length >= 0:
            element = "" if transfer.type is None else transfer.type.element.text
            facts.append(f"Moves {moved(transfer.length, transfer.unit, element)} in each run")
        walk = transfer.walk()
        if walk is not None and not transfer.moves_at_run_time():
            buffer = "its buffer" if transfer.buffer is None else f"`{transfer.buffer.definition.name}`"
            facts += describe_walk(walk, buffer, transfer.capacity)
        if transfer.form is Form.STATIC:
            facts += self._static_channel(holder) if holder.effect() is Aie.STATIC_START else []
        else:
            facts += self._channel(holder) + self._runs(holder)
        if ids := descriptor_ids(op, static_ids(self._device, self._target)):
            facts.append(f"Descriptor id: {listed([str(number) for number in ids])}")
        if transfer.kind is not None and transfer.limits is not None:
            facts.append(self._limits(transfer.kind, transfer.limits))
        return facts

    def _task(self) -> list[str]:
        op, configures = self._op, configures_of(self._op)
        facts = list(dict.fromkeys([fact for configure in configures for fact in self._channel(configure)]))
        if op.effect() is Aie.AWAIT or op.effect() is Aie.FREE:
            return facts
        facts += self._runs(op)
        chain = transfers_of(configures[0], self._target) if len(configures) == 1 else []
        if chain and all(one.unit and one.length is not None for one in chain):
            size, runs = sum([one.unit * (one.length or 0) for one in chain]), run_count(op) or 1
            total = f", {size * runs:,} in all" if runs > 1 else ""
            facts.append(f"Moves {counted(size, 'byte')} in each run{total}, with {counted(len(chain), 'descriptor')}")
        tokens = {flag(configure, "issue_token") and not flag(op, "no_token") for configure in configures}
        return facts + (["Issues a token" if True in tokens else "Issues no token"] if len(tokens) == 1 else [])

    def _runs(self, op: Op) -> list[str]:
        runs = run_count(op)
        if runs is None:
            return []
        pushes = push_count(op, runs, self._target, self._legacy)
        text = f"Runs {'up to ' if op.get('repeat_parameter') else ''}{counted(runs, 'time')}"
        return [text if pushes is None else f"{text}, in {counted(pushes, 'push', 'pushes')}"]

    def _channel(self, op: Op) -> list[str]:
        channel = channel_of(op)
        placed = Channel(channel.column, channel.row, channel.direction, channel.index)
        detail = placed.describe() if placed.is_placed() else channel.direction
        text = f"Channel: {channel.describe()}" + (f" ({detail})" if channel.symbol and detail else "")
        named = lookup(op, (channel.symbol or "").removesuffix(SHIM_SUFFIX))
        fifo = next((one for one in named if one.effect() is Aie.FIFO), None)
        return [text, *(self._along_routes(channel) if fifo is None else self._along_fifos(fifo, channel.direction))]

    def _static_channel(self, start: Op) -> list[str]:
        tile = None if start.parent is None else tile_behind(start.parent.operand("tile"), self._target)
        if tile is None or start.integer("channel") is None:
            return []
        channel = Channel(tile.column, tile.row, start.string("direction"), start.integer("channel"))
        channel.owner = tile.op
        return [f"Channel: {channel.describe()}", *self._along_routes(channel)]

    def _along_routes(self, channel: Channel) -> list[str]:
        try:
            routes = Routes(self._design)
        except UndecidedError:
            return []
        tile = channel.owner if channel.column is None or channel.row is None else (channel.column, channel.row)
        own, is_source = (tile, "DMA", channel.index), channel.direction == MM2S
        others: list[str] = []
        for dest, sources in routes.incoming.items():
            for source in sources:
                near, far = (source, dest) if is_source else (dest, source)
                if (near[0].key(), near[1], near[2]) == own:
                    port = ("S2MM channel" if is_source else "MM2S channel") if far[1] == "DMA" else f"{far[1]} port"
                    others.append(f"{port} {far[2]} of {far[0].describe()}")
        return [f"{'Leads to' if is_source else 'Comes from'} {listed(others)}"] if others else []

    def _along_fifos(self, op: Op, direction: str | None) -> list[str]:
        """Follows the data through every link, to the tiles where it is used or made."""
        fifos = Budgets(self._design).fifos
        if op not in fifos or direction is None:
            return []
        is_source = direction == MM2S
        chain, ends = [fifos[op]], list[str]()
        for fifo in chain:
            for end in range(1, len(fifo.tiles)) if is_source else range(1):
                link = fifo.links.get(end)
                if link is None:
                    ends.append(fifo.tiles[end].describe())
                else:
                    chain += [one for one in (link.outputs if is_source else link.inputs) if one not in chain]
        through = f", through {listed([fifo.name for fifo in chain[1:]])}" if len(chain) > 1 else ""
        places = listed(list(dict.fromkeys(ends)))
        return [f"{'Leads to' if is_source else 'Comes from'} {places}{through}"] if ends else []


def _why_depth(fifo: Fifo, end: int, depth: int) -> str:
    if depth == fifo.depths[end]:
        return ""
    cause = (
        "a link shares one pool" if end in fifo.links else f"its core holds up to {fifo.largest_acquire[end]} at once"
    )
    return f", not the declared {fifo.depths[end]}, because {cause}"
