"""What several rules share: reporting the binder's problems, and the frame of their examples."""

from dmalens_analysis.findings import ERROR, Finding
from dmalens_parser.ir import Problem


def findings_of(problems: list[Problem], code: str, advice: str = "") -> list[Finding]:
    return [Finding(ERROR, found.span, found.message, found.notes, advice) for found in problems if found.code == code]


def task(name: str, attributes: str = "") -> str:
    """A task that sends the example's buffer."""
    return (
        f"{name} = aiex.dma_configure_task(%shim, MM2S, 0) {{\n"
        "  aie.dma_bd(%data : memref<64xi32> len = 64)\n"
        "  aie.end\n"
        f"}} {attributes}"
    ).rstrip()


def in_sequence(*ops: str, declarations: str = "%shim = aie.tile(0, 0)") -> str:
    body = "\n".join(ops).replace("\n", "\n    ")
    head = declarations.replace("\n", "\n  ")
    return f"aie.device(npu2) {{\n  {head}\n  aie.runtime_sequence(%data: memref<64xi32>) {{\n    {body}\n  }}\n}}"
