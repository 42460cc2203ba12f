"""Writes a double-buffered loop: the first fetch, a loop that fetches ahead, and the last iteration."""

from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.transfers.passes.contents import allocation_of, sides_naming
from dmalens_analysis.transfers.passes.prefetching import Fetch, Prefetching
from dmalens_analysis.transfers.passes.strided import memref_text
from dmalens_analysis.transfers.passes.writer import Writer
from dmalens_analysis.transfers.values import copied_name, left_unused, subscript_name
from dmalens_parser.applied import initial_values
from dmalens_parser.ir import Op, Value
from dmalens_parser.layouts import layout_of, memref_type
from dmalens_parser.spec import Effect, Role
from dmalens_parser.types import DYNAMIC
from dmalens_parser.walks import is_within, name_of
from dmalens_sim.model.linear import Linear, variable

_FILLED: Final = ("target", "tag")


class _Doubled:
    """The buffer that takes the place of `old` for some ops, with a leading dimension of 2."""

    def __init__(self, old: Value, name: str, uses: list[tuple[Op, str]]) -> None:
        found = memref_type(old)
        assert found is not None
        self.old = old
        self.name = name
        self.uses = uses  # each op, and its field
        self.kind = memref_text([2, *(found.shape or [])], found.element.text, layout_of(old.owner, found).space)
        self.old_kind = found
        self.alloc = allocation_of(old)
        self.on_stack = self.alloc is not None and self.alloc.spec.name == "memref.alloca"


