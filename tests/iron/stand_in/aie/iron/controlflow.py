from aie.building import inside, op


def range_(stop):
    bounds = [op("arith.constant", gives="index", value=f"{one} : index").result for one in (0, stop, 1)]
    with inside(op("scf.for", *bounds, regions=1), "index", end="scf.yield") as (index,):
        yield index
