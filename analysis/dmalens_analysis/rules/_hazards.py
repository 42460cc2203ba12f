"""What the simulator's rules share: reporting its hazards, and the frame of their examples."""

from collections.abc import Callable

from dmalens_analysis.aie.fixes.hangs import fixes_for
from dmalens_analysis.aie.fixes.rewrites import fixes_for_rewrite
from dmalens_analysis.findings import ERROR, WARNING, Finding
from dmalens_analysis.rules._common import in_sequence
from dmalens_analysis.simulation import Simulated
from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.model.hazards import AnyKind


def reporter(kind: AnyKind) -> Callable[[Simulated], list[Finding]]:
    def check(simulated: Simulated) -> list[Finding]:
        findings: list[Finding] = []
        for hazard in simulated.outcome.hazards:
            if hazard.kind is kind:
                severity = ERROR if hazard.certain else WARNING
                findings.append(Finding(severity, hazard.op.head_span(), hazard.message, hazard.notes, hazard.advice))
                findings[-1].fixes = (fixes_for_rewrite if kind is AieKind.REWRITTEN else fixes_for)(simulated, hazard)
        return findings

    return check


def transfer(name: str, fifo: str, clauses: str, token: bool = False) -> str:
    """Configures and starts a task."""
    return (
        f"%{name} = aiex.dma_configure_task_for @{fifo} {{\n"
        f"  aie.dma_bd(%data : memref<65536xi32> {clauses})\n"
        "  aie.end\n"
        f"}}{' {issue_token = true}' if token else ''}\n"
        f"aiex.dma_start_task(%{name})"
    )


def loopback(*ops: str) -> str:
    """What goes into `@in` comes out of `@out`, in objects of 256 words."""
    declarations = """\
%shim = aie.tile(0, 0)
%mem = aie.tile(0, 1)
aie.objectfifo @in(%shim, {%mem}, 2 : i32) : !aie.objectfifo<memref<256xi32>>
aie.objectfifo @out(%mem, {%shim}, 2 : i32) : !aie.objectfifo<memref<256xi32>>
aie.objectfifo.link [@in] -> [@out]([] [])"""
    return in_sequence(*ops, declarations=declarations).replace("memref<64xi32>", "memref<65536xi32>")