class Skewing:
    def __init__(self, writer: Writer, plan: Prefetching, fetches: list[Fetch]) -> None:
        self.writer = writer
        self.plan = plan
        self.fetches = fetches
        self.starts = [fetch.start for fetch in fetches]
        self.loop = plan.loop
        self.op = plan.op
        self.counter = name_of(self.loop.counter)
        self.is_affine = self.op.effect() is Effect.AFFINE_FOR
        self.gone: list[Op] = []  # old allocations, and what frees them
        self.doubled: list[_Doubled] = []
        for buffer in dict.fromkeys([fetch.buffer for fetch in fetches]):
            inside = [op for op in plan.users[buffer] if is_within(op, self.op)]
            self._double(buffer, [[(op, field) for op in inside for field in sides_naming(op, buffer)]])
        for tag in dict.fromkeys([fetch.tag for fetch in fetches]):
            self._double(tag, [[(one.start, "tag"), (one.wait, "tag")] for one in fetches if one.tag is tag])
        feeding = {op for fetch in fetches for op in plan.address_ops(fetch) + plan.size_ops(fetch.buffer)}
        self.feeding = [op for op in plan.body.ops if op in feeding]
        self.idle = left_unused(self.feeding, self.starts + self.gone, plan.users)

    def _double(self, old: Value, groups: list[list[tuple[Op, str]]]) -> None:
        """Makes one new buffer for each group of uses. If the old one is left with none, the first takes its name."""
        moved = {op for group in groups for op, _ in group}
        rest = [op for op in self.plan.users[old] if op not in moved]
        alloc, name = allocation_of(old), name_of(old)
        replaces = alloc is not None and all(op.spec.role is Role.FREE for op in rest)
        if alloc is not None and replaces:
            self.gone += [alloc, *rest]
        is_unique = [value.definition.name for value in self.writer.defined(self.op)].count(name) == 1
        for at, group in enumerate(groups):
            keeps_name = replaces and is_unique and not at
            self.doubled.append(_Doubled(old, name if keeps_name else self.writer.fresh(self.op, name, "pair"), group))

    def _select(self, editor: Editor, ops: list[Op], slot: str) -> None:
        """Make the ops use one half of each doubled buffer."""
        wanted = set(ops)
        for doubled in self.doubled:
            for op, field in doubled.uses:
                use = op.get(field)
                if op in wanted and use is not None:
                    editor.rebase(op, field, doubled.name, doubled.kind)
                    at = op.syntax.text.index("[", use.end) + 1
                    editor.write(op, at, at, slot if op.syntax.text[at:].lstrip().startswith("]") else f"{slot}, ")

    def _slot(self, counter: Linear, word: str, lines: list[str]) -> str:
        number = counter.minus(self.loop.lowers[0]).divided(self.loop.step)
        return self.writer.index(self.op, [number.divided(2, True)], [word], lines)

    def _allocations(self, renames: dict[str, str]) -> list[str]:
        lines: list[str] = []
        for doubled in self.doubled:
            alloc = doubled.alloc
            name = self.writer.spelling(self.op).memref("alloca" if doubled.on_stack else "alloc")
            if alloc is None:
                old, kind = name_of(doubled.old), doubled.old_kind
                dynamic = [at for at, size in enumerate(kind.shape or []) if size == DYNAMIC]
                sizes = [self.writer.size_of(self.op, old, kind.text, at, lines) for at in dynamic]
            else:
                sizes = [copied_name(size, {}, renames) for size in alloc.operand_list("sizes")]
            attributes = "" if alloc is None or alloc.syntax.generic else self.writer.attributes_of(alloc)
            if alloc is not None and alloc.integer("alignment") and "alignment" not in attributes:
                clause = f" alignment = {alloc.integer('alignment')}"
                attributes = f" {{{clause.strip()}}}" if alloc.syntax.generic else clause + attributes
            lines.append(f"{doubled.name} = {name}({', '.join(sizes)}){attributes} : {doubled.kind}")
        return lines

    def _early(self, ops: list[Op], counter: Linear, word: str, slot: str, lines: list[str]) -> Editor:
        """Returns an editor in which the ops are those of another iteration."""
        editor = Editor(self.writer.file)
        if any(self.loop.counter in op.operands for op in ops):
            name = self.writer.index(self.op, [counter], [self.counter, word], lines)
            editor.substitute(ops, {self.loop.counter: name})
        self._select(editor, self.starts, slot)
        return editor

    def _prologue(self) -> list[str]:
        lines: list[str] = []
        editor = self._early(
            self.feeding + self.starts, self.loop.lowers[0], "first", self.writer.constant(self.op, 0), lines
        )
        renames = self.writer.renames(self.feeding, "first")
        lines += [line for op in self.feeding for line in editor.copy_of(op, renames)]
        lines += self._allocations(renames)
        return lines + [line for op in self.starts for line in editor.copy_of(op, renames)]

    def _body(self, slot: str) -> Editor:
        """Returns an editor in which the body uses what was fetched before, and fetches nothing."""
        editor = Editor(self.writer.file)
        self._select(editor, [op for op in self.plan.inner if op not in self.starts], slot)
        for op in self.starts + self.idle + self.gone:
            if op.parent is self.op:
                editor.remove(op)
        return editor

    def _steady(self, upper: str, results: dict[str, str]) -> list[str]:
        head: list[str] = []
        counter = variable(self.loop.counter)
        following = counter.shifted(self.loop.step)
        editor = self._body(self._slot(counter, "slot", head))
        addressing = [op for op in self.feeding if any(op in self.plan.address_ops(one) for one in self.fetches)]
        ahead = self._early(addressing + self.starts, following, "next", self._slot(following, "next_slot", head), head)
        renames = self.writer.renames(addressing, "next")
        editor.before(self.plan.body.ops[0], head, first=True)
        for fetch in self.fetches:
            needed = [op for op in self.plan.address_ops(fetch) if op in addressing]
            addressing = [op for op in addressing if op not in needed]
            editor.before(fetch.start, [line for op in needed for line in ahead.copy_of(op, renames)])
            editor.replace(fetch.start, ahead.edited(fetch.start, renames), keep_comments=False)
        bounds = [self.op.get(field) for field in ("upper", "upper_map", "upper_operands")]
        written = [attr for attr in bounds if attr is not None and attr.end > attr.start]
        editor.write(self.op, min([attr.start for attr in written]), max([attr.end for attr in written]), upper)
        for result in self.op.syntax.results:
            editor.write(self.op, result.start, result.start + len(result.name), results[result.name])
        return editor.edited(self.op, {})

    def _epilogue(self, last: Linear, slot: str, results: dict[str, str], lines: list[str]) -> list[str]:
        """Returns what the last iteration yields."""
        body = self.plan.body
        editor = self._body(slot)
        end = body.ops[-1] if body.ops[-1].spec.terminator else None
        names = {one: copied_name(self.op.results[at], {}, results) for at, one in enumerate(body.arguments()[1:])}
        if any(self.loop.counter in op.operands and not editor.is_removed(op) for op in self.plan.inner):
            names[self.loop.counter] = self.writer.index(self.op, [last], [self.counter, "last"], lines)
        if end is not None:
            editor.remove(end)
        editor.substitute(self.plan.inner, names)
        renames = self.writer.renames([op for op in body.ops if not editor.is_removed(op)], "last")
        lines += editor.copy_inside(body.region, renames)
        return [] if end is None else [copied_name(value, names, renames) for value in end.operands]

    def _restore(self, slot: str, lines: list[str]) -> None:
        """Copy the last iteration's data to each old buffer that is seen after the loop."""
        indices = self.plan.indices
        for fetch in [fetch for fetch in self.fetches if fetch.buffer in self.plan.restored]:
            pair, tags = [next(one for one in self.doubled if (fetch.start, field) in one.uses) for field in _FILLED]
            place = [index.written(subscript_name) for index in indices.subscripts(fetch.start, "target") or []]
            count = self.writer.index(self.op, [indices.of(fetch.start.operand("count"))], ["count"], lines)
            tag = f"{tags.name}[{', '.join([slot] + ['0'] * len(tags.old_kind.shape or []))}], {count}"
            sides = f"{pair.name}[{', '.join([slot, *place])}], {name_of(pair.old)}[{', '.join(place)}]"
            lines.append(f"affine.dma_start {sides}, {tag} : {pair.kind}, {pair.old_kind.text}, {tags.kind}")
            lines.append(f"affine.dma_wait {tag} : {tags.kind}")

    def _guarded(self, lines: list[str], yielded: list[str]) -> list[str]:
        """Puts the lines under a condition, for a loop that may have no iteration."""
        writer, op = self.writer, self.op
        dialect, before = "affine" if self.is_affine else "scf", []
        if self.is_affine:
            condition = writer.applied(op, [self.loop.uppers[0].minus(self.loop.lowers[0]).shifted(-1)], "set")
        else:
            condition = writer.fresh(op, "runs")
            bounds = f"{name_of(op.operand('lower'))}, {name_of(op.operand('upper'))}"
            before.append(f"{condition} = arith.cmpi slt, {bounds} : index")
        if not yielded:
            return [*before, f"{dialect}.if {condition} {{", *writer.indented(op, lines), "}"]
        types = ", ".join([kind.text for kind in op.syntax.result_types])
        initial = ", ".join([name_of(value) for value in initial_values(op)])
        return [
            *before,
            f"{writer.results_of(op)}{dialect}.if {condition} -> ({types}) {{",
            *writer.indented(op, [*lines, f"{dialect}.yield {', '.join(yielded)} : {types}"]),
            "} else {",
            *writer.indented(op, [f"{dialect}.yield {initial} : {types}"]),
            "}",
        ]

    def write(self) -> None:
        writer, op, loop = self.writer, self.op, self.loop
        lower, end = loop.lowers[0], loop.uppers[0].shifted(-loop.step)
        last = lower.plus(loop.uppers[0].minus(lower).shifted(-1).divided(loop.step).times(loop.step))
        results = writer.renames([op], "steady")
        prologue = self._prologue()
        if self.is_affine:
            upper = writer.applied(op, [end]) if end.terms else str(end.constant)
        else:
            upper = writer.index(op, [end], [self.counter, "end"], prologue)
        rest = self._steady(upper, results)
        slot = self._slot(last, "last_slot", rest)
        yielded = self._epilogue(last, slot, results, rest)
        self._restore(slot, rest)
        free = writer.spelling(op).memref("dealloc")
        rest += [f"{free} {one.name} : {one.kind}" for one in self.doubled[::-1] if not one.on_stack]
        for old in self.gone:
            if old.parent is not op:
                writer.remove(old)
        if not loop.runs(self.plan.indices.around(op)):
            writer.replace(op, self._guarded(prologue + rest, yielded), keep_comments=False)
            return
        writer.before(op, prologue)
        writer.replace(op, rest, keep_comments=False)
        for at, name in enumerate(yielded[: len(op.results)]):
            writer.redirect(op.results[at], name)
