"""Measures how much more an input would have to send for a wait to return, by sending it."""

from typing import Final

from dmalens_sim.aie.run.host import Host
from dmalens_sim.engine.dma import DmaChannel
from dmalens_sim.engine.jobs import Descriptor, Job
from dmalens_sim.engine.run import Ending

_MOST_PORTIONS: Final = 96
_STEPS: Final = 100_000


def missing_bytes(host: Host, source: DmaChannel, first: int, each: int) -> int | None:
    """`first` bytes end the object that its receiver has begun, and `each` are one more. This spoils the run.

    No portion is over half of what the last one suggests is missing, so the one that ends the wait is one object.
    """
    wanted, last, run = host.waiting, source.last_job, host.owner
    sink = None if wanted is None else wanted.meaning
    if wanted is None or last is None or not isinstance(sink, DmaChannel) or not sink.jobs or each <= 0:
        return None
    needed = sink.moved_before_job.value + sum([job.total() for job in sink.jobs[: _first_token(sink) + 1]])
    host.done, sent, portion, end = True, 0, first, run.schedule.steps + _STEPS
    for _ in range(_MOST_PORTIONS):
        descriptor = Descriptor(last.op, None, None, portion)
        descriptor.packet = last.chain[-1].packet
        source.push(Job(last.op, last.name, [descriptor], 1))
        if run.go_on(end - run.schedule.steps) is not Ending.AT_REST:
            return None
        sent += portion
        if wanted.value:
            return sent if portion <= each else None
        if source.jobs or any(port.data.value for route in source.routes.values() for port in route.ports):
            return None  # Something else is missing too.
        got = sink.moved.value
        portion = max((needed - got) * source.moved.value // got // 2 // each, 1) * each if got else each
    return None


def _first_token(channel: DmaChannel) -> int:
    return next((at for at, job in enumerate(channel.jobs) if job.token), 0)
