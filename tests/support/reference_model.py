"""A slow, plain model of AIE2 data movement that shares no code with the simulator.

A design becomes agents, each a list of steps over shared counters. A step moves at most one word, and
the search tries every agent in every state, so nothing rests on the order being irrelevant.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

SHIM = (0, 0)
OUTSTANDING_TASKS = 5  # four that wait and one that runs
FINISHED, BLOCKED = "finished", "blocked"


class Fifo(NamedTuple):
    name: str
    producer: tuple
    consumers: list
    depth: int | list
    words: int


class Bd(NamedTuple):
    """`acquire` and `release` are (lock, amount)."""

    acquire: tuple
    words: int
    release: tuple


class Flow(NamedTuple):
    """Each end is (tile, channel number, ring of BDs); the shim has no ring."""

    name: str
    source: tuple
    target: tuple


class Core(NamedTuple):
    """`body` holds ("acquire" | "release", fifo, n) and ("take" | "give", lock, n). No `rounds` means for ever."""

    tile: tuple
    rounds: int | None
    body: list


class Task(NamedTuple):
    """A chain of BDs on the shim's end of the fifo or flow `stream`."""

    stream: str
    lengths: list
    repeat_count: int
    token: bool
    offset: int = 0
    pinned_id: int | None = None


@dataclass
class Design:
    fifos: list = field(default_factory=list)
    links: list = field(default_factory=list)  # (input fifos, output fifos)
    locks: dict = field(default_factory=dict)  # name: (tile, initial value)
    flows: list = field(default_factory=list)
    cores: list = field(default_factory=list)
    tasks: list = field(default_factory=list)
    sequence: list = field(default_factory=list)  # ("start" | "await" | "free", index of a task)


class Step(NamedTuple):
    """Waits for all that it takes. Counters are given as (index, amount)."""

    takes: tuple = ()
    gives: tuple = ()
    sends: str | None = None
    receives: str | None = None


