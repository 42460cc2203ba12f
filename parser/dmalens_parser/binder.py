"""Resolves values and blocks with MLIR's scoping, one unit at a time.

A unit that was not rebuilt, and that sees the same outer names as before, is left as it is.
"""

from dmalens_parser.attributes import Use
from dmalens_parser.dialects.registry import ONCE_IN_CAPITALS, ORDINARY
from dmalens_parser.dominance import Dominance
from dmalens_parser.ir import Block, Note, Op, Problem, Region, Unit, Value
from dmalens_parser.screening import is_doubtful
from dmalens_parser.spec import ALIAS, CHUNK, LABEL, UNKNOWN
from dmalens_parser.symbols import index_symbols
from dmalens_parser.syntax import Definition


class _Scope:
    def __init__(self, region: Region, outer: "_Scope | None") -> None:
        owner = region.owner
        unknown = owner.spec is UNKNOWN or owner.syntax.fault is not None
        self.region = region
        self.depth: int = outer.depth + 1 if outer else 0
        self.current = owner  # the entry being bound
        self.ordered = not (owner.spec.graph or unknown)
        self.dominance: Dominance | None = None
        self.hidden: list[tuple[str, Value | None]] = []
        # Values from scopes less deep than these cannot be used, or may be redefined.
        self.isolation: int = self.depth if owner.spec.isolated or outer is None else outer.isolation
        self.shadowing: int = self.depth if unknown or outer is None else outer.shadowing
        self.foreign: bool = (outer is not None and outer.foreign) or _is_foreign(owner)


def _is_foreign(op: Op) -> bool:
    """Returns whether the op's dialect may allow text in its regions that is wrong elsewhere."""
    name = op.syntax.name
    if op.spec is UNKNOWN:
        return op.syntax.guessed and bool(name) and not name.startswith(ORDINARY)
    return name == "func" or name.startswith(ONCE_IN_CAPITALS)


def _is_payload(op: Op, scope: _Scope) -> bool:
    """`linalg.map { arith.addi {flags} }` names an op, and does not hold one."""
    syntax = op.syntax
    only_name = not (syntax.results or syntax.uses) and syntax.text[syntax.name_end :].lstrip().startswith("{")
    return only_name and scope.region.owner.spec is UNKNOWN and len(scope.region.entries) == 1


