"""Types. They carry no position, and equal text gives one shared object."""

from typing import Final

DYNAMIC: Final = -1


class Type:
    """A type that is only named: `index`, `f32`, `!dialect.name`, or an alias."""

    def __init__(self, text: str, bits: int = 0) -> None:
        self.text = text
        self.bits = bits  # 0 unless an integer or a float
        self.size = (bits + 7) // 8  # the bytes that it takes in memory, or 0 if that is not known
        self.aliases: list[str] = []  # every alias that the text mentions

    def exact_size(self) -> int:
        """Returns the size if every target agrees on it, and otherwise 0."""
        return 0 if self.bits % 8 or self.text == "index" else self.size


class ShapedType(Type):
    """A memref, tensor or vector. The shape is None if it is unranked."""

    def __init__(self, text: str, kind: str, shape: list[int] | None, element: Type) -> None:
        super().__init__(text)
        self.kind = kind
        self.shape = shape
        self.element = element
        self.suffix = ""  # what follows the element type; layouts.py reads it
        if kind == "vector":
            self.size = ((self.element_count() or 0) * (element.bits or 8 * element.size) + 7) // 8

    def element_count(self) -> int | None:
        if self.shape is None or DYNAMIC in self.shape:
            return None
        count = 1
        for size in self.shape:
            count *= size
        return count


class FunctionType(Type):
    def __init__(self, inputs: list[Type], results: list[Type]) -> None:
        listed = ", ".join([result.text for result in results])
        arguments = ", ".join([argument.text for argument in inputs])
        super().__init__(f"({arguments}) -> {listed if len(results) == 1 else f'({listed})'}")
        self.inputs = inputs
        self.results = results


INDEX: Final = Type("index", 64)
I1: Final = Type("i1", 1)
I32: Final = Type("i32", 32)
I64: Final = Type("i64", 64)
# Reading gives these very objects, so that most types compare by identity.
SCALARS: Final = {one.text: one for one in (INDEX, I1, I32, I64)}
# A type that the text implies and nothing has worked out. Like an undefined alias, it differs from none.
UNREAD: Final = Type("!unread")
UNREAD.aliases.append(UNREAD.text)
