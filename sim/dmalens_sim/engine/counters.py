"""Finds the values that a program only counts with. A steady state may skip over those."""

from math import lcm
from typing import Final

from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect
from dmalens_sim.engine.relevance import Relevance
from dmalens_sim.model.arithmetic import CASTS, bits_of
from dmalens_sim.model.dataflow import sources
from dmalens_sim.model.folding import CONSTANTS

_MAX_MODULUS: Final = 1024


class Counters:
    def __init__(self) -> None:
        self.moduli: dict[Value, int] = {}  # by counter: what it is looked at modulo
        self.aliases: dict[Value, Value] = {}  # casts of a counter, which share its register
        self.increments: dict[Value, Value] = {}  # a `cf` loop's next value, and its counter
        self._users: dict[Value | None, list[Op]] = {}

    def find(self, relevance: Relevance) -> None:
        steering = relevance.control
        for op in relevance.ops():
            if op in steering.ops or op.spec.terminator:
                for operand in op.operands:
                    self._users.setdefault(operand, []).append(op)
        for op in relevance.ops():
            if op in steering.ops and op.effect() is Effect.FOR and op.regions:
                self._consider(op.regions[0].blocks[0].arguments()[:1], relevance)
            if op.block is not None and op.block.index > 0 and op.block.ops[0] is op:
                self._consider([value for value in op.block.arguments() if value in steering.values], relevance)

    def _consider(self, values: list[Value], relevance: Relevance) -> None:
        for value in values:
            increments = [source for source in sources(value) or [] if source and self._is_increment(source, value)]
            aliases = [value]
            modulus = 1
            for alias in aliases:
                for user in self._users.get(alias, []):
                    if user.results and user.results[0] in increments:
                        continue
                    if user.spec.name in CASTS and user.results and bits_of(user.results[0]) >= 32:
                        aliases.append(user.results[0])
                    elif user.spec.terminator or self._steers(user, alias, relevance):
                        modulus = lcm(modulus, _modulus(user, alias))
            if 0 < modulus <= _MAX_MODULUS:
                self.moduli[value] = modulus
                self.aliases.update(dict.fromkeys(aliases[1:], value))
                self.increments.update(dict.fromkeys(increments, value))

    def _steers(self, user: Op, value: Value, relevance: Relevance) -> bool:
        return user.effect() is Effect.COMPUTE or value in relevance.control.values

    def _is_increment(self, source: Value, counter: Value) -> bool:
        op = source.owner
        if not source.is_result or op.spec.name != "arith.addi" or op.operand("lhs") is not counter:
            return False
        users = self._users.get(source, [])
        passed_once = len(users) == 1 and users[0].effect() is Effect.BRANCH
        return passed_once and (CONSTANTS.field(op, "rhs") or 0) > 0


def _modulus(user: Op, counter: Value) -> int:
    """Returns the modulus under which the user looks at the counter, or 0 if it tells all values apart."""
    name = user.spec.name
    if name == "arith.cmpi":
        return 1
    constant = CONSTANTS.field(user, "rhs") if user.operand("lhs") is counter else None
    if constant is None or constant < 0:
        return 0
    if name == "arith.andi":
        return 1 << constant.bit_length()
    return constant if name in ("arith.remui", "arith.remsi") else 0
