"""What the Handshake tests share: running passes and the simulator, CIRCT itself, and seeded programs."""

import importlib.util
import random
import textwrap

from dmalens_analysis.config import Config
from dmalens_analysis.edit.passes import passes_named
from dmalens_analysis.simulation import request_for, run_entry
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.symbols import symbol_name
from dmalens_sim.model.outcome import shown
from dmalens_sim.model.request import split_list
from support import need

LOWER = "lower-cf-to-handshake"
MATERIALIZE = "materialize-forks-sinks"


def circuit(signature, body, name="main"):
    return f"handshake.func @{name}{signature} {{\n{textwrap.indent(textwrap.dedent(body).strip(), '  ')}\n}}\n"


def attempt(text, step, scope=None):
    """`step` is the name of a pass, or that and its options."""
    name, options = (step, {}) if isinstance(step, str) else step
    for one in passes_named(name):
        document = Document(text.encode())
        result = one.run(document, Config(), options, scope and function_named(document, scope))
        if result.data is None:
            break
        text = result.data.decode()
    return result


def rewritten(text, *steps):
    for step in steps:
        result = attempt(text, step)
        assert result.data is not None, f"{result.findings[0].message}\n{text}"
        text = result.data.decode()
    return text


def function_named(document, name):
    return next(op for chunk in document.chunks() for op in chunk.descendants() if symbol_name(op) == name)


def simulated(text, *arguments):
    document = Document(text.encode())
    file = File(document, Config())
    request = request_for(file)
    request.positional = [split_list(str(argument)) for argument in arguments]
    return run_entry(file, function_named(document, "main"), request)


def outputs(text, *arguments):
    """Of a run that completes, and has no hazard."""
    outcome = simulated(text, *arguments)
    assert (outcome.reason(), [hazard.message for hazard in outcome.hazards]) == (None, [])
    return [",".join(map(shown, values)) for values in outcome.outputs]


def circt_opt(text, passes="", generic=False):
    """Parses, verifies and rewrites with the CIRCT inside PyCDE."""
    need(importlib.util.find_spec("pycde"), "needs pycde")
    from pycde import circt
    from pycde.circt import ir
    from pycde.circt.passmanager import PassManager

    with ir.Context() as context, ir.Location.unknown():
        circt.register_dialects(context)
        # `memref` is not registered, but a pass that depends on it loads it.
        PassManager.parse("builtin.module(flatten-memref)").run(ir.Module.parse("module {}").operation)
        module = ir.Module.parse(text)
        PassManager.parse(f"builtin.module({passes})").run(module.operation)
        return module.operation.get_asm(print_generic_op_form=generic)


