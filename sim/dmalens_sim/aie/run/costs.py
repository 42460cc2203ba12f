"""The cycles that the ops of a sequence take. Those of a task add up to the same before and after it is lowered."""

from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.layouts import memref_type
from dmalens_sim.aie.model.descriptor_words import WORDS
from dmalens_sim.aie.model.tasks import descriptors_of, is_configure
from dmalens_sim.model.assumptions import Model


def cost_of_command(op: Op, model: Model) -> int:
    """A wait costs nothing here. Its token is what takes long to come."""
    write, effect, name = model.settings["write-cycles"], op.effect(), op.spec.name
    issue = max(model.settings["issue-cycles"], 3 * write)
    if model.host_cycles is not None:
        return model.host_cycles
    if effect is Aie.MEMCPY:
        return issue
    if is_configure(op):
        return len(descriptors_of(op)) * (issue - write) + (0 if effect is Aie.CONFIGURE else write)
    if effect is Aie.WAIT or effect is Aie.AWAIT or effect is Aie.FREE:
        return 0
    if name == "aiex.npu.address_patch":
        return issue - 3 * write
    if name == "aiex.npu.blockwrite":
        data = memref_type(op.operand("data"))
        return write + write * (WORDS if data is None else data.element_count() or WORDS) // WORDS
    return 2 * write if name in ("aiex.npu.writebd", "aiex.npu.maskwrite32") else write
