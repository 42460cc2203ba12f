"""Quidditch's `quidditch_snitch` dialect: L1, kernels, barriers and pipelines."""

from typing import Final

from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.spec import Effect, OpSpec, Role

_INPUTS: Final = "( $operands ) (? : types(operands) ?)"

OPS: Final[list[OpSpec]] = [
    OpSpec(
        "quidditch_snitch.l1_memory_view",
        "All of L1, as bytes. Every such view is of the same memory.",
        forms=("-> type(results) attrs",),
        results="1",
        traits="checked",
        role=Role.GLOBAL,
    ),
    OpSpec(
        "quidditch_snitch.memref.microkernel",
        "Start a kernel on the compute cores. It may run until the next `microkernel_fence`.",
        fields="operands:values",
        forms=(f"{_INPUTS} region attrs",),
        effect=Dma.KERNEL,
        traits="isolated runs_once opaque",
    ),
    OpSpec(
        "quidditch_snitch.call_microkernel",
        "Start a kernel that is given as assembly. It may run until the next `microkernel_fence`.",
        fields="operands:values name:string",
        forms=(f"$name {_INPUTS} assembly attrs",),
        effect=Dma.KERNEL,
        traits="opaque",
    ),
    OpSpec(
        "quidditch_snitch.microkernel_fence",
        "Block until every earlier kernel has finished.",
        effect=Dma.FENCE,
    ),
    OpSpec(
        "quidditch_snitch.tensor.microkernel",
        "A kernel on tensors. `sync_tensor` makes a result safe to use elsewhere.",
        forms=("(? -> types(results) ?) region attrs",),
        effect=Effect.INLINE,
        results="*",
    ),
    *[
        OpSpec(
            f"quidditch_snitch.{name}",
            summary,
            fields="operands:values",
            forms=("(? $operands : types(operands) ?) attrs",),
            effect=Effect.YIELD,
            traits="terminator",
        )
        for name, summary in (
            ("microkernel_yield", "The results of a `tensor.microkernel`."),
            ("pipeline_yield", "Hand values to the next stage of the same iteration."),
        )
    ],
    OpSpec(
        "quidditch_snitch.sync_tensor",
        "The same tensor, once the kernel that computes it has finished.",
        fields="source:value",
        forms=("$source : type(source,results) attrs",),
        results="1",
    ),
    OpSpec(
        "quidditch_snitch.barrier",
        "Block until every core of the cluster has reached a barrier. It does not wait for transfers.",
        effect=Dma.BARRIER,
    ),
    OpSpec("quidditch_snitch.compute_core_index", "Which compute core this is, from 0.", results="index"),
    OpSpec(
        "quidditch_snitch.pipeline",
        "A loop in stages. A stage follows the stage before in its iteration, and itself in the iteration before.",
        fields="lower:value upper:value step:value inits:values",
        forms=("$lower to $upper step $step (? inits ( $inits ) -> types(results) ?) region (* , region *) attrs",),
        effect=Dma.PIPELINE,
        traits="staged",
        results="*",
    ),
]
