"""The iterations of a loop nest in which an op runs, and the first of them in which some expression is not negative.

Bounds by substitution settle almost all. The rest goes to isl, which is imported only then.
"""

from typing import Final

from dmalens_parser.applied import application
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.walks import maker
from dmalens_sim.model.linear import Division, Linear
from dmalens_sim.model.ranges import Loop, greatest, highest, least
from dmalens_sim.model.sizes import Sizes

_MAX_ISL_OPERATIONS: Final = 200_000
_MAX_VARIABLES: Final = 40
_MAX_CONDITION_DEPTH: Final = 6
_RELATIONS: Final = {"eq": "=", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


class Witness:
    def __init__(self, values: dict[Value, int], shown: list[Value], is_certain: bool) -> None:
        self.values = values
        self.is_certain = is_certain  # no input keeps the op from running
        self._shown = shown

    def of(self, index: Linear) -> int:
        return index.at(self.values)

    def when(self) -> str:
        parts = [f"`{value.definition.name}` is {self.values[value]}" for value in self._shown]
        listed = f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)
        return f" when {listed}" if parts else ""


def _varies(value: Value) -> bool:
    """Returns whether it can differ from one iteration of some loop to the next."""
    block = value.block
    while block is not None and block.region.owner.spec.effect is not Effect.FUNCTION:
        owner = block.region.owner
        if block.index > 0 or owner.spec.loop or owner.effect() is Effect.UNKNOWN:
            return True
        block = owner.block
    return block is not None and block.index > 0


class Iterations:
    def __init__(self, op: Op, sizes: Sizes) -> None:
        self.loops: list[Loop] = []
        self._sizes = sizes
        self._around: list[tuple[Op, Op]] = []  # each op around it, outermost first, with its child
        inner = op
        while inner.parent is not None and inner.spec.effect is not Effect.FUNCTION:
            self._around.insert(0, (inner.parent, inner))
            self.loops = sizes.loops_of(inner.parent, inner) + self.loops
            inner = inner.parent

    def first_failure(self, excess: Linear, given: list[Linear], shown: list[Linear]) -> Witness | None:
        """Finds where `excess` and all of `given` are at least 0, if so for every input that runs the op."""
        most = greatest(excess, self.loops)
        if most is None:
            values = [value for bound in highest(excess, self.loops) for value in bound.values()]
            fewest = least(excess, self.loops)
            if (fewest is None or fewest < 0) and not any(self._sizes.extremum(value) for value in values):
                return None
        elif most < 0:
            return None
        return _Problem(self._sizes, self.loops).solve(self._around, excess, given, shown)


