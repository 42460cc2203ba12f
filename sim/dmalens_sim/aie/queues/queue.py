"""One channel's task queue and completion tokens, as far as the program that pushes can prove them."""

from collections import deque

from dmalens_parser.ir import Op
from dmalens_sim.aie.model.ids import IdTable, Lease


class Push:
    def __init__(self, op: Op, task: object, number: int) -> None:
        self.op = op
        self.task = task
        self.number = number  # its place on the channel, from 1


class QueuedLease(Lease):
    """A lease, with what the waits have shown of its last push."""

    def __init__(self, op: Op) -> None:
        super().__init__(op)
        self.table: IdTable[QueuedLease] | None = None
        self.last_push: Push | None = None
        self.freed_by: Op | None = None
        self.covered_by: Op | None = None  # the first wait since its last push that may have outlasted it
        self.proven = False  # That wait is sure to have.

    def may_be_running(self) -> bool:
        return self.last_push is not None and self.covered_by is None


class QueueSnapshot:
    def __init__(self, queue: "Queue | None") -> None:
        self.pushed = queue.pushed if queue else 0
        self.waits = queue.waits if queue else 0
        self.tokens = queue.token_count() if queue else 0
        self.outstanding = queue.outstanding() if queue else 0
        self.oldest = queue.oldest_token() if queue else None


class Queue:
    """Tokens do not say who issued them. A wait takes the oldest, which proves all pushes up to it finished."""

    def __init__(self) -> None:
        self.pushed = 0
        self.finished = 0
        self.waits = 0
        self.tokens: deque[Push] = deque()
        # Tokens from skipped iterations. They come before `tokens`, and only their number is kept.
        self.blurred = 0
        self.blurred_from: Push | None = None
        self.uncertain = False  # there may be tokens that are not counted
        self.recent: list[Push] = []
        self.last_wait: Op | None = None

    def outstanding(self) -> int:
        return self.pushed - self.finished

    def token_count(self) -> int:
        return self.blurred + len(self.tokens)

    def oldest_token(self) -> tuple[Op, int] | None:
        return (self.tokens[0].op, self.pushed - self.tokens[0].number) if self.tokens else None

    def unfinished(self) -> list[Push]:
        """Returns the newest few pushes that are not proven finished."""
        return [push for push in self.recent if push.number > self.finished]

    def push(self, op: Op, task: object, slots: int, token: bool) -> Push:
        self.pushed += slots
        push = Push(op, task, self.pushed)
        if token:
            self.tokens.append(push)
        self.recent = [*self.recent[-7:], push]
        return push

    def take_token(self, wait: Op) -> Push | None:
        """Returns the push that issued it, if that is known."""
        self.waits += 1
        self.last_wait = wait
        if self.blurred:
            self.blurred -= 1
            self.at_most(self.token_count())
            return None
        push = self.tokens.popleft() if self.tokens else None
        self.finished = self.pushed if push is None else max(self.finished, push.number)
        return None if self.uncertain else push

    def at_most(self, outstanding: int) -> None:
        self.finished = max(self.finished, self.pushed - outstanding)

    def forget(self) -> None:
        """Assume the best: whatever happened finished every push, and left any number of tokens."""
        self.uncertain = True
        self.finished = self.pushed
        self.tokens.clear()
        self.blurred = 0

    def is_back_at(self, before: QueueSnapshot) -> bool:
        same_tokens = self.token_count() == before.tokens and self.oldest_token() == before.oldest
        return same_tokens and self.outstanding() == before.outstanding

    def rounds_left(self, before: QueueSnapshot, wanted: int) -> int:
        """Returns how many more rounds like the one since `before` are sure to find their tokens."""
        shrink = before.tokens - self.token_count()
        if shrink <= 0:
            return wanted
        return max(min(wanted, (self.token_count() - (self.waits - before.waits)) // shrink), 0)

    def fast_forward(self, before: QueueSnapshot, rounds: int) -> None:
        if self.is_back_at(before):
            return
        tokens = self.token_count() + (self.token_count() - before.tokens) * rounds
        waited = self.waits > before.waits
        growth = self.outstanding() - before.outstanding
        self.pushed += max(growth, 0) * rounds
        if waited or tokens != self.token_count():
            if self.tokens:
                self.blurred_from = self.tokens[-1]
            self.tokens.clear()
            self.blurred = tokens
        if waited:
            self.at_most(tokens)
