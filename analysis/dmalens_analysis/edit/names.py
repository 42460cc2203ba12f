"""Makes up the names of new values."""

import re
from typing import Final

from dmalens_parser.ir import Op
from dmalens_parser.walks import ancestors

_NOT_IN_A_NAME: Final = re.compile(r"[^\w$.-]")


class Names:
    """Makes names that no value in one op has, nor any value that the op can see."""

    def __init__(self, scope: Op) -> None:
        ops = [scope, *scope.descendants()]
        ops += [block.label for op in ops for region in op.regions for block in region.blocks if block.label]
        for inner in [scope, *ancestors(scope)]:
            if inner.spec.isolated or inner.block is None:
                break
            ops += [inner.block.region.owner, *inner.block.region.entries]
        self._taken = {one.name for op in ops for one in op.syntax.results + op.syntax.arguments}

    def fresh(self, *words: str) -> str:
        """Returns a name made of the words, which may be names such as `%x`, `%0` or `%x#1`."""
        stem = _NOT_IN_A_NAME.sub("_", "_".join([word.removeprefix("%") for word in words if word]))
        name = stem = f"%v{stem}" if stem[0].isdigit() else f"%{stem}"
        number = 0
        while name in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name
