"""A strided memref, and the types that MLIR expects of its slices and reshapes."""

from math import prod

from dmalens_parser.layouts import dense_strides
from dmalens_parser.types import DYNAMIC


def memref_text(shape: list[int], element: str, *rest: str) -> str:
    sizes = "".join(["?x" if size == DYNAMIC else f"{size}x" for size in shape])
    return f"memref<{', '.join([sizes + element, *[part for part in rest if part]])}>"


def _number(number: int | None) -> str:
    return "?" if number is None else str(number)


class Strided:
    """None is a stride or an offset that is known only at run time."""

    def __init__(self, name: str, shape: list[int], element: str, space: str) -> None:
        self.name = name
        self.shape = shape
        self.element = element
        self.space = space
        self.is_identity = True
        self.strides = dense_strides(shape)
        self.offset: int | None = 0
        self.written = ""  # the type, if the file already has it

    def with_layout(self, strides: list[int | None], offset: int | None) -> "Strided":
        self.is_identity, self.strides, self.offset = False, strides, offset
        return self

    def text(self) -> str:
        offset = "" if self.offset == 0 else f", offset: {_number(self.offset)}"
        layout = f"strided<[{', '.join([_number(stride) for stride in self.strides])}]{offset}>"
        return self.written or memref_text(self.shape, self.element, "" if self.is_identity else layout, self.space)

    def _reshaped(self, shape: list[int], strides: list[int | None]) -> "Strided":
        found = Strided("", shape, self.element, self.space)
        # To MLIR, `strided<[1]>` is the identity.
        is_plain = self.is_identity or (self.strides == [1] and self.offset == 0)
        return found if is_plain else found.with_layout(strides, self.offset)

    def sliced(self, shape: list[int], fixed: dict[int, str]) -> "Strided":
        kept = [at for at in range(len(shape)) if at not in fixed]
        moves = any(index != "0" and self.strides[at] != 0 for at, index in fixed.items())
        found = Strided("", [shape[at] for at in kept], self.element, self.space)
        return found.with_layout([self.strides[at] for at in kept], None if moves else self.offset)

    def collapsed(self, first: int) -> "Strided":
        """The dimensions from `first` on become one."""
        group = self.shape[first:]
        last = len(group) - 1
        while last and group[last] == 1:
            last -= 1
        stride = None if last and group[last] == DYNAMIC else self.strides[first + last]
        size = DYNAMIC if DYNAMIC in group else prod(group)
        return self._reshaped([*self.shape[:first], size], [*self.strides[:first], stride])

    def expanded(self) -> "Strided":
        return self._reshaped([*self.shape, 1], [*self.strides, self.strides[-1]])


def outer_dimensions(side: Strided) -> int:
    """Returns how many are left once the contiguous inner ones are peeled off."""
    left = 0 if side.is_identity else len(side.shape)
    run: int | None = 1
    while left:
        size = side.shape[left - 1]
        if size != 1:
            if run is None or side.strides[left - 1] != run:
                break
            run = None if size == DYNAMIC else run * size
        left -= 1
    return left
