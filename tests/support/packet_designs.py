"""Routed designs whose packets share arbiters and links: made from a seed, or by a test, and written as MLIR."""

import random
from collections import defaultdict
from dataclasses import dataclass, field

SINK = (0, 2)  # It tells the host when its receivers are done.
TILES = [(column, row) for column in (0, 1) for row in (2, 3, 4)]
STEPS = {"North": (0, 1), "South": (0, -1), "East": (1, 0), "West": (-1, 0)}
OPPOSITE = {"North": "South", "South": "North", "East": "West", "West": "East"}


@dataclass
class Descriptor:
    words: int
    packet: int | None = None
    takes: str | None = None
    gives: str | None = None


@dataclass
class Routed:
    """A port is (tile, bundle, index)."""

    rules: dict = field(default_factory=dict)  # by (input, id): the outputs
    arbiters: dict = field(default_factory=dict)  # by output
    kept: set = field(default_factory=set)  # the outputs to a DMA that keep headers
    senders: dict = field(default_factory=lambda: defaultdict(list))  # by port: its chain, which runs once
    receivers: dict = field(default_factory=lambda: defaultdict(list))

    def route(self, packet, source, *legs):
        """Each leg is (bundle, index, arbiter), and the last is to a DMA. Returns the receiver."""
        port = source
        for bundle, index, arbiter in legs:
            output = (port[0], bundle, index)
            self.arbiters.setdefault(output, arbiter)
            self.rules.setdefault((port, packet), set()).add(output)
            port = output if bundle == "DMA" else across(output)
        return port

    def awaited(self):
        return sum(one.gives == "done" for chain in self.receivers.values() for one in chain)


def across(output):
    (column, row), bundle, index = output
    return (column + STEPS[bundle][0], row + STEPS[bundle][1]), OPPOSITE[bundle], index


def generate_routed(seed):
    rng = random.Random(seed)
    while True:
        design = _attempt(rng)
        if design.awaited() and _all_contend(design):
            return design


def _attempt(rng):
    design, arriving = Routed(), defaultdict(list)
    for packet in range(rng.choice([2, 2, 3, 3, 4])):
        source = (rng.choice(TILES[1:]), "DMA", rng.randrange(2))
        goal = rng.choice([SINK, SINK, SINK, rng.choice(TILES)])
        legs = [(bundle, rng.randrange(2), rng.randrange(3)) for bundle in _path(rng, source[0], goal)]
        ends = [design.route(packet, source, *legs, ("DMA", rng.randrange(2), rng.randrange(2)))]
        ends += _multicast(rng, design, packet) if rng.random() < 0.2 else []
        sent = [Descriptor(rng.choice([1, 2, 4, 6, 9, 14, 24]), packet) for _ in range(rng.choice([1, 1, 2, 3]))]
        design.senders[source] += sent
        for end in ends:
            arriving[end] += sent
    for chain in design.senders.values():
        rng.shuffle(chain)
    for end, sent in arriving.items():
        design.kept |= {end} if rng.random() < 0.2 else set()
        words = sum(one.words + (end in design.kept) for one in sent) - rng.choice([0, 0, 0, 0, 3, 5, 6, 8])
        first = rng.randint(1, max(words, 1))
        design.receivers[end] = [Descriptor(part) for part in (first, words - first) if part > 0]
        design.receivers[end][-1].gives = "done" if end[0] == SINK else None
    for number in range(rng.choice([0, 1, 1, 2])):
        _add_lock(rng, design, f"lock{number}")
    return design


def _path(rng, start, goal):
    columns, rows = goal[0] - start[0], goal[1] - start[1]
    steps = ["East" if columns > 0 else "West"] * abs(columns) + ["North" if rows > 0 else "South"] * abs(rows)
    rng.shuffle(steps)
    return steps


def _multicast(rng, design, packet):
    """Lets a tile on the way receive the packet too. The outputs of one rule have one arbiter."""
    outputs = rng.choice([found for (_, number), found in design.rules.items() if number == packet])
    (other,) = outputs
    extra = (other[0], "DMA", rng.randrange(2))
    if extra == other or design.arbiters.setdefault(extra, design.arbiters[other]) != design.arbiters[other]:
        return []
    outputs.add(extra)
    return [extra]


def _add_lock(rng, design, name):
    giver_port = rng.choice(list(design.receivers))
    chains = [*design.receivers.items(), *design.senders.items()]
    others = [chain for port, chain in chains if port[0] == giver_port[0] and chain is not design.receivers[giver_port]]
    givers = [one for one in design.receivers[giver_port] if one.gives is None]
    takers = [one for chain in others for one in chain if one.takes is None]
    if givers and takers:
        rng.choice(givers).gives = rng.choice(takers).takes = name


