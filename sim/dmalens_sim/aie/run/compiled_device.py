"""All of a device that is the same in every run: its routes, fifos and compiled cores."""

from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect
from dmalens_sim.aie.model.budgets import Budgets, Resource
from dmalens_sim.aie.model.contention import Contention
from dmalens_sim.aie.model.descriptors import Form, WrittenDescriptor
from dmalens_sim.aie.model.design import Design, Tile
from dmalens_sim.aie.model.fifos import fifos_of
from dmalens_sim.aie.model.headers import FirstWord
from dmalens_sim.aie.model.ids import static_ids
from dmalens_sim.aie.model.routes import End, Routes
from dmalens_sim.aie.model.targets import Target, TileKind
from dmalens_sim.aie.model.tasks import flag
from dmalens_sim.aie.run.cores import CoreCompiler
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.request import Request


class CompiledDevice:
    def __init__(self, device: Op, target: Target, request: Request) -> None:
        self.legacy = request.legacy
        design = self.design = Design(device, target)
        self.static_ids = static_ids(device, target)
        self.routes = Routes(design)
        self.fifos, self.links = fifos_of(design)
        self.cores: dict[Tile, CoreCompiler] = {}
        for tile in design.tiles():
            if tile.core is not None:
                compiler = CoreCompiler(tile, tile.core, self.fifos, request.moves_data())
                compiler.kernels = request.kernels
                compiler.compile()
                if not _is_opaque(tile.core, compiler):
                    self.cores[tile] = compiler
        handovers = [op for one in self.cores.values() for op in one.relevance.ops() if _hands_over_lock(op, one)]
        self.lock_handed_over = handovers[0] if handovers else None
        self.polls_memory = any(_polls_memory(op) for one in self.cores.values() for op in one.relevance.ops())
        # Tiles whose core is missing, or is code that the file does not show.
        self.absent = {tile for tile in design.tiles() if tile.kind is TileKind.CORE and tile not in self.cores}
        self.has_opaque_core = any(tile.core is not None for tile in self.absent)
        self._contentions: dict[tuple[End, ...], Contention] = {}
        self._headers: dict[Op, FirstWord] = {}
        self._out_of_order: set[End] | None = None
        self._fits: bool | None = None

    def contention(self, sources: list[End]) -> Contention:
        key = tuple(sources)
        if key not in self._contentions:
            self._contentions[key] = Contention(self.routes, sources)
        return self._contentions[key]

    def first_word(self, descriptor: Op) -> FirstWord | None:
        if descriptor not in self._headers and descriptor.effect() is Aie.DESCRIPTOR:
            self._headers[descriptor] = FirstWord(self.design, WrittenDescriptor(descriptor, Form.STATIC, CONSTANTS))
        return self._headers.get(descriptor)

    def is_out_of_order(self, end: End) -> bool:
        if self._out_of_order is None:
            self._out_of_order = set()
            for op in [op for op in self.design.device.descendants() if op.get("out_of_order") is not None]:
                holder = op if op.get("tile") is not None else op.parent
                if flag(op, "out_of_order") and holder is not None and holder.get("tile") is not None:
                    self._out_of_order.add((self.design.tile(holder), "DMA", op.integer("channel") or 0))
        return end in self._out_of_order

    def fits(self) -> bool:
        """Whether each tile has the memory and the descriptors for its fifos, with no help from its neighbours."""
        if self._fits is None:
            budgets = Budgets(self.design).by_tile.values()
            scarce = (Resource.MEMORY, Resource.DESCRIPTORS)
            self._fits = all(budget.used(one) <= budget.capacity(one) for budget in budgets for one in scarce)
        return self._fits


def _calls_kernel(op: Op, compiler: CoreCompiler) -> bool:
    return op.effect() is Effect.CALL and compiler.callee(op) is None


def _hands_over_lock(op: Op, compiler: CoreCompiler) -> bool:
    """Returns whether the op gives a lock to a kernel, or to a cast, which only a kernel needs."""
    if not _calls_kernel(op, compiler) and not op.spec.name.startswith("arith.index_cast"):
        return False
    return any(value is not None and value.owner.spec.name == "aie.lock" for value in op.operands)


def _polls_memory(op: Op) -> bool:
    return op.spec.name == "scf.while" and any(inner.spec.name == "memref.load" for inner in op.descendants())


def _is_opaque(core: Op, compiler: CoreCompiler) -> bool:
    """A core with no event of its own may have them in the object file that it runs."""
    if compiler.ends or compiler.lock_uses or compiler.puts or compiler.gets:
        return False
    linked = any(core.get(field) is not None for field in ("elf_file", "link_with", "link_files"))
    ops = compiler.relevance.ops()
    calls_out = any(_calls_kernel(op, compiler) for op in ops)
    return (linked or calls_out) and not any(compiler.is_event(op) for op in ops)
