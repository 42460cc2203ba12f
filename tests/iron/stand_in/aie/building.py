"""Makes ops. Like those of IRON, they get no location of their own."""

from contextlib import contextmanager

from aie import ir


@contextmanager
def new_module():
    with ir.Context() as context, ir.Location.unknown():
        context.allow_unregistered_dialects = True
        module = ir.Module.create()
        with ir.InsertionPoint(module.body):
            yield module


def op(name, *operands, gives=None, regions=0, **attributes):
    parsed = {key: ir.Attribute.parse(text) for key, text in attributes.items() if text is not None}
    results = [ir.Type.parse(gives)] if gives else []
    return ir.Operation.create(name, results, list(operands), parsed, regions=regions)


@contextmanager
def inside(owner, *arguments, end=None):
    block = owner.regions[0].blocks.append(*map(ir.Type.parse, arguments))
    with ir.InsertionPoint(block):
        yield block.arguments
        if end:
            op(end)


def memref(array):
    (length,), _ = array.__args__
    return f"memref<{length}xi32>"
