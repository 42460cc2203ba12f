"""What an edit of a long sequence can have changed, so that the rest needs no second look."""

from dmalens_analysis.findings import Finding
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.walks import ancestors
from dmalens_sim.aie.queues.events import Fault, Trace
from dmalens_sim.aie.queues.setting import Setting


class _Seen:
    """One of the sequence's own ops and what is inside it, as they were at the last look."""

    def __init__(self, ops: list[Op]) -> None:
        self.ops = ops
        self.regions = ops[0].regions  # They are built anew after any edit inside them.
        self.is_plain = not self.regions or _is_one_descriptor_block(ops[0])
        self.operands = [op.operands for op in ops]
        self.starts: list[Op] | None = None
        self.had_finding = False

    def is_still(self, own: Op, changed: set[Op]) -> bool:
        if not self.is_plain or own.regions is not self.regions:
            return False
        for index, op in enumerate(self.ops):
            before = self.operands[index]
            for slot, value in enumerate(op.operands):
                if value is not before[slot] or (value is not None and value.owner in changed):
                    return False
        return True

    def steers_alike(self, ops: list[Op], replaced: dict[Op, Op]) -> bool:
        """Whether nothing but the patterns of descriptors differs. Those that were read anew go in `replaced`."""
        if len(ops) != len(self.ops):
            return False
        for index, op in enumerate(ops):
            old = self.ops[index]
            if op.effect() is Aie.DESCRIPTOR and old.effect() is Aie.DESCRIPTOR and _id_of(op) == _id_of(old):
                replaced[old] = op
            elif op is not old or op.operands != self.operands[index]:
                return False
        return True


class Recheck:
    """It outlasts the sequence's unit. An op that keeps its text keeps its identity, and so do its results."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.trace: Trace | None = None
        self._seen: dict[Op, _Seen] = {}
        self._changed: set[Op] = set()

    def catch_up(self, sequence: Op) -> None:
        """Drops the trace, unless following the sequence again would give the same."""
        before, changed, replaced = self._seen, set[Op](), dict[Op, Op]()
        entries = sequence.regions[0].entries
        self._seen, self._changed, is_alike = {}, changed, len(entries) == len(before)
        for op in entries:
            seen = before.pop(op, None)
            if seen is None or not seen.is_still(op, changed):
                ops = [op, *op.descendants()]
                self.setting.forget(ops if seen is None else seen.ops)
                is_alike = is_alike and seen is not None and seen.steers_alike(ops, replaced)
                changed.update(ops)
                seen = _Seen(ops)
            self._seen[op] = seen
        self.setting.forget([op for gone in before.values() for op in gone.ops])
        trace = self.trace
        if trace is None or not is_alike or trace.of(Fault.ID_TAKEN) or trace.of(Fault.ID_REUSED):
            self.trace = None
            return
        for old, new in replaced.items():
            if old in trace.ids:
                trace.ids[new] = trace.ids.pop(old)

    def doubtful(self, starts: dict[Op, list[Op]]) -> list[Op]:
        """Returns the ops that may have a hardware fault, with what is inside them. `blame` says which did."""
        doubted: list[Op] = []
        changed, self._changed = self._changed, set()
        for op, seen in self._seen.items():
            own = starts.get(op) if op.results else None
            if seen.had_finding or op in changed or own != seen.starts or not changed.isdisjoint(own or []):
                doubted += seen.ops
                seen.starts, seen.had_finding = own, False
        return doubted

    def blame(self, sequence: Op, findings: list[Finding]) -> None:
        for finding in findings:
            op = next((one for one in [finding.span.op, *ancestors(finding.span.op)] if one.parent is sequence), None)
            own = None if op is None else self._seen.get(op)
            # With none, it is in a named chain, or about the sequence as a whole.
            for seen in list(self._seen.values()) if own is None else [own]:
                seen.had_finding = True


def _id_of(descriptor: Op) -> tuple[int | None, bool, bool]:
    return descriptor.integer("bd_id"), descriptor.get("bd_id") is None, descriptor.get("bd_id_val") is None


def _is_one_descriptor_block(op: Op) -> bool:
    """Anything else with a region is always looked at again."""
    return op.effect() is Aie.CONFIGURE and len(op.regions[0].blocks) == 1
