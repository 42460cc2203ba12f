"""Carries a fix of the IR over to the Python, where it changes a literal that the Python wrote."""

import ast
import re

from dmalens.iron.places import TRANSFERS, Places
from dmalens.iron.source import PythonFile, Site, argument_of
from dmalens.model import Edit, Range
from dmalens_analysis import findings as core
from dmalens_parser.document import Document
from dmalens_parser.ir import Op
from dmalens_sim.model.folding import CONSTANTS

_INTEGER = re.compile(r"(?<![\w%#$.<])\d+(?![\w.])")
_DEPTHS = re.compile(r"(?:\belemNumber = |\},\s*(?=[\[\d]))(\[[^\]]*\]|\d+)")
_DEFAULT_DEPTH = 2  # of an ObjectFifo
_WITH_TOKEN = ("shim_dma_single_bd_task", "dma_configure_task", "dma_configure_task_for", "npu_dma_memcpy_nd")

Edits = list[Edit] | None  # None if the change cannot be written in the Python


def python_edits(fix: core.Fix, file: PythonFile, document: Document, places: Places) -> tuple[list[Edit], bool]:
    """Returns the edits in that file, or none, and whether they do no more than the fix does."""
    by_op: dict[Op, list[core.Edit]] = {}
    for edit in fix.edits:
        by_op.setdefault(edit.span.op, []).append(edit)
    edits, is_exact = list[Edit](), True
    for op, own in by_op.items():
        # IRON waits for a transfer that has `wait=True`, so the wait that goes with a token needs no edit.
        if places.uses_iron and all("dma_await_task" in one.text for one in own) and len(by_op) > 1:
            continue
        site = places.site(op)
        if site is None or site.file is not file or site.call is None:
            return [], False
        before, after = _texts(op, own, document)
        if op.syntax.name == "aie.objectfifo":
            made, is_same = _depths(site, site.call, before, after)
        elif after.count("issue_token = true") > before.count("issue_token = true"):
            made, is_same = _token(site, site.call), True
        elif op.syntax.name == "scf.for":
            made, is_same = _bound(site, site.call, op, after), False
        else:
            made, is_same = _numbers(site, site.call, before, after), False
        if not made:
            return [], False
        edits += made
        is_exact = is_exact and is_same and places.is_alone(op)
    return sorted(set(edits)), is_exact


def _texts(op: Op, edits: list[core.Edit], document: Document) -> tuple[str, str]:
    """Returns the op's text without its location, before and after the edits."""
    changes = sorted((*edit.span.offsets(), edit.text) for edit in edits)
    start, end = min(op.start(), changes[0][0]), max(op.end(), changes[-1][1])
    after = bytearray(document.data[start:end])
    for first, last, text in reversed(changes):
        after[first - start : last - start] = text.encode()
    old, new = (re.sub(r" loc\(.*", "", one.decode()) for one in (document.data[start:end], after))
    return old, new


def _is_literal(node: ast.expr | None, value: int) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) is int and node.value == value


def _replaced(site: Site, node: ast.expr, text: object) -> Edit:
    return Edit(site.file.range_of(node), str(text))


def _added(site: Site, call: ast.Call, keyword: str) -> Edits:
    """Writes a keyword argument behind the last one, on a line of its own if that has one."""
    given: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    if any(isinstance(one, ast.Starred) or getattr(one, "arg", "") is None for one in given):
        return None
    closing = site.file.range_of(call)
    if not given:
        return [
            Edit(Range(closing.end_line, closing.end_column - 1, closing.end_line, closing.end_column - 1), keyword)
        ]
    last = max(site.file.range_of(one) for one in given)
    before, behind = site.file.text(last.line - 1)[: last.column - 1], site.file.text(last.end_line - 1)
    rest = behind[last.end_column - 1 :].lstrip()
    if not before.strip() and rest.startswith(",") and closing.end_line > last.end_line:
        return [Edit(Range(last.end_line + 1, 1, last.end_line + 1, 1), f"{before}{keyword},\n")]
    # The range of an argument leaves out brackets around it, so the call's own end is the safe place.
    if closing.end_line == last.end_line:
        at = Range(closing.end_line, closing.end_column - 1, closing.end_line, closing.end_column - 1)
        has_comma = behind[: at.column - 1].rstrip().endswith(",")
        return [Edit(at, f" {keyword}" if has_comma else f", {keyword}")]
    at = Range(last.end_line, last.end_column, last.end_line, last.end_column)
    return None if rest.startswith(")") else [Edit(at, f", {keyword}")]


def _token(site: Site, call: ast.Call) -> Edits:
    if site.callee() not in TRANSFERS + _WITH_TOKEN:
        return None
    name = "wait" if site.callee() in TRANSFERS else "issue_token"
    given = argument_of(call, (name,), 2 if name == "wait" else None)
    if given is None:
        return _added(site, call, f"{name}=True")
    return [_replaced(site, given, True)] if isinstance(given, ast.Constant) else None


