"""What hovering over a name or an op says, as Markdown."""

from typing import Final

from dmalens_analysis.ide.facts import facts_of
from dmalens_analysis.ide.forms import Signature, forms_of
from dmalens_analysis.ide.markdown import fenced, markdown
from dmalens_analysis.ide.names import Name, name_at
from dmalens_analysis.ide.quantities import listed
from dmalens_analysis.origins import describe, origins_of
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_parser.lines import decode
from dmalens_parser.navigation import op_at
from dmalens_parser.spec import ALIAS, LABEL, Effect
from dmalens_parser.tokens import Offsets, token_at
from dmalens_parser.types import ShapedType
from dmalens_sim.model.folding import CONSTANTS
from dmalens_sim.model.hazards import counted

_LONGEST_QUOTE: Final = 200


def op_named_at(document: Document, offset: int) -> Op | None:
    """Returns the op whose own name the offset is on."""
    op = op_at(document, offset)
    start, end = op.name_span().offsets()
    return op if start <= offset <= end and op.syntax.name and op.spec is not LABEL and op.spec is not ALIAS else None


def hover(file: File, offset: int) -> tuple[Offsets, str] | None:
    document = file.document
    name = name_at(document, offset)
    if name is not None:
        return name.at, _of_name(file, name)
    op = op_named_at(document, offset)
    if op is None:
        return _of_key(document, offset)
    parts = [op.spec.summary, _facts(file, op)]
    if op.syntax.fault is not None and op.spec.summary:
        forms = [Signature(op.spec, op.syntax.name, form).text for form in forms_of(op.spec)]
        parts.append(fenced(forms))
    if not any(parts):
        return None
    return op.name_span().offsets(), _joined([f"**{markdown(f'`{op.spec.name or op.syntax.name}`')}**", *parts])


def fifo_at(file: File, offset: int) -> Op | None:
    """Returns the fifo that a hover there is about."""
    name = name_at(file.document, offset)
    op = op_named_at(file.document, offset) if name is None else name.target if name.value is None else None
    found = [] if op is None else [family.facts().fifo_of(op) for family in file.families]
    return next((fifo for fifo in found if fifo is not None), None)


def _joined(parts: list[str]) -> str:
    return "\n\n".join([part for part in parts if part])


def _of_name(file: File, name: Name) -> str:
    op, value = name.target, name.value
    end = op.end() if op.spec is ALIAS else op.head_span().offsets()[1]
    quote = " ".join(decode(file.document.data[op.start() : min(end, op.start() + 4 * _LONGEST_QUOTE)]).split())
    quote = quote if len(quote) <= _LONGEST_QUOTE else quote[:_LONGEST_QUOTE].rstrip("0123456789") + " ..."
    found = None if value is None else value.type()
    typed = [] if value is None or found is None else [f"{value.definition.name} : {found.text}"]
    parts = [fenced([*typed, quote], "mlir")]
    if isinstance(found, ShapedType) and (count := found.element_count()) is not None and not found.element.aliases:
        size = count * found.element.exact_size()
        parts.append(counted(count, "element") + (f", {counted(size, 'byte')}" if size else ""))
    if value is not None and op.effect() is Effect.COMPUTE and (constant := CONSTANTS.value(value)) is not None:
        parts.append(f"Always {constant:,}")
    if value is not None and value.block is not None:
        parts += [markdown(line) for line in facts_of(value.block.region.owner.spec).about_value(file, value)]
    if (value is None or value.is_result) and op.spec is not LABEL and op.spec is not ALIAS:
        parts += [op.spec.summary, _facts(file, op)]
    return _joined(parts)


def _of_key(document: Document, offset: int) -> tuple[Offsets, str] | None:
    token, op = token_at(document.lines(), offset), op_at(document, offset)
    for key, _, _, about in op.spec.keys:
        if token is not None and about and token[0] == key.encode():
            return (token.start(), token.end()), f"**`{key}`**\n\n{about}"
    return None


def _facts(file: File, op: Op) -> str:
    known = facts_of(op.spec)
    facts = known.about(file, op)
    if starts := known.finished_by(op):
        facts.append(f"Waits for {known.start_names(file, starts)}")
    elif waits := known.waits_for(op):
        lines = [f"line {file.document.lines().line_of(wait.start()) + 1}" for wait in waits]
        facts.append(f"Finished after the wait on {listed(lines)}")
    for origin in origins_of(op):
        words = describe(origin).replace("here", f"`{origin.path}:{origin.line}`", 1)
        facts.append(words[0].upper() + words[1:])
    return "\n".join([f"- {markdown(fact)}" for fact in facts])
