from typing import Final

from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import fifos_in
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.aie.subjects import target_in
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import File
from dmalens_analysis.wording import notes_at
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_sim.aie.model.channels import channel_of
from dmalens_sim.aie.model.design import declared, display_name
from dmalens_sim.aie.model.programs import is_release, is_whole
from dmalens_sim.aie.model.tasks import flag


def check(file: File) -> Findings:
    """This looks at the whole file, as the locks may be set in any sequence of the device."""
    if b"dma_channel_reset" not in file.document.data:
        return
    for unit in file.units:
        target = target_in(file, unit.op)
        if unit.op.spec.effect is Aie.DEVICE and target is not None and is_whole(unit.op):
            yield from _of_device(Scope(file, unit.op, target, unit.op.descendants(), None))


def _of_device(scope: Scope) -> Findings:
    rearmed = {declared(op, "lock") for op in scope.named("aiex.set_lock")}
    for reset in scope.named("aiex.dma_channel_reset"):
        tile, channel = scope.tile(reset), channel_of(reset)
        for chain in scope.chains:
            home = scope.tile(chain.start.parent)
            is_here = tile is not None and home is not None and home.key() == tile.key()
            if not is_here or (chain.direction, chain.index) != (channel.direction, channel.index):
                continue
            uses = [use for use in chain.lock_uses() if chain.is_ring or not is_release(use)]
            stale = [lock for use in uses if (lock := declared(use, "lock")) is not None and lock not in rearmed]
            if stale:
                names = " and ".join(dict.fromkeys([display_name(lock) for lock in stale]))
                message = f"this resets {channel.describe()}, but nothing sets {names} back"
                advice = "a reset leaves locks as they were; follow it with an `aiex.set_lock` for each"
                notes = notes_at(stale, "the channel uses it")
                yield Finding(WARNING, reset.head_span(), message, notes, advice)
    for reset in scope.named("aiex.dma_channel_reset_for"):
        fifo = fifos_in(scope).get(declared(reset, "objfifo") or reset)
        if fifo is not None and fifo.is_in_shared_memory() and flag(fifo.op, "disable_synchronization"):
            message = f"{fifo.name} has no channel and no lock to re-arm: it lies in shared memory, unsynchronised"
            yield scope.rejected(at(reset, "objfifo"), message)


def _program(*then: str) -> str:
    block = [
        "%one = arith.constant 1 : i32",
        "aie.use_lock(%lock, AcquireGreaterEqual, %one)",
        examples.descriptor("len = 64"),
        "aie.use_lock(%lock, Release, %one)",
    ]
    head = examples.program(*block, also="%lock = aie.lock(%tile) {init = 1 : i32}").removesuffix("}")
    body = "\n    ".join(["aiex.dma_channel_reset(%tile, MM2S, 0)", *then])
    return f"{head}  aie.runtime_sequence() {{\n    {body}\n  }}\n}}"


RULE: Final = Rule(
    code="reset-without-rearm",
    summary="A channel reset that leaves the channel's locks as they were.",
    severity="warning; error for a fifo with nothing to re-arm",
    explanation="""
A reset stops a channel wherever it is, so a lock that it had acquired is never released. Some sequence of the device
must set each lock that the channel's static descriptors use. `aiex.dma_channel_reset_for` does all of this for a
fifo, which must then have a channel or a lock.
""",
    bad=_program(),
    good=_program("%start = arith.constant 1 : i32", "aiex.set_lock(%lock, %start)"),
    on_file=check,
)
