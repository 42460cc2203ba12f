"""What hovering over a name says, as Markdown."""

from dmalens_analysis.wording import count_of
from dmalens_parser.document import Document
from dmalens_parser.ir import Op, Value
from dmalens_parser.lines import decode
from dmalens_parser.navigation import Reference
from dmalens_parser.spec import ALIAS, LABEL, Effect
from dmalens_sim.aie.channels import Channel, channel_of, channel_symbol, target_of
from dmalens_sim.aie.tasks import configures_of, flag, pushes_for, repeat_of
from dmalens_sim.targets import Target

_LONGEST_QUOTE = 200
_TASK_OPS = (Effect.CONFIGURE, Effect.CONFIGURE_AND_START, Effect.START, Effect.AWAIT, Effect.FREE)


def hover_text(document: Document, reference: Reference, fallback: Target | None) -> str | None:
    op, value = reference.target, reference.value
    is_op_name = value is None and reference.span.offsets() == op.name_span().offsets()
    if is_op_name and not op.spec.summary:
        return None
    parts = [f"**`{op.spec.name}`**" if is_op_name else f"```mlir\n{_quote(document, op, value)}\n```"]
    if (value is None or value.is_result) and op.spec is not LABEL and op.spec is not ALIAS:
        parts += [op.spec.summary, "\n".join(f"- {fact}" for fact in _facts(op, target_of(op, fallback)))]
    return "\n\n".join(part for part in parts if part)


def _quote(document: Document, op: Op, value: Value | None) -> str:
    head = decode(document.data[op.start() : op.head_span().offsets()[1]][: 4 * _LONGEST_QUOTE])
    head = " ".join(head.split())
    head = head if len(head) <= _LONGEST_QUOTE else head[:_LONGEST_QUOTE] + " ..."
    found = None if value is None else value.type()
    return head if value is None or found is None else f"{value.definition.name} : {found.text}\n{head}"


def _facts(op: Op, target: Target | None) -> list[str]:
    effect = op.effect()
    if effect in _TASK_OPS:
        return _task_facts(op, target)
    if effect in (Effect.MEMCPY, Effect.PUSH, Effect.ALLOCATION) or (effect is Effect.WAIT and channel_symbol(op)):
        return [_channel_fact(channel_of(op))]
    if target is None:
        return []
    architecture, row = target.architecture, op.integer("row")
    if effect is Effect.DEVICE:
        return [f"`{target.name}`: {architecture.name}, {target.columns} columns by {target.rows} rows"]
    if effect is Effect.TILE and row is not None and 0 <= row < target.rows:
        limits = target.limits_of_row(row)
        facts = [f"A {target.kind_of_row(row).value} of `{target.name}`"]
        if row or op.integer("col") in target.dma_columns:
            facts.append(f"{limits.mm2s} MM2S and {limits.s2mm} S2MM channels, {limits.descriptors} descriptors")
        return facts + ([f"{limits.memory // 1024} KiB of memory, {limits.locks} locks"] if limits.memory else [])
    return []


def _channel_fact(channel: Channel) -> str:
    placed = Channel(channel.column, channel.row, channel.direction, channel.index)
    detail = placed.describe() if placed.is_placed() else channel.direction
    return f"Channel: {channel.describe()}" + (f" ({detail})" if channel.symbol and detail else "")


def _task_facts(op: Op, target: Target | None) -> list[str]:
    configures = configures_of(op)
    facts = list(dict.fromkeys(_channel_fact(channel_of(configure)) for configure in configures))
    if op.effect() in (Effect.AWAIT, Effect.FREE):
        return facts
    repeat = repeat_of(op)
    if repeat is not None and repeat.count is not None and repeat.count >= 0:
        runs = f"Runs {'up to ' if op.get('repeat_parameter') else ''}{count_of(repeat.count + 1, 'time')}"
        most = target.architecture.max_repeat if target else 0
        facts.append(f"{runs}, in {count_of(pushes_for(repeat.count, most), 'push', 'pushes')}" if most else runs)
    tokens = {flag(configure, "issue_token") and not flag(op, "no_token") for configure in configures}
    return facts + (["Issues a token" if True in tokens else "Issues no token"] if len(tokens) == 1 else [])
