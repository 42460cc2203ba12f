"""Finds the sequences and the devices that can be run."""

from typing import Final

from dmalens_analysis.aie.survey import survey_of
from dmalens_analysis.subjects import File
from dmalens_parser.ir import Op

_CONNECTIONS: Final = ("aie.objectfifo", "aie.flow", "aie.packet_flow", "aie.switchbox", "aie.core")


def design_entries(file: File) -> list[Op]:
    """Returns every sequence, and every device that has none but has something to run, in the order of the text."""
    sequences = [sequence.op for unit in file.units for sequence in survey_of(unit).sequences]
    hosts = {sequence.parent for sequence in sequences}
    devices = [unit.op for unit in file.units if _may_hold_design(unit.op) and unit.op not in hosts]
    running = [device for device in devices if any(op.get("tile") and op.regions for op in device.regions[0].entries)]
    return sorted(sequences + running, key=Op.start)


def _may_hold_design(op: Op) -> bool:
    return bool(op.regions) and op.parent is not None and op.spec.container


def is_design(entry: Op) -> bool:
    """Returns whether there is more to it than a list of pushes and waits, which the quick rules judge."""
    device = entry if _may_hold_design(entry) else entry.parent
    regions = [] if device is None else device.regions + entry.regions
    return any(op.spec.name in _CONNECTIONS or op.spec.opens_symbol for region in regions for op in region.entries)