def _depths(site: Site, call: ast.Call, before: str, after: str) -> tuple[Edits, bool]:
    """Also returns whether every end then has the depth that the fix gives it."""
    written = [_DEPTHS.search(text) for text in (before, after)]
    old, new = ([int(number) for number in _INTEGER.findall(one[1])] if one else [] for one in written)
    if not old or not new:
        return None, False
    if site.callee() == "object_fifo":
        given = argument_of(call, ("depth",), 3)
        items = given.elts if isinstance(given, ast.List) else [given]
        if given is None or len(items) != len(old) or not all(map(_is_literal, items, old)):
            return None, False
        return [_replaced(site, given, new if len(new) > 1 or isinstance(given, ast.List) else new[0])], True
    ends = max(len(old), len(new))
    changes = [(end, old[end % len(old)], new[end % len(new)]) for end in range(ends)]
    changes = [change for change in changes if change[1] != change[2]]
    was, depth = min(change[1] for change in changes), max(change[2] for change in changes)
    # A depth that is given to a handle overrules the fifo's own.
    sides = {"prod", "cons"} if ends == 1 else {"cons" if end else "prod" for end, _, _ in changes}
    handles = [(side, one) for side, one in _handle_depths(site) if side in sides and _is_literal(one, was)]
    edits = [_replaced(site, one, depth) for _, one in handles]
    if {side for side, _ in handles} == sides:
        return edits, len(edits) == len(changes)
    own = _own_depth(site, call, was, depth)
    return None if own is None else edits + own, len(changes) == ends


def _handle_depths(site: Site) -> list[tuple[str, ast.expr]]:
    """Returns each depth that `prod` or `cons` is called with on the fifo's variable, in the function that makes it."""
    scope: ast.AST | None = site.call
    while scope is not None and not isinstance(scope, (ast.FunctionDef, ast.Module)):
        scope = site.file.parents[scope]
    found = []
    for call in [node for node in ast.walk(scope or site.file.tree) if isinstance(node, ast.Call)]:
        method, depth = call.func, argument_of(call, ("depth",), 0)
        is_handle = isinstance(method, ast.Attribute) and ast.unparse(method.value) == site.variable()
        if is_handle and isinstance(method, ast.Attribute) and method.attr in ("prod", "cons") and depth is not None:
            found.append((method.attr, depth))
    return found


def _own_depth(site: Site, call: ast.Call, old: int, new: int) -> Edits:
    if site.callee() in ("split", "join"):
        given = argument_of(call, ("depths",))
        items = [one for one in given.elts if _is_literal(one, old)] if isinstance(given, ast.List) else []
        return [_replaced(site, one, new) for one in items] or None
    if site.callee() not in ("ObjectFifo", "forward"):
        return None
    given = argument_of(call, ("depth", "default_depth"))
    if given is None:
        return _added(site, call, f"depth={new}") if site.callee() == "forward" or old == _DEFAULT_DEPTH else None
    return [_replaced(site, given, new)] if _is_literal(given, old) else None


def _bound(site: Site, call: ast.Call, loop: Op, after: str) -> Edits:
    stop, upper = argument_of(call, (), min(len(call.args) - 1, 1)), CONSTANTS.bounds(loop)[1]
    wanted = re.search(r"arith\.constant (\d+)", after)
    is_literal = stop is not None and upper is not None and _is_literal(stop, upper)
    return [_replaced(site, stop, wanted[1])] if stop is not None and wanted and is_literal else None


def _numbers(site: Site, call: ast.Call, before: str, after: str) -> Edits:
    """A number that changes alike wherever the op has it must be the one that the call was given."""
    if _INTEGER.sub("", before) != _INTEGER.sub("", after):
        return None
    pairs = set(zip(map(int, _INTEGER.findall(before)), map(int, _INTEGER.findall(after)), strict=True))
    changes = {old: new for old, new in pairs if old != new}
    if len([old for old, _ in pairs if old in changes]) > len(changes):
        return None
    literals = {old: [one for one in _plain_arguments(call) if _is_literal(one, old)] for old in changes}
    edits = [_replaced(site, one, changes[old]) for old, found in literals.items() for one in found]
    return edits if all(literals.values()) else None


def _plain_arguments(call: ast.Call) -> list[ast.expr]:
    """Returns its keyword arguments, the items of its lists, and those of the calls among them."""
    found = [keyword.value for keyword in call.keywords]
    for one in [*call.args, *found]:
        found += one.elts if isinstance(one, ast.List) else _plain_arguments(one) if isinstance(one, ast.Call) else []
    return found
