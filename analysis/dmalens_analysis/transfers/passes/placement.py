"""Chooses the depth at which each buffer is brought into fast memory: the outermost at which everything fits."""

from typing import Final

from dmalens_analysis.edit.passes import RefusedError
from dmalens_analysis.edit.rounds import require_custom_form
from dmalens_analysis.transfers.passes.capacity import Occupancy
from dmalens_analysis.transfers.passes.flights import unawaited_at
from dmalens_analysis.transfers.passes.footprints import space_of
from dmalens_analysis.transfers.passes.regions import Region
from dmalens_analysis.transfers.values import may_reach, read_by, roots, written_by
from dmalens_parser.dialects.transfers.effects import Dma, has_dma_effect
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import element_size, layout_of, memref_type
from dmalens_parser.spec import Effect, Role
from dmalens_parser.walks import ancestor_in, function_around, is_within, name_of, with_inner
from dmalens_sim.model.nests import Indices

_IN_ORDER: Final = (
    Effect.FUNCTION,
    Effect.AFFINE_FOR,
    Effect.AFFINE_IF,
    Effect.FOR,
    Effect.WHILE,
    Effect.IF,
    Effect.SWITCH,
    Effect.INLINE,
)
_LOOPS: Final = (Effect.AFFINE_FOR, Effect.AFFINE_PARALLEL)


def _is_access(op: Op) -> bool:
    return op.spec.name in ("affine.load", "affine.store") and op.syntax.fault is None


def is_slow_access(op: Op, slow_space: int) -> bool:
    return _is_access(op) and space_of(op, "memref") == slow_space


def _holds_loop(op: Op) -> bool:
    return any(inner.effect() in _LOOPS for inner in op.descendants())


def _ends_a_run(op: Op) -> bool:
    """A run is loads and stores with what lies between them, all of whose buffers and indices are there before it."""
    if _is_access(op) or op.effect() is Effect.CONSTANT or op.spec.name == "affine.apply":
        return False
    defines = any(
        (kind := result.type()) is not None and kind.text.startswith(("index", "memref")) for result in op.results
    )
    return defines or has_dma_effect(op) or bool(written_by(op) or read_by(op)) or op.effect() is Effect.CALL


