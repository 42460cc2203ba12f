"""Reads the time of each kernel call from the JSON that mlir-aie's trace parser writes."""

import json
import re

from dmalens_analysis.config import KernelTrace

_CORE = re.compile(r"core_trace for tile\(?(\d+), ?(\d+)")  # the row comes first
_BEGIN, _END = "INSTR_EVENT_0", "INSTR_EVENT_1"


def read_trace(pattern: str, path: str) -> KernelTrace:
    """A call lasts from an `event0()` to the next `event1()`. Raises OSError, or ValueError with the reason."""
    with open(path, encoding="utf-8-sig") as file:
        events = json.load(file)
    cores: dict[object, tuple[int, int]] = {}
    began: dict[object, int] = {}
    calls: dict[object, list[int]] = {}
    for event in events if isinstance(events, list) else []:
        match event:
            case {"name": "process_name", "pid": int(pid), "args": {"name": str(name)}} if found := _CORE.match(name):
                cores[pid] = (int(found[2]), int(found[1]))
            case {"name": name, "ph": "B", "pid": int(pid), "ts": int(time)} if name == _BEGIN:
                began[pid] = time
            case {"name": name, "ph": "B", "pid": int(pid), "ts": int(time)} if name == _END and pid in began:
                calls.setdefault(pid, []).append(max(time - began.pop(pid), 0))
    traced = tuple((*cores[pid], tuple(times)) for pid, times in calls.items() if pid in cores)
    if not traced:
        raise ValueError(f"it has no core with an `{_BEGIN}` and an `{_END}` after it")
    return KernelTrace(pattern, path, traced)
