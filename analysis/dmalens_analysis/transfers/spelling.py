"""The generation of syntax that a module is written in, which new ops must share."""

from typing import Final

from dmalens_parser.attributes import MapAttr
from dmalens_parser.ir import Op
from dmalens_parser.spec import Effect

OLD_PREFIX: Final = "quidditch_snitch."
OLD_TOKEN: Final = "!quidditch_snitch.dma_token"
PLURAL_WAIT: Final = "dma.wait_for_transfers"

_OLD_DMA_NAMES: Final = {"start_transfer": "start_dma_transfer", "wait_for_transfers": "wait_for_dma_transfers"}


def is_bare_map(op: Op, attr: object) -> bool:
    """Returns whether the map is written as in 2019, without `affine_map<...>` around it."""
    if not isinstance(attr, MapAttr) or op.spec.name in ("affine.parallel", "memref.transpose"):
        return False
    return op.syntax.text.startswith("(", attr.start) and not op.syntax.text.endswith("<", 0, attr.start)


def has_old_prefix(op: Op) -> bool:
    return op.spec.name.startswith("dma.") and op.syntax.name.startswith(OLD_PREFIX)


class Spelling:
    """How the ops in a chunk or a function are spelt."""

    def __init__(self, scope: Op) -> None:
        ops = scope.descendants()
        maps = [(op, attr) for op in scope.regions[0].entries + ops for attr in op.syntax.fields.values()]
        old = {op.spec.name.partition(".")[0] for op in ops if op.syntax.name != op.spec.name}
        new = {op.spec.name.partition(".")[0] for op in ops if op.syntax.name == op.spec.name}
        wrapped = any(
            isinstance(attr, MapAttr) and op.syntax.text.startswith("affine_", attr.start) for op, attr in maps
        )
        bare = any(is_bare_map(op, attr) for op, attr in maps)
        self.std_memref = "memref" not in new and ("memref" in old or bare)
        self.bare_maps = bare or (self.std_memref and not wrapped)
        self.std_arith = "arith" not in new and (
            "arith" in old or any(op.spec.effect is Effect.FUNCTION and op.syntax.name == "func" for op in ops)
        )
        self.old_prefix = any(has_old_prefix(op) for op in ops)
        self.plural_waits = self.old_prefix or any(op.spec.name == PLURAL_WAIT for op in ops)
        self.token = OLD_TOKEN if self.old_prefix else "!dma.token"

    def memref(self, name: str) -> str:
        return name if self.std_memref else f"memref.{name}"

    def arith(self, name: str) -> str:
        return name if self.std_arith else f"arith.{name}"

    def dma(self, name: str) -> str:
        return OLD_PREFIX + _OLD_DMA_NAMES.get(name, name) if self.old_prefix else f"dma.{name}"

    def affine(self, kind: str, body: str) -> str:
        """Returns a `map` or a `set`."""
        return body if self.bare_maps else f"affine_{kind}<{body}>"

    def wait(self, tokens: list[str], generic: bool = False) -> str:
        """Returns a wait for one token, or for several where waits are plural."""
        name = self.dma("wait_for_transfers" if self.plural_waits else "wait_for_transfer")
        listed, kinds = ", ".join(tokens), ", ".join([self.token] * len(tokens))
        if generic:
            return f'"{name}"({listed}) : ({kinds}) -> ()'
        return f"{name} {listed} : {kinds}" if self.plural_waits else f"{name} {listed}"
