"""The chains of descriptors that a tile's DMA program, a task or a named chain holds."""

from dmalens_parser.attributes import BlockRef
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Block, Op, Region
from dmalens_sim.aie.model.tasks import flag


class Chain:
    """What one `aie.dma_start` or `aie.dma` runs."""

    def __init__(self, start: Op, blocks: list[Block], ring_from: int | None) -> None:
        self.start = start
        self.direction = start.string("direction") or ""
        self.index = start.integer("channel")
        self.blocks = blocks
        self.ring_from = ring_from  # the block that the last one leads back to
        self.is_ring = ring_from is not None
        self.descriptors = [op for block in blocks for op in descriptors_in(block)]

    def lock_uses(self) -> list[Op]:
        return [op for block in self.blocks for op in lock_uses_in(block)]


def descriptors_in(block: Block) -> list[Op]:
    return [op for op in block.ops if op.spec.effect is Aie.DESCRIPTOR]


def lock_uses_in(block: Block) -> list[Op]:
    return [op for op in block.ops if op.spec.name == "aie.use_lock"]


def is_release(lock_use: Op) -> bool:
    return lock_use.string("action") == "Release"


def blocks_from(region: Region, first: Block | None) -> tuple[list[Block], int | None]:
    """Returns the blocks that `aie.next_bd` leads through, and which of them the last leads back to, if any."""
    seen: dict[Block, None] = {}
    block = first
    while block is not None and block not in seen:
        seen[block] = None
        last = block.ops[-1] if block.ops else None
        successors = last.syntax.successors if last is not None and last.spec.name == "aie.next_bd" else []
        block = region.block_named(successors[0].name) if successors else None
    return list(seen), None if block is None else list(seen).index(block)


def chains_of(program: Op) -> list[Chain]:
    chains: list[Chain] = []
    for region in program.regions:
        for op in region.entries:
            if op.effect() is not Aie.STATIC_START:
                continue
            first = op.get("dest")
            if isinstance(first, BlockRef):
                blocks, ring_from = blocks_from(region, region.block_named(first.name))
            else:
                blocks = [block for inner in op.regions for block in inner.blocks]
                ring_from = 0 if op.get("loop") is None or flag(op, "loop") else None
            chains.append(Chain(op, blocks, ring_from))
    return chains


def is_whole(op: Op) -> bool:
    """Returns whether it and all inside it could be read, so that what is missing really is."""
    return not any(
        one.syntax.fault is not None or one.unclosed or one.syntax.guessed for one in [op, *op.descendants()]
    )