class Machine:
    def __init__(self, design, route_words, shim_words, pool_choice, held_back=None):
        """The task `held_back` never moves its last word."""
        self.held_back = held_back
        self.design, self.route_words, self.shim_words, self.pool_choice = design, route_words, shim_words, pool_choice
        self.initial, self.index = [], {}
        self.agents = []  # (index of its position, steps, where it goes on after the last one)
        self.receivers = {}  # stream: agents
        for name, (_, value) in design.locks.items():
            self.counter(name, value)
        self.add_sequence()
        for flow in design.flows:
            self.add_flow(flow)
        for fifo in design.fifos:
            self.add_fifo(fifo)
        for core in design.cores:
            self.add_core(core)

    def counter(self, name, value=0):
        if name not in self.index:
            self.index[name] = len(self.initial)
            self.initial.append(value)
        return self.index[name]

    def amount(self, name, n=1):
        return ((self.counter(name), n),)

    def add_agent(self, steps, again=None):
        self.agents.append((self.counter(("position", len(self.agents))), steps, again))
        return self.agents[-1]

    def add_sequence(self):
        steps = []
        for action, number in self.design.sequence:
            stream = self.design.tasks[number].stream
            self.counter(("slots", stream), OUTSTANDING_TASKS)
            if action == "start":
                steps.append(Step(self.amount(("slots", stream)), self.amount(("pushed", stream))))
            else:
                steps.append(Step(self.amount(("tokens", stream)) if action == "await" else ()))
        self.sequence = self.add_agent(steps)

    def word(self, stream, tile, sending):
        if sending and tile == SHIM and self.shim_words:
            return Step(self.amount(("shim room", stream)), self.amount(("in shim", stream)))
        if not self.route_words:
            return Step(sends=stream) if sending else Step(receives=stream)
        return self.route_word(stream, tile, sending)

    def route_word(self, stream, tile, sending):
        tiles = self.targets(stream) if sending else [tile]
        room = tuple((self.counter(("route room", stream, each), self.route_words), 1) for each in tiles)
        words = tuple((self.counter(("in route", stream, each)), 1) for each in tiles)
        return Step(room, words) if sending else Step(words, room)

    def targets(self, stream):
        tiles = [tile for fifo in self.design.fifos if fifo.name == stream for tile in fifo.consumers]
        return tiles + [flow.target[0] for flow in self.design.flows if flow.name == stream]

    def add_channel(self, stream, tile, sending, ring):
        if tile == SHIM and sending and self.shim_words:
            # One store ahead of the fork, so a broadcast drains it at the pace of the slowest receiver.
            self.counter(("shim room", stream), self.shim_words)
            leave = self.route_word(stream, tile, True) if self.route_words else Step(sends=stream)
            takes, gives = self.amount(("in shim", stream)), self.amount(("shim room", stream))
            self.add_agent([leave._replace(takes=leave.takes + takes, gives=leave.gives + gives)], again=0)
        word, steps = self.word(stream, tile, sending), []
        if tile == SHIM:
            for task in [self.design.tasks[number] for action, number in self.design.sequence if action == "start"]:
                if task.stream == stream:
                    done = self.amount(("slots", stream)) + (self.amount(("tokens", stream)) if task.token else ())
                    count = sum(task.lengths) * (task.repeat_count + 1)
                    steps += transfer(self.amount(("pushed", stream)), word, count, done)
                    if task is self.held_back:
                        steps[-1] = Step(self.amount("never"))
        else:
            for bd in ring:
                steps += transfer(self.amount(*bd.acquire), word, bd.words, self.amount(*bd.release))
        agent = self.add_agent(steps, again=None if tile == SHIM else 0)
        if not sending:
            self.receivers.setdefault(stream, []).append(agent)

    def add_flow(self, flow):
        self.add_channel(flow.name, flow.source[0], True, flow.source[2])
        self.add_channel(flow.name, flow.target[0], False, flow.target[2])

    def link_at(self, fifo, tile):
        """The fifo whose pool a link on that tile uses, and the fifos that each have a slice of its objects."""
        for inputs, outputs in self.design.links:
            if fifo in inputs + outputs and tile == outputs[0].producer:
                owner = max(inputs + outputs, key=lambda one: one.words)
                return owner, max(inputs, outputs, key=len) if len(inputs + outputs) > 2 else []
        return None, []

    def pool(self, fifo, tile):
        """The name, the number of objects and the words per object of what `fifo` uses on `tile`."""
        if is_shared(fifo):
            return fifo.name, fifo.depth, fifo.words
        owner, _ = self.link_at(fifo, tile)
        if owner is not None:
            return owner.name + " link", declared_depth(owner, tile), owner.words
        bodies = [core.body for core in self.design.cores if core.tile == tile]
        largest = max(n for body in bodies for op, name, n in body if (op, name) == ("acquire", fifo.name))
        declared = declared_depth(fifo, tile)
        objects = 1 if declared == largest == 1 else largest + 1
        if isinstance(fifo.depth, list):
            objects = self.pool_choice(declared, objects) if tile == fifo.producer else declared
        return (fifo.name, tile), objects, fifo.words

    def pool_locks(self, fifo, tile, filling, part=None):
        """The lock that this side acquires, and the one that it releases."""
        name, objects, _ = self.pool(fifo, tile)
        free, full = ("free", name, part), ("full", name, part)
        self.counter(free, objects)
        return (free, full) if filling else (full, free)

    def add_fifo(self, fifo):
        for tile in [] if is_shared(fifo) else [fifo.producer, *fifo.consumers]:
            sending, ring = tile == fifo.producer, None
            if tile != SHIM:
                # Data is not modelled, so one object stands for all. Each of its slices has a pair of locks.
                parts = self.link_at(fifo, tile)[1]
                slices = [(one.name, one.words) for one in ([fifo] if fifo in parts else parts)]
                ring = []
                for part, words in slices or [(None, self.pool(fifo, tile)[2])]:
                    acquired, released = self.pool_locks(fifo, tile, not sending, part)
                    ring.append(Bd((acquired, 1), words, (released, 1)))
            self.add_channel(fifo.name, tile, sending, ring)

    def add_core(self, core):
        fifos, held = {fifo.name: fifo for fifo in self.design.fifos}, {}

        def one_round():
            steps = []
            for op, name, n in core.body:
                if op in ("acquire", "release"):
                    acquired, released = self.pool_locks(fifos[name], core.tile, fifos[name].producer == core.tile)
                    before = held.get(name, 0)
                    held[name] = max(before, n) if op == "acquire" else before - n
                    assert held[name] >= 0
                    op, name, n = ("take", acquired, held[name] - before) if op == "acquire" else ("give", released, n)
                if n:
                    steps.append(Step(takes=self.amount(name, n)) if op == "take" else Step(gives=self.amount(name, n)))
            return steps

        if core.rounds is not None:
            self.add_agent([step for _ in range(core.rounds) for step in one_round()])
            return
        # Rounds differ until one ends holding what it began with.
        steps, before = [], None
        while before != held:
            before, again = dict(held), len(steps)
            steps += one_round()
        self.add_agent(steps, again)

    def successors(self, state):
        for agent in self.agents:
            step = ready_step(agent, state)
            if step is None or step.receives:
                continue
            moves = [(agent, step)]
            if step.sends:  # with no buffering, every receiver takes the word at once
                moves += [(receiver, ready_step(receiver, state)) for receiver in self.receivers[step.sends]]
                if not all(other and other.receives for _, other in moves[1:]):
                    continue
            after = list(state)
            for (position, steps, again), step in moves:
                for counter, n in step.takes:
                    after[counter] -= n
                for counter, n in step.gives:
                    after[counter] += n
                after[position] += 1
                if after[position] == len(steps) and again is not None:
                    after[position] = again
            yield tuple(after)

    def furthest(self):
        """How many steps the sequence can take. It tries one order, for designs too long to search."""
        position, steps, _ = self.sequence
        state = following = tuple(self.initial)
        while following is not None and state[position] < len(steps):
            state, following = following, next(self.successors(following), None)
        return state[position]

    def endings(self):
        position, steps, _ = self.sequence
        pending, found = [tuple(self.initial)], set()
        seen = set(pending)
        while pending:
            state = pending.pop()
            if state[position] == len(steps):
                found.add(FINISHED)
                continue
            following = set(self.successors(state))
            if not following:
                found.add(BLOCKED)
            pending += following - seen
            seen |= following
        return found


