"""Fixes that change a transfer's length or a loop's bound. Each is offered only if the fault is then gone."""

from dmalens_analysis.aie.fixes.descriptor_text import descriptor_edits, memcpy_edits
from dmalens_analysis.edit.names import Names
from dmalens_analysis.edit.text import insert_before
from dmalens_analysis.findings import Edit, Fix
from dmalens_analysis.simulation import Simulated
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_sim.aie.model.descriptors import Form, WrittenDescriptor
from dmalens_sim.aie.model.hazards import Hang
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import Hazard
from dmalens_sim.model.patterns import Pattern


def fixes_for_amounts(simulated: Simulated, hazard: Hazard) -> list[Fix]:
    if not isinstance(hazard, Hang):
        return []
    fixes = [_longer(op, change) for op, change in hazard.lengths]
    fixes += [_with_trips(simulated, loop, trips) for loop, trips in hazard.trips]
    for fix in [fix for fix in fixes if fix is not None]:
        after = simulated.try_fix(fix)
        if simulated.is_mended(after) and all(one.kind is not hazard.kind for one in after.hazards):
            return [fix]
    return []


def _longer(op: Op, change: int) -> Fix | None:
    """The outermost dimension of one run grows or shrinks, if that can give the change and stay in the buffer."""
    is_memcpy = op.effect() is Aie.MEMCPY
    if not is_memcpy and op.effect() is not Aie.DESCRIPTOR:
        return None
    written = WrittenDescriptor(op, Form.MEMCPY if is_memcpy else Form.TASK, CONSTANTS)
    inner, outer, length, offset = written.inner(), written.outer(), written.length, written.offset
    runs = Pattern(0, outer).count()
    if not inner or not length or offset is None or not written.unit or change % (runs * written.unit):
        return None
    wanted = length + change // runs // written.unit
    at = next((at for at, (size, _) in enumerate(inner) if size > 1), len(inner) - 1)
    size, rest = divmod(wanted * inner[at][0], length)
    dimensions = [*inner[:at], (size, inner[at][1]), *inner[at + 1 :]]
    walk = Pattern(offset, [*([] if written.iteration else outer), *dimensions])
    if rest or size < 1 or walk.highest() >= (written.capacity or 0):
        return None
    edits = memcpy_edits(op, walk) if is_memcpy else descriptor_edits(op, offset, wanted, walk.dimensions)
    return None if edits is None else Fix(f"Make this transfer {wanted:,} elements long", edits, safe=False)


def _with_trips(simulated: Simulated, loop: Op, trips: int) -> Fix | None:
    """The bound's constant may serve other ops too, so the loop gets one of its own."""
    (lower, _, step), bound, upper = CONSTANTS.bounds(loop), loop.get("upper"), loop.operand("upper")
    found = None if upper is None else upper.type()
    if lower is None or step is None or bound is None or found is None or loop.syntax.generic:
        return None
    end = lower + trips * step
    name = Names(loop.parent or loop).fresh(f"%c{end}")
    constant = insert_before(simulated.file, loop, [f"{name} = arith.constant {end} : {found.text}"])
    return Fix(f"Run this loop {trips:,} times", [constant, Edit(loop.span_of(bound), name)], safe=False)
