"""Which ops of a long sequence an edit can have given a new hardware fault, so that the rest need no second look."""

from dmalens_analysis.findings import Finding
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect


class Recheck:
    """It outlasts the sequence's unit. An op that keeps its text keeps its identity, and so do its results."""

    def __init__(self, key: list[object]) -> None:
        self.key = key  # all that the sequence sees from outside
        self._operands: dict[Op, list[Value | None]] = {}
        self._clean: dict[Op, int] = {}  # the sequence's own ops that had no finding, and how many each holds
        self._starts: dict[Op, list[Op]] = {}

    def doubtful(self, sequence: Op, starts: dict[Op, list[Op]]) -> list[Op]:
        """Those ops, with what is inside them. All are then taken to be clean, until `blame` says otherwise."""
        before, changed = self._operands, set[Op]()
        self._operands, clean, sizes = {}, self._clean, dict[Op, int]()
        for op in sequence.regions[0].entries:
            inside = op.descendants() if op.regions else None
            is_changed = self._has_changed(op, before, changed)
            for inner in inside or []:
                is_changed = self._has_changed(inner, before, changed) or is_changed
            sizes[op] = len(inside or [])
            if is_changed or clean.get(op) != sizes[op] or (op.regions and not _is_one_descriptor_block(op)):
                changed.add(op)
        ops: list[Op] = []
        for op in sizes:
            own = starts.get(op)
            if op in changed or own != self._starts.get(op) or (own is not None and not changed.isdisjoint(own)):
                ops += [op, *op.descendants()]
        self._clean, self._starts = sizes, starts
        return ops

    def _has_changed(self, op: Op, before: dict[Op, list[Value | None]], changed: set[Op]) -> bool:
        operands = self._operands[op] = op.operands
        is_changed = before.get(op) != operands
        for value in operands if changed and not is_changed else []:
            is_changed = is_changed or (value is not None and value.owner in changed)
        if is_changed:
            changed.add(op)
        return is_changed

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
