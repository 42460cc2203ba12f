"""A reference for routed designs. It moves one word at a time, and tries every order in which arbiters can be granted.

It shares no code with the simulator. All moves but grants commute, so they are made until none is left.
"""

from collections import Counter
from copy import deepcopy

from support.packet_designs import across

HEADER, WORD, LAST = "header", "word", "last"


class State:
    def __init__(self, design):
        self.inputs = {port: [] for port, _ in design.rules}  # each holds (kind, id)
        self.waiting = dict.fromkeys(design.receivers, 0)  # words in front of each receiver
        self.owners = {}  # by (tile, arbiter): the input that holds it
        self.locks = Counter()
        # A channel is at (descriptor, words moved), or at -1 words before it has its lock.
        self.sending = dict.fromkeys(design.senders, (0, -1))
        self.receiving = dict.fromkeys(design.receivers, (0, -1))

    def key(self):
        parts = self.inputs, self.waiting, self.owners, +self.locks, self.sending, self.receiving
        return repr([sorted(part.items()) for part in parts])


class Switches:
    def __init__(self, design, link_words, receiver_words):
        self.design, self.link_words, self.receiver_words = design, link_words, receiver_words

    def endings(self):
        """Returns which of `completed` and `deadlock` can come about."""
        found, seen, pending = set(), set(), [State(self.design)]
        while pending and len(found) < 2:
            state = pending.pop()
            while self._move_a_word(state):
                pass
            if state.key() in seen:
                continue
            seen.add(state.key())
            grants = self._grants(state)
            if not grants:
                found.add("completed" if state.locks["done"] == self.design.awaited() else "deadlock")
            for arbiter, port in grants:
                pending.append(deepcopy(state))
                pending[-1].owners[arbiter] = port
        return found

    def _grants(self, state):
        heads = [(port, queue[0][1]) for port, queue in state.inputs.items() if queue and queue[0][0] == HEADER]
        asked = [
            ((port[0], self.design.arbiters[min(self.design.rules[port, number])]), port) for port, number in heads
        ]
        return [(arbiter, port) for arbiter, port in asked if arbiter not in state.owners]

    def _move_a_word(self, state):
        moves = [self._send(state, port) for port in state.sending]
        moves += [self._pass(state, arbiter, port) for arbiter, port in list(state.owners.items())]
        return any(moves + [self._receive(state, port) for port in state.receiving])

    def _send(self, state, port):
        def push(descriptor, moved):
            kind = HEADER if moved == 0 else LAST if moved == descriptor.words else WORD
            has_room = len(state.inputs[port]) < self.link_words
            state.inputs[port] += [(kind, descriptor.packet)] * has_room
            return has_room

        return _step(state, state.sending, port, self.design.senders[port], 1, push)

    def _receive(self, state, port):
        def pull(_descriptor, _moved):
            has_word = state.waiting[port] > 0
            state.waiting[port] -= has_word
            return has_word

        return _step(state, state.receiving, port, self.design.receivers[port], 0, pull)

    def _pass(self, state, arbiter, port):
        if not state.inputs[port]:
            return False
        word = kind, number = state.inputs[port][0]
        outputs = self.design.rules[port, number]
        links = [across(output) for output in outputs if output[1] != "DMA"]
        ends = [output for output in outputs if output[1] == "DMA" and (kind != HEADER or output in self.design.kept)]
        if any(len(state.inputs[link]) >= self.link_words for link in links):
            return False
        if any(state.waiting[end] >= self.receiver_words for end in ends):
            return False
        for link in links:
            state.inputs[link].append(word)
        for end in ends:
            state.waiting[end] += 1
        del state.inputs[port][0]
        if kind == LAST:
            del state.owners[arbiter]
        return True


def _step(state, places, port, chain, header_words, move):
    index, moved = places[port]
    if index == len(chain):
        return False
    descriptor = chain[index]
    if moved < 0:
        if descriptor.takes and not state.locks[descriptor.takes]:
            return False
        state.locks[descriptor.takes] -= bool(descriptor.takes)
    elif not move(descriptor, moved):
        return False
    places[port] = index, moved + 1
    if moved + 1 == descriptor.words + header_words:
        state.locks[descriptor.gives] += bool(descriptor.gives)
        places[port] = index + 1, -1
    return True


def packet_verdict(design, link_words, receiver_words):
    """Applies the policy of docs/simulator.md to what can come about with the least, likely and most buffering."""
    likely = Switches(design, link_words, receiver_words).endings()
    if likely == {"completed"}:
        return "completed" if Switches(design, 1, receiver_words).endings() == likely else "undecided"
    is_certain = likely == {"deadlock"} == Switches(design, 2 * link_words, max(receiver_words, 8)).endings()
    return "hangs" if is_certain else "may hang"
