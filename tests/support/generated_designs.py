"""Seeded small designs, as descriptions for the reference model and as MLIR text."""

import random

from support.reference_model import SHIM, Bd, Core, Design, Fifo, Flow, Task, is_shared

MEM, FIRST, NEAR, FAR = (0, 1), (0, 2), (0, 3), (0, 5)


def generate(seed):
    rng, design = random.Random(seed), Design()
    shape = SHAPES[seed % len(SHAPES)]
    fed, drained = shape(rng, design)
    add_sequence(rng, design, fed, drained)
    return design


def generate_branched(seed):
    rng, design = random.Random(seed), Design()
    fed, drained = branches(rng, design)
    rounds = rng.randint(1, 3)
    add_sequence(rng, design, rounds * fed, rounds * drained)
    return design


def generate_unrolled(seed):
    """Many blocks that differ in their offsets, and use a few descriptor ids in turn. One block may be amiss."""
    rng, design = random.Random(seed), Design()
    fed, drained = rng.choice([branches, branches, one_core, linked, skip_connection])(rng, design)
    design.cores = [core._replace(rounds=None) for core in design.cores]
    blocks, lag, ids = rng.randint(40, 60), rng.randint(0, 2), rng.choice([1, 2, 4])
    odd_block, oddity = rng.randrange(blocks), rng.choice(["", "", "short fill", "late wait", "same id"])
    waits = []
    for block in range(blocks):
        kind = oddity if block == odd_block else ""
        fill = Task(
            "in", [max(fed - (kind == "short fill"), 1)], 0, False, block * fed, (block - (kind == "same id")) % ids
        )
        if seed % 3 and fill.lengths[0] > 1:  # A descriptor that runs once is safe as soon as it has been read.
            fill = fill._replace(lengths=[1], repeat_count=fill.lengths[0] - 1)
        design.tasks += [fill, Task("out", [drained], 0, True, block * drained, 8 + block % 4)]
        design.sequence += [("start", 2 * block), ("free", 2 * block), ("start", 2 * block + 1)]
        waits.append(("await", 2 * block + 1))
        while len(waits) > lag and kind != "late wait":
            design.sequence.append(waits.pop(0))
    design.sequence += waits
    return design


def add_fifo(rng, design, name, producer, consumers, listed=0.3):
    fifo = Fifo(name, producer, consumers, rng.choice([1, 1, 2, 2, 3]), rng.choice([1, 1, 1, 2, 2, 3]))
    if not is_shared(fifo) and rng.random() < listed:
        fifo = fifo._replace(depth=[rng.choice([1, 2, 2, 3]) for _ in [producer, *consumers]])
    design.fifos.append(fifo)
    return fifo


def add_core(rng, design, tile, inputs, outputs, rounds):
    """Returns how many words `rounds` rounds need of each input, and give to each output."""
    acquires, releases, words = [], [], {}
    for fifo in inputs + outputs:
        limit = 2
        if is_shared(fifo):
            limit = fifo.depth
        elif isinstance(fifo.depth, list):
            limit = fifo.depth[[fifo.producer, *fifo.consumers].index(tile)]
        held = min(rng.choice([1, 1, 2]), limit)
        released = rng.randint(1, held)
        if held > 1 and rng.random() < 0.3:
            acquires.append(("acquire", fifo.name, 1))
        acquires.append(("acquire", fifo.name, held))
        releases.append(("release", fifo.name, released))
        words[fifo.name] = fifo.words * (rounds * released + (held - released if fifo in inputs else 0))
    rng.shuffle(acquires)
    rng.shuffle(releases)
    if rng.random() < 0.05:
        releases.pop()
    design.cores.append(Core(tile, rng.choice([None, None, None, rounds, rounds + 1]), acquires + releases))
    return words


def one_core(rng, design):
    source, sink = add_fifo(rng, design, "in", SHIM, [FIRST]), add_fifo(rng, design, "out", FIRST, [SHIM], listed=0.5)
    words = add_core(rng, design, FIRST, [source], [sink], rng.randint(1, 4))
    return words["in"], words["out"]


