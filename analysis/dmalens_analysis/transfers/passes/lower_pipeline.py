"""`lower-pipeline`: a `quidditch_snitch.pipeline` as a ramp up, an `scf.for` and a ramp down."""

from typing import Final

from dmalens_analysis.edit.editor import Editor
from dmalens_analysis.edit.passes import Pass, PassCall, PassResult, RefusedError, offered
from dmalens_analysis.edit.rounds import Rounds, targets_of
from dmalens_analysis.edit.text import location_of
from dmalens_analysis.transfers.passes.writer import Writer
from dmalens_analysis.transfers.values import copied_name
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Region, Value
from dmalens_parser.tokens import comments_in, region_offsets
from dmalens_parser.walks import ancestors, is_within, name_of, with_inner
from dmalens_sim.model.arithmetic import trip_count
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import counted

_NAME: Final = "lower-pipeline"


def _type_of(value: Value) -> str:
    found = value.type()
    return "" if found is None else found.text


class _Stage:
    def __init__(self, region: Region) -> None:
        self.region = region
        self.arguments = region.blocks[0].arguments()
        self.ops = region.blocks[0].ops
        self.inner = with_inner(self.ops)
        self.end = self.ops[-1] if self.ops and self.ops[-1].spec.terminator else None
        self.passed = [] if self.end is None else self.end.operands
        self.allocas = [op for op in self.inner if op.spec.name == "memref.alloca" and _is_local(op, region.owner)]
        self.counts = bool(self.arguments) and any(self.arguments[0] in op.operands for op in self.inner)


def _is_local(alloca: Op, pipeline: Op) -> bool:
    return not any(around.spec.isolated for around in ancestors(alloca, pipeline))


def _stages(op: Op) -> list[_Stage]:
    if op.syntax.result_types:
        reason = "this pipeline carries tensors from one iteration to the next, and only the memref form is lowered"
        raise RefusedError(op, reason, "bufferize it first")
    step = CONSTANTS.field(op, "step")
    if step is not None and step <= 0:
        raise RefusedError(op, f"the step of this pipeline is {step}, and must be positive")
    stages = [_Stage(region) for region in op.regions]
    given = 0
    for number, stage in enumerate(stages):
        if len(stage.region.blocks) > 1 or len(stage.arguments) != given + 1:
            reason = f"stage {number} must be one block that takes the induction value and {counted(given, 'value')}"
            raise RefusedError(op, reason)
        given = len(stage.passed)
        for alloca in stage.allocas:
            if any(size is not None and is_within(size.owner, op) for size in alloca.operands):
                reason = "the size of this buffer is computed in the pipeline, so its copies cannot be made before it"
                raise RefusedError(alloca, reason, "allocate the largest size, and take a `memref.subview` of it")
    return stages