def transfer(takes, word, count, gives):
    """The release comes with the last word: as a step of its own, it makes the search several times larger."""
    return [Step(takes=takes), *[word] * (count - 1), word._replace(gives=word.gives + gives)]


def ready_step(agent, state):
    position, steps, _ = agent
    if state[position] == len(steps):
        return None
    step = steps[state[position]]
    for counter, n in step.takes:
        if state[counter] < n:
            return None
    return step


def is_shared(fifo):
    """Designs keep to one column, where cores in adjacent rows share a memory."""
    rows = [row for _, row in [fifo.producer, *fifo.consumers]]
    return len(rows) == 2 and min(rows) >= 2 and abs(rows[0] - rows[1]) == 1


def declared_depth(fifo, tile):
    return fifo.depth[[fifo.producer, *fifo.consumers].index(tile)] if isinstance(fifo.depth, list) else fifo.depth


def endings(design, route_words, shim_words):
    """How the design can end with the most buffering, and with the least."""
    return Machine(design, route_words, shim_words, max).endings(), Machine(design, 0, 0, min).endings()


def verdict(most, least):
    if most == {BLOCKED}:
        return "deadlock"
    return "completed" if least == {FINISHED} else "undecided"


def ending_in_one_order(design, route_words, shim_words):
    machines = Machine(design, route_words, shim_words, max), Machine(design, 0, 0, min)
    return [{FINISHED if machine.furthest() == len(design.sequence) else BLOCKED} for machine in machines]


def rewriting_tasks(design, route_words, shim_words):
    """The tasks that can be configured while the channel of the last one with their id has yet to read it."""
    found, holders, ahead, last_on = set(), {}, {}, {}
    for at, (action, number) in enumerate(design.sequence):
        task = design.tasks[number]
        if action == "start":
            earlier, holders[task.pinned_id] = holders.get(task.pinned_id), task
            ahead[id(task)], last_on[task.stream] = last_on.get(task.stream), task
            if earlier is not None and len(earlier.lengths) == 1 and not earlier.repeat_count:
                earlier = ahead[id(earlier)]  # It is read once, when the one before it has ended.
            if earlier is not None and Machine(design, route_words, shim_words, max, earlier).furthest() >= at:
                found.add(number)
    return found
