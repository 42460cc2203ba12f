"""What is the same for every run of a sequence: its device, and what the text of each op says."""

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.channels import Channel, channel_of, controlled_tiles
from dmalens_sim.aie.model.ids import static_ids, wanted_ids
from dmalens_sim.aie.model.targets import Target
from dmalens_sim.aie.model.tasks import flag, own_repeat, task_repeat


class WrittenTask:
    def __init__(self, configure: Op) -> None:
        self.channel = channel_of(configure)
        self.key = self.channel.key()
        self.ids = wanted_ids(configure)
        self.repeat = task_repeat(configure).count
        self.has_token = flag(configure, "issue_token")


class WrittenStart:
    def __init__(self, start: Op) -> None:
        own, has_parameter = own_repeat(start), start.get("repeat_parameter") is not None
        self.has_own_repeat = own is not None or has_parameter
        self.repeat = None if own is None or has_parameter else own.count
        self.drops_token = flag(start, "no_token")


class Setting:
    """That of a long sequence outlasts an edit, so that only the ops that changed are read again."""

    def __init__(self, container: Op, target: Target | None, splits_repeats: bool) -> None:
        self.target = target
        self.splits_repeats = splits_repeats
        self.fed_elsewhere = controlled_tiles(container)  # channels whose tokens may come from outside the sequence
        self.static_ids: dict[object, dict[int, Op]] = {} if target is None else static_ids(container, target)
        self._channels: dict[Op, Channel] = {}
        self._tasks: dict[Op, WrittenTask] = {}
        self._starts: dict[Op, WrittenStart] = {}

    def channel(self, op: Op) -> Channel:
        return self._channels.get(op) or self._channels.setdefault(op, channel_of(op))

    def task(self, configure: Op) -> WrittenTask:
        return self._tasks.get(configure) or self._tasks.setdefault(configure, WrittenTask(configure))

    def start(self, op: Op) -> WrittenStart:
        return self._starts.get(op) or self._starts.setdefault(op, WrittenStart(op))

    def forget(self, ops: list[Op]) -> None:
        for op in ops:
            self._channels.pop(op, None)
            self._tasks.pop(op, None)
            self._starts.pop(op, None)