class _Pipeline:
    """In each step stage 0 runs first, and stage `j` works on the iteration `j` before its own."""

    def __init__(self, writer: Writer, op: Op) -> None:
        self.writer = writer
        self.op = op
        self.stages = _stages(op)
        self.depth = len(self.stages)
        self.counter = name_of(self.stages[0].arguments[0])
        self.lower, self.upper, self.step = [name_of(op.operand(field)) for field in ("lower", "upper", "step")]
        self.first, self.stride = CONSTANTS.field(op, "lower"), CONSTANTS.field(op, "step")
        end = CONSTANTS.field(op, "upper")
        self.trips: int | None = None
        if self.first is not None and end is not None and self.stride is not None:
            self.trips = trip_count(self.first, end, self.stride)
        self.copies: dict[Op, list[str]] = {}

    def compute(self, lines: list[str], suffix: str, operation: str, left: str, right: str) -> str:
        name = self.writer.fresh(self.op, self.counter, suffix)
        lines.append(f"{name} = arith.{operation} {left}, {right} : index")
        return name

    def steps(self, count: int, lines: list[str]) -> str:
        if count == 1:
            return self.step
        if self.stride is not None:
            return self.writer.constant(self.op, count * self.stride)
        return self.compute(lines, "steps", "muli", self.step, self.writer.constant(self.op, count))

    def counter_at(self, iteration: int, lines: list[str]) -> str:
        if not iteration:
            return self.lower
        if self.first is not None and self.stride is not None:
            return self.writer.constant(self.op, self.first + iteration * self.stride)
        return self.compute(lines, f"at{iteration}", "addi", self.lower, self.steps(iteration, lines))

    def allocate(self, count: int) -> list[str]:
        lines: list[str] = []
        for alloca in [alloca for stage in self.stages for alloca in stage.allocas]:
            name = name_of(alloca.results[0])
            self.copies[alloca] = [self.writer.fresh(alloca, name, str(slot)) for slot in range(count)]
            for copy in self.copies[alloca]:
                lines += Editor(self.writer.file).copy_of(alloca, {name: copy})
        return lines

    def slot_of(self, counter: str, lines: list[str]) -> str:
        number = counter if self.first == 0 else self.compute(lines, "offset", "subi", counter, self.lower)
        number = number if self.stride == 1 else self.compute(lines, "number", "divui", number, self.step)
        return self.compute(lines, "slot", "remui", number, self.writer.constant(self.op, self.depth))

    def switch(self, alloca: Op, slot: str, renames: dict[str, str]) -> list[str]:
        name, kind = name_of(alloca.results[0]), _type_of(alloca.results[0])
        lines = [f"{renames.get(name, name)} = scf.index_switch {slot} -> {kind}"]
        for number, copy in enumerate(self.copies[alloca]):
            case = f"case {number}" if number + 1 < self.depth else "default"
            lines += [f"{case} {{", *self.writer.indented(alloca, [f"scf.yield {copy} : {kind}"]), "}"]
        return lines

    def stage(
        self, number: int, counter: str, slot: int | None, given: list[str], suffix: str, lines: list[str]
    ) -> list[str]:
        """Adds one run of a stage to `lines`, and returns what it passes on. `slot` is None if it varies."""
        stage, copy = self.stages[number], Editor(self.writer.file)
        names = {argument: [counter, *given][at] for at, argument in enumerate(stage.arguments)}
        renames = self.renames(number, suffix)
        chosen = self.slot_of(counter, lines) if stage.allocas and slot is None else ""
        for alloca in stage.allocas:
            if slot is None:
                copy.replace(alloca, self.switch(alloca, chosen, renames))
            else:
                names[alloca.results[0]] = self.copies[alloca][slot % self.depth]
                copy.remove(alloca)
        if stage.end is not None:
            copy.remove(stage.end)
        copy.substitute(stage.inner, names)
        lines += copy.copy_inside(stage.region, renames)
        return [copied_name(value, names, renames) for value in stage.passed]

    def renames(self, number: int, suffix: str) -> dict[str, str]:
        """In a loop, where there is no suffix, a name changes only if an earlier stage or the loop has it."""
        stage = self.stages[number]
        if suffix:
            return self.writer.renames(stage.ops, suffix)
        taken = {one.name for earlier in self.stages[:number] for op in earlier.ops for one in op.syntax.results}
        labels = [block.label for op in stage.inner for region in op.regions for block in region.blocks]
        own = [one.name for op in stage.inner for one in op.syntax.results]
        own += [one.name for op in labels if op is not None for one in op.syntax.arguments]
        own += [value.definition.name for op in stage.inner for value in op.arguments if value.block is not None]
        clashing = [name for name in dict.fromkeys(own) if name in taken or name == self.counter]
        return {name: self.writer.fresh(self.op, name, f"stage{number}") for name in clashing}

    def loop(self, head: str, body: list[str]) -> list[str]:
        tail = self.writer.attributes_of(self.op) + location_of(self.op)
        return [f"{head} {{", *self.writer.indented(self.op, body), "}" + tail]

    def in_sequence(self) -> list[str]:
        """Returns a plain loop, for too few iterations to fill the stages."""
        body: list[str] = []
        passed: list[str] = []
        for number in range(self.depth):
            passed = self.stage(number, self.counter, 0, passed, "", body)
        return self.loop(f"scf.for {self.counter} = {self.lower} to {self.upper} step {self.step}", body)

    def ramp_up(self, lines: list[str]) -> list[list[str]]:
        """Returns what waits for each stage."""
        waiting: list[list[str]] = [[] for _ in range(self.depth + 1)]
        counters = [self.counter_at(iteration, lines) for iteration in range(self.depth - 1)]
        for step in range(self.depth - 1):
            before = list(waiting)
            for number in range(step + 1):
                at = step - number
                waiting[number + 1] = self.stage(number, counters[at], at, before[number], f"up{at or ''}", lines)
        return waiting

    def steady(self, waiting: list[list[str]], lines: list[str]) -> list[list[str]]:
        writer, op = self.writer, self.op
        carried = [[writer.fresh(op, name_of(one), "in") for one in stage.arguments[1:]] for stage in self.stages]
        body: list[str] = []
        passed: list[str] = []
        for number, stage in enumerate(self.stages):
            counter = self.counter
            if number and (stage.counts or stage.allocas):
                counter = self.compute(body, f"stage{number}", "subi", counter, self.steps(number, lines))
            gives = self.stage(number, counter, None, carried[number], "", body)
            passed += gives if number + 1 < self.depth else []
        head = f"scf.for {self.counter} = {self.counter_at(self.depth - 1, lines)} to {self.upper} step {self.step}"
        result = writer.fresh(op, "pending")
        if passed:
            types = ", ".join([_type_of(one) for stage in self.stages for one in stage.arguments[1:]])
            pairs = [
                f"{name} = {waiting[at][which]}" for at, names in enumerate(carried) for which, name in enumerate(names)
            ]
            count = f":{len(passed)}" if len(passed) > 1 else ""
            head = f"{result}{count} = {head} iter_args({', '.join(pairs)}) -> ({types})"
            body.append(f"scf.yield {', '.join(passed)} : {types}")
        lines += self.loop(head, body)
        results = [f"{result}#{at}" if len(passed) > 1 else result for at in range(len(passed))]
        return [[results.pop(0) for _ in names] for names in carried] + [[]]

    def last_counters(self, lines: list[str]) -> list[str]:
        """Returns the counter of the last iteration, of the one before it, and so on."""
        if not any(stage.counts or stage.allocas for stage in self.stages[1:]):
            return [""] * self.depth
        if self.trips is not None:
            return [self.counter_at(self.trips - 1 - back, lines) for back in range(self.depth - 1)]
        last = self.compute(lines, "limit", "subi", self.upper, self.writer.constant(self.op, 1))
        if self.stride != 1:
            span = last if self.first == 0 else self.compute(lines, "span", "subi", last, self.lower)
            last = self.compute(lines, "last", "subi", last, self.compute(lines, "slack", "remui", span, self.step))
        earlier = range(1, self.depth - 1)
        return [last] + [self.compute(lines, f"back{back}", "subi", last, self.steps(back, lines)) for back in earlier]

    def ramp_down(self, waiting: list[list[str]], lines: list[str]) -> None:
        counters = self.last_counters(lines)
        for step in range(1, self.depth):
            before = list(waiting)
            for number in range(step, self.depth):
                back = number - step
                slot = None if self.trips is None else self.trips - 1 - back
                waiting[number + 1] = self.stage(
                    number, counters[back], slot, before[number], f"down{back or ''}", lines
                )

    def lines(self) -> list[str]:
        if self.depth == 1 or (self.trips is not None and self.trips < self.depth - 1):
            return self.allocate(1) + self.in_sequence()
        lines = self.allocate(self.depth)
        overlapped: list[str] = []
        self.ramp_down(self.steady(self.ramp_up(overlapped), overlapped), overlapped)
        if self.trips is not None:
            return lines + overlapped
        needed = self.counter_at(self.depth - 2, lines)
        fills = self.compute(lines, "fills", "cmpi slt,", needed, self.upper)
        lines += [f"scf.if {fills} {{", *self.writer.indented(self.op, overlapped)]
        if self.depth > 2:
            lines += ["} else {", *self.writer.indented(self.op, self.in_sequence())]
        return [*lines, "}"]


def _comments_between_stages(writer: Writer, op: Op) -> list[str]:
    found: list[str] = []
    position = op.start()
    for region in op.regions:
        label = region.blocks[0].label
        found += comments_in(writer.text(position, position if label is None else label.end()))
        position = region_offsets(region)[1]
    return found + comments_in(writer.text(position, op.end()))


def _lower(writer: Writer, op: Op) -> None:
    writer.replace(op, _comments_between_stages(writer, op) + _Pipeline(writer, op).lines(), keep_comments=False)


def _is_pipeline(op: Op) -> bool:
    return op.spec.effect is Dma.PIPELINE


def _run(call: PassCall) -> PassResult:
    rounds = Rounds(call, _NAME, Writer)
    rounds.rewrite_in_turn(targets_of(call, _is_pipeline), _lower)
    return rounds.result(partly=False)


PASS: Final[Pass] = Pass(
    _NAME,
    "Turn each `quidditch_snitch.pipeline` into a loop whose stages overlap.",
    _run,
    title_at=offered("Lower this pipeline to a loop", _is_pipeline),
)