class _Function:
    """Two variables go through arithmetic, branches, loops, memory and calls. Every loop ends."""

    def __init__(self, rng, name, callees, memory, for_circt):
        self.for_circt = for_circt
        self.rng, self.callees, self.count, self.lines = rng, callees, 0, []
        shared = memory and name == "main"
        self.memrefs = ["%shared"] * shared + ["%own"] * memory
        if memory:
            self.lines.append("  %own = memref.alloc() : memref<2xi32>")
            for index in range(2):
                self.lines.append(f"  memref.store %x, %own[{self.constant(index, 'index')}] : memref<2xi32>")
        first, second = self.statements(["%x", "%y"], 2 if name == "main" else 1)
        self.lines.append(f"  return {first}, {second} : i32, i32")
        head = f"func.func @{name}(%x: i32, %y: i32{', %shared: memref<2xi32>' * shared}) -> (i32, i32) {{"
        self.text = "\n".join([head, *self.lines, "}\n"])

    def name(self, sigil):
        self.count += 1
        return f"{sigil}{self.rng.choice(['', 'n'])}{self.count}"

    def emit(self, text):
        name = self.name("%")
        self.lines.append(f"  {name} = {text}")
        return name

    def constant(self, number, kind="i32"):
        return self.emit(f"arith.constant {number} : {kind}")

    def operand(self, values):
        return self.rng.choice(values) if self.rng.random() < 0.7 else self.constant(self.rng.randrange(-3, 9))

    def open(self, label, count):
        values = [self.name("%") for _ in range(count)]
        self.lines.append(f"{label}({', '.join(f'{value}: i32' for value in values)}):" if values else f"{label}:")
        return values

    def statements(self, values, depth):
        kinds = [self.arithmetic] * 2 + [self.access] * 3 * bool(self.memrefs) + [self.call] * bool(self.callees)
        for _ in range(self.rng.randint(1, 3)):
            nests = depth > 0 and self.rng.random() < 0.55
            values = self.rng.choice([self.choice, self.loop] if nests else kinds)(values, depth - 1)
        return values

    def arithmetic(self, values, depth):
        op = self.rng.choice(["addi", "subi", "muli", "xori"])
        return [values[1], self.emit(f"arith.{op} {self.operand(values)}, {self.operand(values)} : i32")]

    def access(self, values, depth):
        bit = self.emit(f"arith.andi {self.operand(values)}, {self.constant(1)} : i32")
        element = f"{self.rng.choice(self.memrefs)}[{self.emit(f'arith.index_cast {bit} : i32 to index')}]"
        if self.rng.random() < 0.5:
            return [values[1], self.emit(f"memref.load {element} : memref<2xi32>")]
        self.lines.append(f"  memref.store {self.operand(values)}, {element} : memref<2xi32>")
        return values

    def call(self, values, depth):
        name, operands = self.name("%"), f"{self.operand(values)}, {self.operand(values)}"
        self.lines.append(f"  {name}:2 = call @{self.rng.choice(self.callees)}({operands}) : (i32, i32) -> (i32, i32)")
        return [f"{name}#0", self.rng.choice([f"{name}#1", *values])]

    def choice(self, values, depth):
        join = self.name("^")
        self.split(values, depth, join)
        return self.open(join, 2)

    def split(self, values, depth, join):
        """A side may go straight to the join, or split again and share it."""
        test = self.emit(
            f"arith.cmpi {self.rng.choice(['slt', 'sge', 'ne'])}, {values[0]}, {self.operand(values)} : i32"
        )
        sides = [self.name("^") if self.rng.random() < 0.75 else None for _ in range(2)]
        if self.for_circt and not any(sides):
            sides[0] = self.name("^")
        targets = [side or _to(join, self.rng.sample(values, 2)) for side in sides]
        self.lines.append(f"  cf.cond_br {test}, {', '.join(targets)}")
        for side in filter(None, sides):
            self.open(side, 0)
            after = self.statements(values, depth)
            if depth >= 0 and self.rng.random() < 0.25:
                self.split(after, depth - 1, join)
            else:
                self.lines.append(f"  cf.br {_to(join, after)}")

    def loop(self, values, depth):
        """Tested at its top, in its middle or at its bottom, and left on either side of the test."""
        header, body, end = self.name("^"), self.name("^"), self.name("^")
        rounds, place = self.emit(f"arith.andi {self.operand(values)}, {self.constant(3)} : i32"), self.rng.randrange(3)
        self.lines.append(f"  cf.br {_to(header, [self.constant(0), *values])}")
        counter, *values = self.open(header, 3)
        values = self.statements(values, depth) if place else values
        if self.for_circt and place == 2:
            self.lines.append(f"  cf.br {body}")
            self.open(body, 0)
        following = self.emit(f"arith.addi {counter}, {self.constant(1)} : i32")
        targets, predicate = [_to(header, [following, *values]) if place == 2 else body, end], "slt"
        if self.rng.random() < 0.5:
            targets, predicate = targets[::-1], "sge"
        test = self.emit(f"arith.cmpi {predicate}, {counter}, {rounds} : i32")
        self.lines.append(f"  cf.cond_br {test}, {', '.join(targets)}")
        if place < 2:
            self.open(body, 0)
            after = self.statements(values, depth)
            self.lines.append(f"  cf.br {_to(header, [following, *after])}")
        self.open(end, 0)
        return values


def _to(label, values):
    return f"{label}({', '.join(values)} : {', '.join(['i32'] * len(values))})"


def generated(seed, memory=True, for_circt=False):
    """A program, and arguments for its `@main`.

    CIRCT's lowering goes wrong on a `cf.cond_br` whose sides go to one block, and on a loop of one block. It also
    does not wait for a call to end, so calls could overlap in a callee's memory. `for_circt` avoids all three.
    """
    rng = random.Random(seed)
    callees = ["helper"] * (rng.random() < 0.5)
    text = "".join(_Function(rng, name, [], memory and not for_circt, for_circt).text for name in callees)
    arguments = [rng.randrange(-4, 9), rng.randrange(-4, 9), *[f"{rng.randrange(9)},{rng.randrange(9)}"] * memory]
    return text + _Function(rng, "main", callees, memory, for_circt).text, arguments
