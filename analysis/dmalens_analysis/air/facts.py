"""What is true of AIR's ops: what a transfer moves, who is at the other end, and whether the channel is in balance."""

from math import prod

from dmalens_analysis.air.pictures.channels import channel_graph
from dmalens_analysis.air.pictures.patterns import air_pattern
from dmalens_analysis.air.volumes import balance_of, bytes_of, elements_of, points_of
from dmalens_analysis.ide.facts import BYTES, Facts, Hint
from dmalens_analysis.ide.outline import CHANNEL
from dmalens_analysis.ide.quantities import describe_walk, listed, moved, short_size
from dmalens_analysis.pictures.iterations import Given
from dmalens_analysis.pictures.places import Data
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.air.effects import (
    L3,
    Air,
    is_channel_op,
    is_hierarchy,
    is_token,
    level_of,
    lists_of,
    sides_of,
)
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import element_size, memref_type
from dmalens_parser.spec import OpSpec
from dmalens_sim.air.bundles import Bundle, declaration_of
from dmalens_sim.air.sides import walk_of
from dmalens_sim.model.folding import CONSTANTS, all_known
from dmalens_sim.model.hazards import counted
from dmalens_sim.model.outcome import Outcome
from dmalens_sim.model.patterns import Pattern


def _of_side(op: Op, field: str) -> list[str]:
    value, found = op.operand(field), memref_type(op.operand(field))
    offsets, sizes, strides = (all_known(CONSTANTS.listed(op, one)) for one in lists_of(field))
    if value is None or found is None or not sizes or not strides or len(sizes) != len(strides) or min(sizes) < 1:
        return []
    first, dimensions = walk_of(offsets, sizes, strides, level_of(value) == L3)
    return (
        [] if first is None else describe_walk(Pattern(first, dimensions), f"`{value.name()}`", found.element_count())
    )


class AirFacts(Facts):
    def __init__(self) -> None:
        self._users: dict[Op, dict[Op | None, list[Op]]] = {}  # by chunk, and then by channel

    def _users_of(self, channel: Op) -> list[Op]:
        chunk = channel.chunk()
        if chunk not in self._users:
            self._users[chunk] = {}
            for op in filter(is_channel_op, chunk.descendants()):
                self._users[chunk].setdefault(declaration_of(op), []).append(op)
        return self._users[chunk].get(channel, [])

    def counterparts(self, op: Op) -> list[Op]:
        channel = declaration_of(op) if is_channel_op(op) else None
        return [] if channel is None else [one for one in self._users_of(channel) if one.effect() is not op.effect()]

    def _balance(self, channel: Op) -> tuple[int, int] | None:
        users = self._users_of(channel)
        return balance_of(Bundle(channel), users) if users else None

    def _of_channel(self, channel: Op) -> list[str]:
        bundle, balance = Bundle(channel), self._balance(channel)
        slots = counted(prod(bundle.shape), "slot")
        facts = [f"`{bundle.name}` has {slots}" + f", and a put reaches {bundle.fan_out():,}" * (bundle.fan_out() > 1)]
        if balance is not None and balance[0] == balance[1]:
            facts.append(f"In all, {counted(balance[0], 'byte')} are put, and as many are got")
        elif balance is not None:
            facts.append(f"In all, {counted(balance[0], 'byte')} are put, but {balance[1]:,} are got")
        return facts

    def about(self, file: File, op: Op) -> list[str]:
        if op.effect() is Air.CHANNEL:
            return self._of_channel(op)
        if is_hierarchy(op) and (points := points_of(op)):
            count = counted(prod(map(len, points)), "core" if op.effect() is Air.HERD else "point")
            return [f"{count}: {' x '.join(str(len(ids)) for ids in points)}"]
        facts: list[str] = []
        for field in sides_of(op):
            found, elements = memref_type(op.operand(field)), elements_of(op, field)
            if found is not None and elements is not None:
                verb = "Reads" if field == "source" else "Writes"
                facts += [
                    f"{verb} {moved(elements, element_size(op, found), found.element.text)}",
                    *_of_side(op, field),
                ]
        if is_channel_op(op) and (channel := declaration_of(op)) is not None:
            lines = [f"line {file.document.lines().line_of(one.start()) + 1}" for one in self.counterparts(op)]
            ends = "gets" if op.effect() is Air.PUT else "puts"
            facts += [f"Its channel's {ends}: {listed(lines) or 'none'}", *self._of_channel(channel)]
        return facts

    def hints(self, file: File, op: Op) -> list[Hint]:
        if op.effect() is Air.CHANNEL and (text := self.outline_detail(file, op)):
            return [Hint(op, BYTES, text, "The bytes of all its puts and gets, over the whole function")]
        size = bytes_of(op)
        return [] if size is None else [Hint(op, BYTES, short_size(size), f"Moves {counted(size, 'byte')}")]

    def outline_kind(self, op: Op) -> str:
        return CHANNEL if op.effect() is Air.CHANNEL else ""

    def outline_detail(self, file: File, op: Op) -> str:
        balance = self._balance(op)
        if balance is None:
            return ""
        put, got = map(short_size, balance)
        return f"{put}, balanced" if balance[0] == balance[1] else f"{put} put, {got} got"

    def unit_of(self, spec: OpSpec, field: str) -> str:
        is_pattern = field.endswith(("_sizes", "_strides"))
        return "in elements" if is_pattern else "in steps of each stride" if field.endswith("_offsets") else ""

    def fits_operand(self, spec: OpSpec, field: str, value: Value) -> bool | None:
        if field in ("source", "target"):
            return memref_type(value) is not None
        return is_token(value) if field == "tokens" else None

    def fits_symbol(self, spec: OpSpec, field: str, named: Op) -> bool:
        return "channel" not in spec.fields or named.spec.effect is Air.CHANNEL

    def pattern(self, file: File, op: Op, given: Given) -> Data | None:
        return air_pattern(op, given)

    def draw(self, file: File, runs: dict[Op, Outcome], page: Data) -> dict[Op, Data]:
        functions = [unit.op for unit in file.units if unit.op.spec.callable and "air" in unit.dialects]
        return {op: {"dataflow": channel_graph(op, runs.get(op), file.document.lines())} for op in functions}
