"""The figures that a simulation assumes. docs/simulator.md says where each comes from."""

from typing import Final

DEFAULTS: Final = {
    "route-words": 64,
    "shim-words": 1580,
    "link-words": 8,
    "receiver-words": 5,
    "bytes-per-cycle": 4,
    "descriptor-cycles": 16,
    "kernel-cycles": 100,
    "host-cycles": 20,
    "transfer-bytes-per-cycle": 64,
    "fast-mem-capacity": 0,  # KiB; 0 if it is not known
    "max-steps": 2_000_000,
}


class Model:
    def __init__(self, settings: dict[str, int] | None = None) -> None:
        self.settings = DEFAULTS | (settings or {})
        self.route_bytes = 4 * self.settings["route-words"]
        self.shim_bytes = 4 * self.settings["shim-words"]
        self.link_bytes = 4 * max(self.settings["link-words"], 1)
        self.receiver_bytes = 4 * self.settings["receiver-words"]
        self.bytes_per_cycle = self.settings["bytes-per-cycle"]
        self.descriptor_cycles = self.settings["descriptor-cycles"]
        self.kernel_cycles = self.settings["kernel-cycles"]
        self.host_cycles = self.settings["host-cycles"]
        self.transfer_bytes_per_cycle = max(self.settings["transfer-bytes-per-cycle"], 1)
        self.fast_bytes = 1024 * self.settings["fast-mem-capacity"]
        self.max_steps = self.settings["max-steps"]