class _Problem:
    """Writes the nest as an isl set. Its variables are inputs, loop counters, and minima and maxima of those."""

    def __init__(self, sizes: Sizes, loops: list[Loop]) -> None:
        self.sizes = sizes
        self.loops = loops
        self.counters = [loop.counter for loop in loops]
        self.names: dict[Value, str] = {counter: f"v{at}" for at, counter in enumerate(self.counters)}
        self.inputs: list[Value] = []
        self.derived: list[Value] = []
        self.facts: list[str] = []

    def solve(
        self, around: list[tuple[Op, Op]], excess: Linear, given: list[Linear], shown: list[Linear]
    ) -> Witness | None:
        failing, needs = self.all_written([excess]), self.all_written(given)
        if failing is None or needs is None or self.all_written(shown) is None:
            return None
        has_inputs, is_guarded = bool(self.inputs), False
        self.facts += [f"{need} >= 0" for need in needs]
        for op, inner in around:
            fact = self.fact(op, inner)
            if fact is not None:
                self.facts.append(fact)
                continue
            # A condition that cannot be read may be there to prevent just this, unless it cannot know of it.
            guards = [inner.block.arguments()[0]] if op.spec.loop and inner.block and inner.block.arguments() else []
            is_blind = not has_inputs and not any(value is None or _varies(value) for value in op.operands)
            is_blind = is_blind and not (inner.block is not None and inner.block.index > 0 and _in_loop(op))
            if excess.terms and (not is_blind or any(guard in excess.values() for guard in guards)):
                return None
            is_guarded = True
        order = self.inputs + self.counters + self.derived
        if len(order) > _MAX_VARIABLES:
            return None
        point = _first_point([self.names[value] for value in order], len(self.inputs), self.facts, f"{failing[0]} >= 0")
        if point is None:
            return None
        mentioned = self.mentioned([excess])
        listed = [value for value in self.inputs + self.counters if value in mentioned]
        return Witness(dict(zip(order, point)), listed, not (is_guarded or self.inputs))  # noqa: B905

    def mentioned(self, indices: list[Linear]) -> set[Value]:
        """Returns the values in the expressions, with all that decide their range."""
        found = {value for index in indices for value in index.values()}
        made_of = {loop.counter: loop.lowers + loop.uppers for loop in self.loops}
        pending = list(found)
        for value in pending:
            extremum = self.sizes.extremum(value) if value in self.derived else None
            parts = made_of.get(value, []) if extremum is None else extremum[1]
            pending += [inner for part in parts for inner in part.values() if inner not in found]
            found.update(pending)
        return found

    def name(self, value: Value) -> str | None:
        if value in self.names:
            return self.names[value]
        extremum = self.sizes.extremum(value) if len(self.names) <= _MAX_VARIABLES else None
        if extremum is None and _varies(value):
            return None
        name = self.names[value] = f"v{len(self.names)}"
        parts = None if extremum is None else self.all_written(extremum[1])
        if extremum is not None and parts is not None:
            self.facts += [f"{name} {'<=' if extremum[0] else '>='} {part}" for part in parts]
            self.facts.append(" or ".join([f"{name} = {part}" for part in parts]))
            self.derived.append(value)
        elif _varies(value):
            self.names[value] = ""
        else:
            self.inputs.append(value)
        return self.names[value] or None

    def written(self, index: Linear) -> str | None:
        text = str(index.constant)
        for term, factor in index.terms.items():
            part = self.written(term.dividend) if isinstance(term, Division) else self.name(term)
            if not part:
                return None
            if isinstance(term, Division):
                part = f"(({part}) mod {term.divisor})" if term.is_remainder else f"floor(({part})/{term.divisor})"
            text += f" {'-' if factor < 0 else '+'} {abs(factor)}*{part}"
        return text

    def all_written(self, indices: list[Linear]) -> list[str] | None:
        found = [text for text in [self.written(index) for index in indices] if text is not None]
        return found if len(found) == len(indices) else None

    def fact(self, op: Op, inner: Op) -> str | None:
        """Returns what holds where `op` runs `inner`. None if that is not known."""
        effect, block = op.effect(), inner.block
        if block is None or block.index > 0:
            return None
        if op.spec.runs_once and op.syntax.fault is None:
            return "0 = 0"
        if effect is Effect.IF or effect is Effect.AFFINE_IF:
            holds = self.condition(op.operand("condition"), 0) if effect is Effect.IF else self.membership(op)
            return holds if holds is None or block.region is op.regions[0] else f"not ({holds})"
        facts: list[str] = []
        for loop in self.sizes.loops_of(op, inner):
            counter = self.names[loop.counter]
            lowers, uppers = self.all_written(loop.lowers), self.all_written(loop.uppers)
            if lowers is None or uppers is None:
                self.facts.append(f"{counter} = 0")
                return None
            facts += [f"{counter} >= {lower}" for lower in lowers] + [f"{counter} < {upper}" for upper in uppers]
            starts = [
                " and ".join([f"({counter} - ({lower})) mod {loop.step} = 0", *[f"{lower} >= {one}" for one in lowers]])
                for lower in lowers
            ]
            facts.append(f"({' or '.join([f'({start})' for start in starts])})")
        return " and ".join(facts) or None

    def membership(self, op: Op) -> str | None:
        applied = application(op)
        results = self.sizes.all_results(applied)
        texts = None if results is None else self.all_written(results)
        if texts is None or applied is None or applied.map.equalities is None:
            return None
        equalities = applied.map.equalities
        return " and ".join([f"{text} {'=' if equalities[at] else '>='} 0" for at, text in enumerate(texts)]) or "0 = 0"

    def condition(self, value: Value | None, depth: int) -> str | None:
        op = maker(value)
        if op is None or depth > _MAX_CONDITION_DEPTH:
            return None
        name, predicate = op.spec.name, op.string("predicate") or ""
        if op.effect() is Effect.CONSTANT:
            return "0 = 0" if op.integer("value") else "0 = 1"
        if name == "arith.andi" or name == "arith.ori":
            left, right = self.condition(op.operands[0], depth + 1), self.condition(op.operands[1], depth + 1)
            return None if left is None or right is None else f"(({left}) {name[6:-1]} ({right}))"
        sides = self.all_written([self.sizes.of(one) for one in op.operands]) if name == "arith.cmpi" else None
        if sides is None or len(sides) != 2 or predicate[-2:] not in _RELATIONS:
            return None
        left, right = sides
        plain = f"{left} {_RELATIONS[predicate[-2:]]} {right}"
        if not predicate.startswith("u"):
            return plain
        # Without a sign, a negative number is larger than any other.
        large, small = (right, left) if predicate[1] == "l" else (left, right)
        same_sign = f"(({left} >= 0 and {right} >= 0) or ({left} < 0 and {right} < 0))"
        return f"(({same_sign} and {plain}) or ({large} < 0 and {small} >= 0))"


def _in_loop(op: Op) -> bool:
    return op.spec.effect is not Effect.FUNCTION


def _first_point(names: list[str], inputs: int, facts: list[str], failure: str) -> list[int] | None:
    """The inputs come first. None unless every input for which the facts can hold also allows the failure."""
    try:
        import islpy
    except ImportError:  # it has no build for Windows
        return None

    context = islpy.Context()
    context.set_max_operations(_MAX_ISL_OPERATIONS)
    head, runs = f"[{', '.join(names)}]", " and ".join([f"({fact})" for fact in facts]) or "0 = 0"
    kind, rest = islpy.dim_type.set, len(names) - inputs
    try:
        running = islpy.Set.read_from_str(context, f"{{ {head} : {runs} }}")
        failing = islpy.Set.read_from_str(context, f"{{ {head} : {runs} and {failure} }}")
        if failing.is_empty():
            return None
        if not running.project_out(kind, inputs, rest).is_subset(failing.project_out(kind, inputs, rest)):
            return None
        some = failing.sample_point()
        for at in range(inputs):
            failing = failing.fix_val(kind, at, some.get_coordinate_val(kind, at))
        first = failing.lexmin().sample_point()
        return [int(first.get_coordinate_val(kind, at).to_str()) for at in range(len(names))]
    except islpy.Error:  # too costly
        return None