class Binder:
    def __init__(self, chunk: Op) -> None:
        self.units_bound = 0
        self._visible: dict[str, Value] = {}
        self._scopes: dict[Region, _Scope] = {}
        self._unit = Unit(chunk, [])
        self._same_context: list[object] = []

    def bind(self) -> None:
        chunk = self._unit.op
        chunk.unit = self._unit
        self._bind_region(chunk.regions[0], None, [])

    def _report(self, code: str, op: Op, start: int, end: int, message: str, note: Note | None = None) -> None:
        self._unit.problems.append(Problem(code, op.span(start, end), message, [note] if note else None))

    def _bind_region(self, region: Region, outer: _Scope | None, context: list[object] | None) -> None:
        """`context` is given in a module or device, whose ops with regions are units of their own."""
        scope = _Scope(region, outer)
        self._scopes[region] = scope
        self._define_all(scope)
        labels = self._labels(region)
        if region.owner.spec.symbol_table or region.owner.spec is UNKNOWN:
            self._unit.problems += index_symbols(region)
        if context is not None:
            context = context + _visible_names(region)
        for op in region.entries:
            scope.current = op
            self._bind_op(op, scope, labels)
            if is_doubtful(op, context is not None):
                self._unit.doubted.append(op)
            if op.regions and context is not None:
                self._bind_unit(op, scope, context)
            elif op.regions:
                op.unit = None
                for inner in op.regions:
                    self._bind_region(inner, scope, None)
        for name, value in reversed(scope.hidden):
            if value is None:
                del self._visible[name]
            else:
                self._visible[name] = value
        del self._scopes[region]

    def _bind_unit(self, op: Op, scope: _Scope, context: list[object]) -> None:
        unit, around = op.unit, self._unit
        if unit is not None and self._is_same(unit.context, context):
            unit.context = context
        else:
            self.units_bound += 1
            unit = op.unit = self._unit = Unit(op, context)
            for region in op.regions:
                self._bind_region(region, scope, context if op.spec.container else None)
            self._unit = around
        around.children.append(unit)

    def _is_same(self, old: list[object], new: list[object]) -> bool:
        """Siblings share a context, so it is compared once for all of them."""
        known = self._same_context
        if known and known[0] is old and known[1] is new:
            return True
        if old != new:
            return False
        self._same_context = [old, new]
        return True

    def _define_all(self, scope: _Scope) -> None:
        region = scope.region
        owner = region.owner
        if owner.syntax.guessed:
            self._define_guesses(scope)
        elif owner.regions[0] is region:
            for value in owner.arguments:
                self._define(value, region.blocks[0], scope)
        for entry in region.entries:
            block = entry.block
            if block is None:
                continue
            named: Definition | None = None
            for value in entry.arguments if block.label is entry else entry.results:
                value.block = block
                if value.definition is not named:  # `%a:3` is one name for three values
                    named = value.definition
                    self._define(value, block, scope)

    def _define_guesses(self, scope: _Scope) -> None:
        """The names in an undeclared op's head that are not its operands may be its regions' arguments."""
        owner = scope.region.owner
        operands = [use.start for use in owner.syntax.uses if owner.operands[use.slot] is not None]
        for value in owner.arguments:
            if value.definition.start not in operands:
                value.block = scope.region.blocks[0]
                scope.hidden.append((value.definition.name, self._visible.get(value.definition.name)))
                self._visible[value.definition.name] = value

    def _define(self, value: Value, block: Block, scope: _Scope) -> None:
        definition = value.definition
        value.block = block
        earlier = self._visible.get(definition.name)
        if earlier is not None and self._clashes(earlier, scope):
            message = f"`{definition.name}` is already defined"
            note = Note(earlier.span(), "first defined here")
            self._report("redefined-name", value.owner, definition.start, definition.end, message, note)
            if earlier.block is not None and earlier.block.region is scope.region:
                return
        scope.hidden.append((definition.name, earlier))
        self._visible[definition.name] = value

    def _clashes(self, earlier: Value, scope: _Scope) -> bool:
        """A name from an outer region is taken once the op that defines it has ended."""
        home = self._home(earlier)
        if earlier.owner.syntax.guessed and not earlier.is_result:
            return False
        if home is scope:
            return True
        if home.depth < scope.shadowing:
            return False
        is_header = earlier.owner is home.region.owner
        return is_header or earlier.owner.index < home.current.index

    def _home(self, value: Value) -> _Scope:
        assert value.block is not None
        return self._scopes[value.block.region]

    def _labels(self, region: Region) -> dict[str, Op] | None:
        if len(region.blocks) == 1 and region.blocks[0].label is None:
            return None
        labels: dict[str, Op] = {}
        for block in region.blocks:
            label = block.label
            if label is not None:
                syntax = label.syntax
                first = labels.setdefault(syntax.name, label)
                if first is not label:
                    message = f"`{syntax.name}` is already a block of this region"
                    note = Note(first.name_span(), "first defined here")
                    self._report("redefined-name", label, syntax.name_start, syntax.name_end, message, note)
        return labels

    def _bind_op(self, op: Op, scope: _Scope, labels: dict[str, Op] | None) -> None:
        syntax, unit = op.syntax, self._unit
        fault = syntax.fault
        if fault is not None and not (fault.doubtful and scope.foreign) and not _is_payload(op, scope):
            self._report("syntax-error", op, fault.start, fault.end, fault.message)
        if syntax.uses:
            op.operands = [self._resolve(op, use, scope) for use in syntax.uses]
        for target in syntax.successors:
            if not syntax.guessed and (labels is None or target.name not in labels):
                message = f"no block `{target.name}` in this region"
                self._report("undefined-block", op, target.start, target.end, message)
        if syntax.symbols or syntax.aliases:
            unit.referrers.append(op)
        if syntax.until is not None and fault is None:
            oldest = None if unit.legacy is None else unit.legacy.syntax.until
            unit.legacy = op if oldest is None or syntax.until.date < oldest.date else unit.legacy
        if syntax.since is not None:
            newest = None if unit.newest is None else unit.newest.syntax.since
            unit.newest = op if newest is None or syntax.since.date > newest.date else unit.newest
        if op.spec.checked:
            unit.actors.append(op)
            unit.dialects.add(op.spec.dialect)

    def _resolve(self, op: Op, use: Use, scope: _Scope) -> Value | None:
        value = self._visible.get(use.name)
        if value is None:
            return self._undefined(op, use, scope, f"`{use.name}` is not defined", None)
        home = self._home(value)
        if home.depth < scope.isolation:
            wall = _isolating_op(op).syntax.name
            return self._undefined(op, use, scope, f"`{use.name}` is defined outside this `{wall}`", value)
        if home.ordered and not _dominates(value, home):
            same_block = value.block is home.current.block
            when = "before it is defined" if same_block else "on a path that does not define it"
            return self._undefined(op, use, scope, f"`{use.name}` is used {when}", value)
        if use.number == 0:
            return value
        count = value.definition.count
        if use.number < count:
            return value.owner.results[value.index + use.number]
        message = f"`{use.name}` has {count} result{'s' if count > 1 else ''}, so there is no `#{use.number}`"
        return self._undefined(op, use, scope, message, value)

    def _undefined(self, op: Op, use: Use, scope: _Scope, message: str, near: Value | None) -> Value | None:
        syntax = op.syntax
        broken = syntax.fault is not None and not (syntax.fault.doubtful and scope.foreign)
        if not broken and not any(argument.start == use.start for argument in syntax.arguments):
            note = Note(near.span(), "defined here") if near else None
            self._report("undefined-value", op, use.start, use.end, message, note)
        return None


def _visible_names(region: Region) -> list[object]:
    """Returns what the units of a container can see of it. Locations are left out: no rule reads them."""
    names: list[object] = [] if region.owner.spec is CHUNK else [region.owner]
    for entry in region.entries:
        is_alias = entry.spec is ALIAS and not entry.syntax.name.startswith("#loc")
        if entry.results or entry.spec is LABEL or is_alias:
            names.append(entry)
    return names


def _dominates(value: Value, home: _Scope) -> bool:
    user = home.current
    if value.block is user.block:
        # An undeclared op may have swallowed the next one, if that has no dialect prefix.
        swallowed = value.owner is user and user.syntax.guessed
        if not value.is_result or value.owner.index < user.index or swallowed:
            return True
    elif value.block is not None and value.block.index == 0:
        return True
    if value.block is None or user.block is None:
        return True
    if home.dominance is None:
        home.dominance = Dominance(home.region)
    if not home.dominance.reaches(user.block):
        return True  # MLIR does not look at such a block
    return value.block is not user.block and home.dominance.dominates(value.block, user.block)


def _isolating_op(op: Op) -> Op:
    parent = op.parent
    while parent is not None and not parent.spec.isolated:
        parent = parent.parent
    return parent or op