class Placement:
    def __init__(self, top: Op, slow_space: int, fast_space: int, capacity: int | None) -> None:
        self.top = top
        self.slow_space = slow_space
        self.capacity = capacity
        self.tag_bytes = 0
        self.smallest = 0  # in bytes; a region below it is not worth a transfer
        self.skips_strided_loops = False
        self.left: list[RefusedError] = []
        self._indices = Indices()
        self._regions: list[Region] = []
        self._occupancy = Occupancy(function_around(top), fast_space)

    def plan(self) -> list[Region]:
        if self.top.effect() is Effect.AFFINE_FOR:
            self._run([self.top], 0, None)
        else:
            self._inside(self.top, 0, None)
        return [self._hoisted(region) for region in self._regions]

    def _inside(self, owner: Op, used: int, only: list[Value] | None) -> None:
        """`used` counts the bytes of the regions around. `only` names the buffers that are still to be placed."""
        for block in [block for region in owner.regions for block in region.blocks]:
            run: list[Op] = []
            for op in block.ops:
                is_guard = op.effect() is Effect.AFFINE_IF and not _holds_loop(op)
                if (not op.regions and not _ends_a_run(op)) or is_guard:
                    run.append(op)
                    continue
                self._run(run, used, only)
                run = []
                if op.effect() in _LOOPS:
                    self._run([op], used, only)
                elif op.effect() in _IN_ORDER and op.effect() is not Effect.FUNCTION:
                    self._inside(op, used, only)
            self._run(run, used, only)

    def _accesses(self, run: list[Op], only: list[Value] | None) -> dict[Value, list[Op]]:
        found: dict[Value, list[Op]] = {}
        for op in with_inner(run):
            buffer = op.operand("memref") if is_slow_access(op, self.slow_space) else None
            if buffer is not None and (only is None or buffer in only):
                found.setdefault(buffer, []).append(op)
        return found

    def _bytes(self, region: Region) -> int:
        return region.elements * element_size(region.run[0], region.kind)

    def _room(self, run: list[Op], used: int) -> int | None:
        return None if self.capacity is None else self.capacity - self._occupancy.peak(run[0], run[-1]) - used

    def _run(self, run: list[Op], used: int, only: list[Value] | None) -> None:
        touching = [at for at, op in enumerate(run) if self._accesses([op], only)]
        if not touching:
            return
        run = run[touching[0] : touching[-1] + 1]
        first = run[0]
        if self.skips_strided_loops and first.effect() is Effect.AFFINE_FOR and (first.integer("step") or 1) != 1:
            self._inside(first, used, only)
            return
        regions: list[Region] = []
        refused: dict[Value, RefusedError] = {}
        for buffer, ops in self._accesses(run, only).items():
            try:
                regions.append(self._region(buffer, run, ops))
            except RefusedError as refusal:
                refused[buffer] = refusal
        regions = [region for region in regions if self._bytes(region) >= self.smallest]
        needed, room = sum([self._bytes(region) + self.tag_bytes for region in regions]), self._room(run, used)
        if regions and room is not None and needed > room:
            self._split(run, used, only, needed, room)
            return
        self._regions += regions
        is_loop = first.effect() is Effect.AFFINE_FOR
        deeper = [one for one in refused if is_loop and (_holds_loop(first) or is_within(one.owner, first))]
        self.left += [refusal for buffer, refusal in refused.items() if buffer not in deeper]
        if deeper:
            self._inside(first, used + needed, deeper)

    def _split(self, run: list[Op], used: int, only: list[Value] | None, needed: int, room: int) -> None:
        if len(run) > 1:
            for op in run:
                self._run([op], used, only)
        elif run[0].effect() in _IN_ORDER:
            self._inside(run[0], used, only)
        else:
            reason = f"this needs {needed} bytes of fast memory, and {max(room, 0)} of {self.capacity} are free"
            self.left.append(RefusedError(run[0], reason, "raise `fast-mem-capacity`, which counts in KiB"))

    def _region(self, buffer: Value, run: list[Op], ops: list[Op]) -> Region:
        kind, name, memory = memref_type(buffer), name_of(buffer), roots(buffer)
        holder = ancestor_in(run[0].block, buffer.owner)
        if holder is not None and holder.index >= run[0].index:
            raise RefusedError(ops[0], f"`{name}` is defined inside the ops that would be given its data")
        if kind is None or not layout_of(ops[0], kind).is_identity:
            raise RefusedError(ops[0], f"`{name}` has a layout, and a tagged transfer does not say how it follows one")
        if (self.capacity is not None or self.smallest) and not element_size(ops[0], kind):
            raise RefusedError(ops[0], f"the size of `{kind.element.text}` is not known, so it cannot be made to fit")
        writes, own = any(op.spec.role is Role.STORE for op in ops), set(ops)
        for op in with_inner(run):
            if op in own:
                require_custom_form(op)
            reaches = op not in own and may_reach(op, written_by(op) + (read_by(op) if writes else []), memory)
            if reaches or op.effect() is Dma.BARRIER:
                reason = f"this may use the memory of `{name}` while its data is in a fast buffer"
                raise RefusedError(op, reason, f"use only `affine.load` and `affine.store` of `{name}` here")
        pending = unawaited_at(run[0], memory, writes)
        if pending is not None:
            raise RefusedError(pending, f"this may still be using `{name}` when its region is transferred")
        region, parallel = Region(buffer, kind, run, ops, self._indices), run[0].enclosing(Effect.AFFINE_PARALLEL)
        if parallel is not None and writes and region.needs_old_data():
            reason = f"writing a whole box of `{name}` back could undo the writes of another iteration of this loop"
            raise RefusedError(parallel, reason, "generate the transfers outside it")
        return region

    def _hoisted(self, region: Region) -> Region:
        """Moves a region out of each loop in which its box does not move, if nothing else there needs the room."""
        run, loop = region.run, region.run[0].parent
        ops = [access.op for access in region.accesses]
        while loop is not None and loop.effect() is Effect.AFFINE_FOR and is_within(loop, self.top):
            others = [one for one in self._regions if one.run is not run and is_within(one.run[0], loop)]
            crowded = self.capacity is not None and (bool(others) or self._room([loop], 0) != self._room(run, 0))
            if crowded or any(one.buffer is region.buffer for one in others):
                break
            try:
                wider = self._region(region.buffer, [loop], ops)
            except RefusedError:
                break
            if wider.elements > region.elements:
                break
            region, loop = wider, loop.parent
        return region
