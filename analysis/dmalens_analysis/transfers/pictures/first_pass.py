"""What numbers and buffers are when each loop is in its first iteration, found without running it."""

from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import memref_type
from dmalens_parser.spec import Effect
from dmalens_sim.engine.memory import View
from dmalens_sim.engine.views import Viewer, view_fields
from dmalens_sim.model.dataflow import view_source, views_behind
from dmalens_sim.model.folding import Folder, all_known
from dmalens_sim.transfers.buffers import new_buffer


class FirstPass(Folder):
    def __init__(self) -> None:
        super().__init__()
        self._used_a_loop = False

    def given(self, value: Value) -> int | None:
        if value.is_result or value.block is None or value.block.index > 0:
            return None
        loop = value.block.region.owner
        if value.index > 0 and loop.effect() is not Effect.AFFINE_PARALLEL:
            return None
        first = self.bounds(loop, value.index)[0]
        self._used_a_loop = self._used_a_loop or first is not None
        return first

    def notes(self) -> list[str]:
        return ["This is the first iteration of the loops that it depends on."] * self._used_a_loop

    def view(self, value: Value) -> tuple[Value, View, View] | None:
        """Returns the buffer that the value is a view of, that buffer as a view, and the value as one."""
        makers: list[Op] = []
        for maker in views_behind(value):
            source = view_source(maker)
            # A buffer that is cut from a pool of bytes is drawn as a buffer of its own.
            if source is None or memref_type(source) is None or maker.spec.name == "memref.view":
                break
            makers.append(maker)
            value = source
        found = memref_type(value)
        if found is None or found.shape is None:
            return None
        whole = new_buffer(value, found, found.shape)
        view: View | None = whole
        for maker in makers[::-1]:
            numbers = [all_known(self.listed(maker, field)) for field in view_fields(maker)]
            view = Viewer(maker, counts_from_base=True).view(view, numbers)
        return None if view is None else (value, whole, view)
