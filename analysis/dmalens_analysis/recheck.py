"""Which ops of a long sequence an edit can have given a new hardware fault, so that the rest need no second look."""

from dmalens_analysis.findings import Finding
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect


class _Seen:
    """One of the sequence's own ops and what is inside it, as they were when they had no finding."""

    def __init__(self, ops: list[Op], starts: list[Op] | None) -> None:
        self.ops = ops
        self.operands = [op.operands for op in ops]
        self.starts = starts

    def is_still(self, ops: list[Op], changed: set[Op]) -> bool:
        if len(ops) != len(self.ops):
            return False
        for index, op in enumerate(ops):
            before = self.operands[index]
            if op is not self.ops[index] or len(op.operands) != len(before):
                return False
            for slot, value in enumerate(op.operands):
                if value is not before[slot] or (value is not None and value.owner in changed):
                    return False
        return True


class Recheck:
    """It outlasts the sequence's unit. An op that keeps its text keeps its identity, and so do its results."""

    def __init__(self, key: list[object]) -> None:
        self.key = key  # all that the sequence sees from outside
        self._clean: dict[Op, _Seen] = {}

    def doubtful(self, sequence: Op, starts: dict[Op, list[Op]]) -> list[Op]:
        """Those ops, with what is inside them. All are then taken to be clean, until `blame` says otherwise."""
        before, changed = self._clean, set[Op]()
        self._clean = {}
        for op in sequence.regions[0].entries:
            ops, seen = [op, *op.descendants()] if op.regions else [op], before.get(op)
            if seen is None or not seen.is_still(ops, changed) or (op.regions and not _is_one_descriptor_block(op)):
                changed.update(ops)
                seen = _Seen(ops, starts.get(op))
            self._clean[op] = seen
        doubted: list[Op] = []
        for op in sequence.regions[0].entries:
            if op in changed:
                doubted += self._clean[op].ops
            elif op.results:
                seen, own = self._clean[op], starts.get(op)
                if own != seen.starts or (own is not None and not changed.isdisjoint(own)):
                    doubted += seen.ops
                    seen.starts = own
        return doubted

    def blame(self, sequence: Op, findings: list[Finding]) -> None:
        for finding in findings:
            op: Op | None = finding.span.op
            while op is not None and op.parent is not sequence:
                op = op.parent
            if op is None:  # in a named chain, or about the sequence as a whole
                self._clean.clear()
            else:
                self._clean.pop(op, None)


def _is_one_descriptor_block(op: Op) -> bool:
    """Anything else with a region is always looked at again."""
    return op.effect() is Effect.CONFIGURE and len(op.regions[0].blocks) == 1