def _all_contend(design):
    """Streams that meet no other are not run switch by switch, and have a model of their own."""
    inputs, packets = defaultdict(set), defaultdict(set)
    for (port, packet), outputs in design.rules.items():
        arbiter = port[0], design.arbiters[next(iter(outputs))]
        inputs[arbiter].add(port)
        packets[arbiter].add(packet)
    shared = {packet for arbiter, ports in inputs.items() if len(ports) > 1 for packet in packets[arbiter]}
    return all(any(one.packet in shared for one in chain) for chain in design.senders.values())


def routed_text(design):
    tiles = [(0, 0), (0, 1), *TILES]
    lines = [f"%t{column}{row} = aie.tile({column}, {row})" for column, row in tiles]
    lines += [
        "aie.shim_mux(%t00) {\n  aie.connect<North : 2, DMA : 0>\n}",
        "aie.switchbox(%t00) {\n  aie.connect<North : 3, South : 2>\n}",
        "aie.switchbox(%t01) {\n  aie.connect<North : 3, South : 3>\n}",
    ]
    for tile in TILES:
        lines += _switchbox(design, tile) + _programs(design, tile)
    lines += [
        "aie.shim_dma_allocation @out(%t00, S2MM, 0)",
        "aie.runtime_sequence @run(%dst: memref<1xi32>) {",
        "  aiex.npu.dma_memcpy_nd(%dst[0, 0, 0, 0][1, 1, 1, 1][0, 0, 0, 1]) {id = 0 : i64, metadata = @out}"
        " : memref<1xi32>",
        "  aiex.npu.dma_wait {symbol = @out}",
        "}",
    ]
    return "aie.device(npu2) {\n" + "".join(f"  {line}\n" for text in lines for line in text.split("\n")) + "}\n"


def _switchbox(design, tile):
    rules = {key: tuple(sorted(outputs)) for key, outputs in design.rules.items() if key[0][0] == tile}
    selects, lines = {}, ["aie.connect<DMA : 1, South : 3>"] * (tile == SINK)
    for outputs in sorted(set(rules.values())):
        arbiter = design.arbiters[outputs[0]]
        select = sum(design.arbiters[other[0]] == arbiter for other in selects)
        selects[outputs] = f"%a{arbiter}_{select}"
        lines.append(f"{selects[outputs]} = aie.amsel<{arbiter}> ({select})")
    for output in sorted({output for outputs in selects for output in outputs}):
        names = ", ".join(name for outputs, name in selects.items() if output in outputs)
        kept = " {keep_pkt_header = true}" * (output in design.kept)
        lines.append(f"aie.masterset({output[1]} : {output[2]}, {names}){kept}")
    for port in sorted({port for port, _ in rules}):
        lines.append(f"aie.packet_rules({port[1]} : {port[2]}) {{")
        lines += [f"  aie.rule(31, {packet}, {selects[to]})" for (at, packet), to in rules.items() if at == port]
        lines.append("}")
    return [f"aie.switchbox(%t{tile[0]}{tile[1]}) {{", *(f"  {line}" for line in lines), "}"] if lines else []


def _programs(design, tile):
    name = f"{tile[0]}{tile[1]}"
    chains = [("MM2S", port[2], chain) for port, chain in design.senders.items() if port[0] == tile]
    chains += [("S2MM", port[2], chain) for port, chain in design.receivers.items() if port[0] == tile]
    chains += [("MM2S", 1, [Descriptor(1, takes="done")])] * (tile == SINK)
    locks = sorted({lock for _, _, chain in chains for one in chain for lock in (one.takes, one.gives) if lock})
    head = [f"%{lock} = aie.lock(%t{name}) {{init = 0 : i32}}" for lock in locks]
    head += [
        f"%{lock}{name} = aie.lock(%t{name}) {{init = {init} : i32}}" for lock, init in (("free", 32), ("used", 0))
    ]
    body = []
    for number, (direction, index, chain) in enumerate(chains):
        after = f"^start{number + 1}" if number + 1 < len(chains) else "^end"
        body += [f"^start{number}:"] * bool(number) + [f"  aie.dma_start({direction}, {index}, ^bd{number}_0, {after})"]
        for place, one in enumerate(chain):
            buffer, shape = f"%data{name}_{number}_{place}", f"memref<{one.words}xi32>"
            packet = f" {{packet = #aie.packet_info<pkt_type = 0, pkt_id = {one.packet}>}}" * (one.packet is not None)
            count = design.awaited() if one.takes == "done" else 1
            head.append(f"{buffer} = aie.buffer(%t{name}) : {shape}")
            body += [
                f"^bd{number}_{place}:",
                f"  aie.use_lock(%{one.takes or f'free{name}'}, AcquireGreaterEqual, {count})",
                f"  aie.dma_bd({buffer} : {shape}, 0, {one.words}){packet}",
                f"  aie.use_lock(%{one.gives or f'used{name}'}, Release, 1)",
                f"  aie.next_bd {f'^bd{number}_{place + 1}' if place + 1 < len(chain) else '^end'}",
            ]
    return [*head, f"aie.mem(%t{name}) {{", *body, "^end:", "  aie.end", "}"] if chains else []
