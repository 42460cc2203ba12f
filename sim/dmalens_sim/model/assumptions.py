"""The figures that a simulation assumes. docs/simulator.md and docs/timing.md say where each comes from."""

from fnmatch import fnmatchcase
from typing import Final

DEFAULTS: Final = {
    "route-words": 64,
    "shim-words": 1580,
    "link-words": 8,
    "receiver-words": 5,
    "bytes-per-cycle": 4,
    "descriptor-cycles": 16,
    "kernel-cycles": 100,
    "host-cycles": 0,  # It counts only if it is given.
    "write-cycles": 100,
    "issue-cycles": 1000,
    "wait-cycles": 8000,
    "first-read-cycles": 1144,
    "first-write-cycles": 480,
    "later-read-cycles": 290,
    "later-write-cycles": 180,
    "host-bytes-per-cycle": 0,  # Unless it is given, it follows from the device and the clock.
    "clock-mhz": 1800,
    "dispatch-us": 160,
    "transfer-bytes-per-cycle": 64,
    "fast-mem-capacity": 0,  # KiB; 0 if it is not known
    "max-steps": 2_000_000,
}


class Model:
    def __init__(self, settings: dict[str, int] | None = None, kernels: dict[str, int] | None = None) -> None:
        """`kernels` has the cycles of a call by a pattern of names. The one that spells out the most counts."""
        self.given = settings or {}
        self.kernels = kernels or {}
        self.settings = DEFAULTS | self.given
        self.route_bytes = 4 * self.settings["route-words"]
        self.shim_bytes = 4 * self.settings["shim-words"]
        self.link_bytes = 4 * max(self.settings["link-words"], 1)
        self.receiver_bytes = 4 * self.settings["receiver-words"]
        self.bytes_per_cycle = self.settings["bytes-per-cycle"]
        self.descriptor_cycles = self.settings["descriptor-cycles"]
        self.kernel_cycles = self.settings["kernel-cycles"]
        self.host_cycles = self.given.get("host-cycles")  # for every op of a sequence alike
        self.wait_cycles = self.given.get("wait-cycles", DEFAULTS["wait-cycles"] if self.host_cycles is None else 0)
        self.transfer_bytes_per_cycle = max(self.settings["transfer-bytes-per-cycle"], 1)
        self.fast_bytes = 1024 * self.settings["fast-mem-capacity"]
        self.max_steps = self.settings["max-steps"]
        self._cycles: dict[str, int] = {}

    def stated_cycles(self, kernel: str) -> int | None:
        pattern = self.pattern_for(kernel)
        return self.given.get("kernel-cycles") if pattern is None else self.kernels[pattern]

    def pattern_for(self, kernel: str) -> str | None:
        matching = [pattern for pattern in list(self.kernels)[::-1] if fnmatchcase(kernel, pattern)]
        return kernel if kernel in self.kernels else max(matching, key=_letters) if matching else None

    def cycles_of(self, kernel: str) -> int:
        if kernel not in self._cycles:
            stated = self.stated_cycles(kernel)
            self._cycles[kernel] = self.kernel_cycles if stated is None else stated
        return self._cycles[kernel]

    def with_kernels(self, kernels: dict[str, int]) -> "Model":
        """Returns a model in which those patterns override its own."""
        return Model(self.given, self.kernels | kernels)


def _letters(pattern: str) -> int:
    return len(pattern) - pattern.count("*") - pattern.count("?")