def two_cores(rng, design):
    second, rounds = rng.choice([NEAR, FAR]), rng.randint(1, 2)
    source, middle = add_fifo(rng, design, "in", SHIM, [FIRST]), add_fifo(rng, design, "mid", FIRST, [second])
    sink = add_fifo(rng, design, "out", second, [SHIM])
    late = add_core(rng, design, second, [middle], [sink], rounds)
    early = add_core(rng, design, FIRST, [source], [middle], late["mid"] // middle.words)
    return early["in"], late["out"]


def skip_connection(rng, design):
    """The second core needs a result made from a whole group before it lets go of any of that group."""
    second, group = rng.choice([NEAR, NEAR, FAR]), rng.randint(2, 4)
    source = add_fifo(rng, design, "in", SHIM, [FIRST, second], listed=0.7)
    middle, sink = add_fifo(rng, design, "mid", FIRST, [second]), add_fifo(rng, design, "out", second, [SHIM])
    consume = [("acquire", "in", 1), ("release", "in", 1)] * group
    design.cores.append(Core(FIRST, None, [("acquire", "mid", 1), *consume, ("release", "mid", 1)]))
    emit = [("acquire", "out", 1), ("release", "out", 1), ("release", middle.name, 1)]
    design.cores.append(Core(second, None, [("acquire", "mid", 1), *consume, *emit]))
    return group * source.words, sink.words


def linked(rng, design):
    tiles = rng.choice([[SHIM, MEM, SHIM], [SHIM, MEM, FIRST, SHIM], [SHIM, FIRST, MEM, SHIM]])
    names = ["in", *["mid"] * (len(tiles) - 3), "out"]
    fifos = [add_fifo(rng, design, name, tiles[i], [tiles[i + 1]]) for i, name in enumerate(names)]
    at = tiles.index(MEM)
    if max(fifos[at - 1].words, fifos[at].words) % min(fifos[at - 1].words, fifos[at].words):
        design.fifos[at] = fifos[at] = fifos[at]._replace(words=fifos[at - 1].words)
    design.links.append(([fifos[at - 1]], [fifos[at]]))
    if FIRST not in tiles:
        words = rng.randint(1, 4) * max(fifo.words for fifo in fifos)
        return words, words
    at = tiles.index(FIRST)
    words = add_core(rng, design, FIRST, [fifos[at - 1]], [fifos[at]], rng.randint(1, 2))
    return words[fifos[at - 1].name], words[fifos[at].name]


def branches(rng, design):
    """Two cores, fed by a distribute or a broadcast. Their results are joined, or the second one only consumes."""
    distributes = rng.random() < 0.7
    joins = not distributes or rng.random() < 0.7
    if distributes:
        inputs = [add_fifo(rng, design, f"part{at}", MEM, [tile]) for at, tile in enumerate([FIRST, FAR])]
        source = Fifo("in", SHIM, [MEM], rng.randint(1, 3), sum(fifo.words for fifo in inputs))
        design.fifos.append(source)
        design.links.append(([source], inputs))
    else:
        source = add_fifo(rng, design, "in", SHIM, [FIRST, FAR])
        inputs = [source, source]
    if joins:
        outputs = [add_fifo(rng, design, f"half{at}", tile, [MEM]) for at, tile in enumerate([FIRST, FAR])]
        sink = Fifo("out", MEM, [SHIM], rng.randint(1, 3), sum(fifo.words for fifo in outputs))
        design.fifos.append(sink)
        design.links.append((outputs, [sink]))
    else:
        sink = add_fifo(rng, design, "out", FIRST, [SHIM])
        outputs = [sink]
    group = rng.choice([1, 1, 2, 3])
    for at, tile in enumerate([FIRST, FAR]):
        consume = [("acquire", inputs[at].name, 1), ("release", inputs[at].name, 1)] * (group + (rng.random() < 0.1))
        emit = [(op, fifo.name, 1) for fifo in outputs[at : at + 1] for op in ("acquire", "release")]
        design.cores.append(Core(tile, None, emit[:1] + consume + emit[1:]))
    return group * source.words, sink.words


def explicit(rng, design):
    rounds, rings, takes, gives, totals = rng.randint(1, 3), {}, [], [], []
    for side, dma_takes, dma_gives in [("in", "in_free", "in_full"), ("out", "out_full", "out_free")]:
        per_bd, per_round = rng.choice([(1, 1), (1, 1), (1, 1), (1, 2), (2, 2)])
        design.locks[f"{side}_free"] = (FIRST, rng.choice([0, *[per_round] * 6, *[per_round + 1] * 3, 2 * per_round]))
        design.locks[f"{side}_full"] = (FIRST, rng.choice([0] * 7 + [1]))
        lengths = [rng.choice([1, 1, 2, 3]) for _ in range(rng.randint(1, 3))]
        rings[side] = [Bd((dma_takes, per_bd), words, (dma_gives, per_bd)) for words in lengths]
        takes.append(("take", dma_gives, per_round))
        gives.append(("give", dma_takes, per_round))
        totals.append(sum(lengths[i % len(lengths)] for i in range(rounds * per_round // per_bd)))
    rng.shuffle(takes)
    rng.shuffle(gives)
    if rng.random() < 0.15:
        gives.pop()
    design.cores.append(Core(FIRST, rng.choice([None, None, rounds]), takes + gives))
    design.flows.append(Flow("in", (SHIM, rng.randint(0, 1), None), (FIRST, rng.randint(0, 1), rings["in"])))
    design.flows.append(Flow("out", (FIRST, rng.randint(0, 1), rings["out"]), (SHIM, rng.randint(0, 1), None)))
    return totals


SHAPES = [one_core, explicit, two_cores, explicit, skip_connection, linked]


def add_tasks(rng, design, stream, words, token):
    """Returns the starts of tasks that move `words` in all."""
    if words >= 5 and rng.random() < 0.4:  # enough pushes to fill the queue
        design.tasks.append(Task(stream, [1], 0, token))
        return [("start", len(design.tasks) - 1)] * words
    starts = []
    cut = rng.choice([0, rng.randrange(words)])
    for part in [part for part in (cut, words - cut) if part]:
        runs = rng.choice([n for n in range(1, part + 1) if part % n == 0])
        first = rng.choice([0, rng.randrange(part // runs)])
        design.tasks.append(Task(stream, [n for n in (first, part // runs - first) if n], runs - 1, token))
        starts.append(("start", len(design.tasks) - 1))
    return starts


def add_sequence(rng, design, fed, drained):
    fed, drained = max(1, fed + rng.choice([0] * 7 + [-1, 1, 3])), drained + rng.choice([0] * 11 + [1])
    awaits_fills = rng.random() < 0.5
    fills, drains = add_tasks(rng, design, "in", fed, awaits_fills), add_tasks(rng, design, "out", drained, True)
    filled = [("await", number) for _, number in fills if awaits_fills]
    emptied = [("await", number) for _, number in drains]
    orders = [
        fills + drains + emptied + filled,
        drains + fills + filled + emptied,
        fills + filled + drains + emptied,
        fills + filled + drains + emptied,
        merge(rng, fills + filled, drains + emptied),
    ]
    design.sequence = rng.choice(orders)


def merge(rng, first, second):
    sources = [iter(first)] * len(first) + [iter(second)] * len(second)
    rng.shuffle(sources)
    return [next(source) for source in sources]


def tile_name(tile):
    return f"%tile_{tile[0]}_{tile[1]}"


def fifo_text(fifo):
    depth = f"{fifo.depth} : i32"
    if isinstance(fifo.depth, list):
        depth = "[" + ", ".join(f"{entry} : i32" for entry in fifo.depth) + "]"
    ends = f"{tile_name(fifo.producer)}, {{{', '.join(map(tile_name, fifo.consumers))}}}"
    return f"aie.objectfifo @{fifo.name}({ends}, {depth}) : !aie.objectfifo<memref<{fifo.words}xi32>>"


def link_text(inputs, outputs):
    names = [", ".join(f"@{fifo.name}" for fifo in side) for side in (inputs, outputs)]
    offsets = [[0, side[0].words] if len(side) > 1 else [] for side in (inputs, outputs)]
    return f"aie.objectfifo.link [{names[0]}] -> [{names[1]}] ({offsets[0]} {offsets[1]})"


AMOUNTS = [f"  %n{n} = arith.constant {n} : i32" for n in (1, 2)]


def lock_text(op, lock, n):
    return f"aie.use_lock(%{lock}, {'AcquireGreaterEqual' if op == 'take' else 'Release'}, %n{n})"


def core_lines(design, core):
    yield f"aie.core({tile_name(core.tile)}) {{"
    yield from AMOUNTS if design.locks else []
    for name, value in [("zero", 0), ("one", 1), ("rounds", core.rounds or 2**63 - 1)]:
        yield f"  %{name} = arith.constant {value} : index"
    yield "  scf.for %round = %zero to %rounds step %one {"
    fifos = {fifo.name: fifo for fifo in design.fifos}
    for i, (op, name, n) in enumerate(core.body):
        if op in ("take", "give"):
            yield "    " + lock_text(op, name, n)
            continue
        call = f"aie.objectfifo.{op} @{name}({'Produce' if fifos[name].producer == core.tile else 'Consume'}, {n})"
        view = f"!aie.objectfifosubview<memref<{fifos[name].words}xi32>>"
        yield f"    %view{i} = {call} : {view}" if op == "acquire" else f"    {call}"
    yield from ["  }", "  aie.end", "}"]


def flow_lines(design):
    rings = []
    for flow in design.flows:
        source, target = (f"{tile_name(tile)}, DMA : {channel}" for tile, channel, _ in (flow.source, flow.target))
        yield f"aie.flow({source}, {target})"
        for direction, (tile, channel, ring) in [("MM2S", flow.source), ("S2MM", flow.target)]:
            if tile == SHIM:
                yield f"aie.shim_dma_allocation @{flow.name}({tile_name(tile)}, {direction}, {channel})"
                continue
            rings.append((flow.name, direction, channel, ring))
            for i, bd in enumerate(ring):
                yield f"%{flow.name}{i} = aie.buffer({tile_name(tile)}) : memref<{bd.words}xi32>"
    yield f"aie.mem({tile_name(FIRST)}) {{"
    yield from AMOUNTS
    for name, direction, channel, ring in rings:
        yield f"  aie.dma_start({direction}, {channel}, ^{name}0, ^after_{name})"
        for i, bd in enumerate(ring):
            yield f"^{name}{i}:"
            yield "  " + lock_text("take", *bd.acquire)
            yield f"  aie.dma_bd(%{name}{i} : memref<{bd.words}xi32> offset = 0 len = {bd.words})"
            yield "  " + lock_text("give", *bd.release)
            yield f"  aie.next_bd ^{name}{(i + 1) % len(ring)}"
        yield f"^after_{name}:"
    yield from ["  aie.end", "}"]


def sequence_lines(design):
    yield "aie.runtime_sequence @run(%host_in: memref<1024xi32>, %host_out: memref<1024xi32>) {"
    configured = set()
    for action, number in design.sequence:
        task = design.tasks[number]
        if number not in configured:
            configured.add(number)
            pin = "" if task.pinned_id is None else f" {{bd_id = {task.pinned_id} : i32}}"
            yield f"  %task{number} = aiex.dma_configure_task_for @{task.stream} {{"
            for i, length in enumerate(task.lengths):
                yield from [f"    aie.next_bd ^bd{i}", f"  ^bd{i}:"] if i else []
                yield f"    aie.dma_bd(%host_{task.stream} : memref<1024xi32> offset = {task.offset} len = {length}){pin}"
            yield "    aie.end"
            yield f"  }} {{issue_token = {str(task.token).lower()}, repeat_count = {task.repeat_count} : i32}}"
        yield f"  aiex.dma_{action}_task(%task{number})"
    yield "}"


def mlir_text(design):
    tiles = {SHIM, MEM, *(core.tile for core in design.cores), *(fifo.producer for fifo in design.fifos)}
    lines = [f"{tile_name(tile)} = aie.tile{tile}" for tile in sorted(tiles)]
    lines += [fifo_text(fifo) for fifo in design.fifos]
    lines += [link_text(*link) for link in design.links]
    for i, (name, (tile, value)) in enumerate(design.locks.items()):
        lines.append(f"%{name} = aie.lock({tile_name(tile)}, {i}) {{init = {value} : i32}}")
    lines += flow_lines(design) if design.flows else []
    lines += [line for core in design.cores for line in core_lines(design, core)]
    lines += sequence_lines(design)
    return "module {\n  aie.device(npu2) {\n" + "".join(f"    {line}\n" for line in lines) + "  }\n}\n"
