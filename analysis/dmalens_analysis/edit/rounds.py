"""Runs a pass in rounds. Each round edits the text, which is then read again."""

from collections.abc import Callable
from typing import Generic, TypeVar

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.passes import PassCall, PassResult, RefusedError
from dmalens_analysis.edit.readable import require_readable, reread
from dmalens_analysis.edit.splices import Splice, spliced
from dmalens_analysis.findings import ERROR, WARNING, Finding
from dmalens_analysis.subjects import File
from dmalens_parser.ir import Op, Span, Unit
from dmalens_parser.navigation import op_at
from dmalens_parser.walks import function_around

AnyEditor = TypeVar("AnyEditor", bound=Editor)


def targets_of(call: PassCall, wanted: Callable[[Op], bool]) -> list[Op]:
    """Returns the ops to rewrite, each after those inside it."""
    ops = call.document.ops() if call.scope is None else [call.scope, *call.scope.descendants()]
    return sorted([op for op in ops if wanted(op)], key=Op.end)


def require_custom_form(op: Op) -> None:
    if op.syntax.generic:
        reason = "this op's indices must change, and it is in generic form"
        raise RefusedError(op, reason, "print the file in custom form first, as `mlir-opt` does")


def _before(splices: list[Splice], offset: int) -> int:
    """Returns where the text at `offset` was. New text was where it was put."""
    growth = 0
    for splice in splices:
        if offset < splice.start + growth + len(splice.data):
            return min(offset - growth, splice.start)
        growth += len(splice.data) - (splice.end - splice.start)
    return offset - growth


class Rounds(Generic[AnyEditor]):
    """The text so far, and the way from its offsets to those of the input and back."""

    def __init__(self, call: PassCall, name: str, editor: Callable[[File], AnyEditor]) -> None:
        self._editor = editor
        self.call = call
        self.name = name
        self.document = call.document
        self._history: list[list[Splice]] = []
        self._left: list[Finding] = []
        self._readable: set[Unit | None] = set()

    def writer(self) -> AnyEditor:
        return self._editor(File(self.document, self.call.config))

    def require_readable(self, op: Op, strict: bool = True) -> None:
        if op.nearest_unit() not in self._readable:
            require_readable(self.document, op, strict)
            self._readable.add(op.nearest_unit())

    def commit(self, writer: AnyEditor) -> bool:
        """Makes the edits, and returns False if there was nothing to do."""
        splices, data = writer.splices(), self.document.data
        if not splices:
            return False
        try:
            self.document = reread(self.document, spliced(data, splices), self.name)
        except RefusedError as refusal:
            refusal.finding.span = self._original(refusal.finding.span)
            raise
        self._history.append(splices)
        return True

    def current(self, op: Op) -> Op:
        """Returns the op that now stands for one of the input, if no round has replaced it."""
        offset = op.name_span().offsets()[0]
        for splices in self._history:
            offset += sum([len(one.data) - (one.end - one.start) for one in splices if one.end <= offset])
        return op_at(self.document, offset) if self._history else op

    def original(self, op: Op) -> Op:
        """Returns the op of the input that this one is, or that it was written for."""
        offset = op.name_span().offsets()[0]
        for splices in reversed(self._history):
            offset = _before(splices, offset)
        return op_at(self.call.document, offset) if self._history else op

    def covers(self, op: Op) -> bool:
        return self.call.scope is None or self.call.covers(self.original(op))

    def _original(self, span: Span) -> Span:
        op = self.original(span.op)
        return span if not self._history else op.name_span() if op.parent is None else op.head_span()

    def leave(self, refusal: RefusedError) -> None:
        """Record why something stays as it is."""
        finding = refusal.finding
        finding.code = self.name
        finding.span = self._original(finding.span)
        for note in finding.notes:
            note.span = self._original(note.span)
        if not any(one.message == finding.message and one.span.op is finding.span.op for one in self._left):
            self._left.append(finding)

    def result(self, partly: bool) -> PassResult:
        """With `partly`, what was left is a refusal only if nothing else was done."""
        refused = bool(self._left) and not (partly and self._history)
        for finding in self._left:
            finding.severity = ERROR if refused else WARNING
        findings = sorted(self._left, key=lambda finding: finding.span.offsets())
        return PassResult(None if refused else self.document.data, self.call.document, findings)

    def rewrite(self, targets: list[Op], step: Callable[[AnyEditor, Op], None]) -> None:
        """Makes one round of edits. A step that refuses must do so before its first edit."""
        writer = self.writer()
        for target in targets:
            try:
                op = self.current(target)
                self.require_readable(op)
                step(writer, op)
            except RefusedError as refusal:
                self.leave(refusal)
        self.commit(writer)

    def rewrite_in_turn(self, targets: list[Op], step: Callable[[AnyEditor, Op], None]) -> None:
        """Each step sees what those before it made of its function."""
        queues: dict[Op, list[Op]] = {}
        for target in targets:
            queues.setdefault(function_around(target), []).append(target)
        for turn in range(max([len(queue) for queue in queues.values()], default=0)):
            self.rewrite([queue[turn] for queue in queues.values() if turn < len(queue)], step)

    def sweep(self, names: tuple[str, ...]) -> None:
        """Remove the ops of these names that the pass has left with no use."""
        untouched = Editor(File(self.call.document, self.call.config))
        while self._history:
            writer = self.writer()
            for op in self.document.ops():
                if op.spec.name in names and op.results and op.results[0] not in writer.users(op):
                    before = self.original(op)
                    if before.spec is not op.spec or any(one in untouched.users(before) for one in before.results):
                        writer.remove(op)
            if not self.commit(writer):
                break
