"""The choices of one run, so that a search can try the others in later runs."""


class Choices:
    """Follows `script`, and then takes the first of each choice."""

    def __init__(self, script: list[int]) -> None:
        self.script = script
        self.taken: list[int] = []
        self.widths: list[int] = []

    def pick(self, width: int) -> int:
        choice = self.script[len(self.taken)] % width if len(self.taken) < len(self.script) else 0
        self.taken.append(choice)
        self.widths.append(width)
        return choice

    def alternatives(self, most: int) -> list[list[int]]:
        """Scripts that first differ from this run after its own script. At least one, if there is any."""
        found: list[list[int]] = []
        for position in range(len(self.script), len(self.taken)):
            found += [[*self.taken[:position], other] for other in range(1, self.widths[position])]
            if found and len(found) >= most:
                break
        return found
