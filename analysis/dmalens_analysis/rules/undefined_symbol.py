from typing import Final

from dmalens_analysis.edit.suggestions import suggest
from dmalens_analysis.findings import ERROR, Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import File
from dmalens_parser.ir import Op
from dmalens_parser.symbols import derived_from, lookup, resolve_symbol, symbol_regions
from dmalens_parser.walks import ancestors, holder_of, is_fragment

_MOST_SUGGESTIONS: Final = 20


def check(file: File) -> list[Finding]:
    findings: list[Finding] = []
    for op in file.referrers:
        syntax = op.syntax
        if syntax.guessed or op.spec.late_symbols:
            continue
        for symbol in syntax.symbols:
            if not resolve_symbol(op, symbol) and not _may_be_defined_elsewhere(op, symbol.name):
                name = "::@".join([symbol.name, *symbol.nested])
                findings.append(Finding(ERROR, op.span_of(symbol), f"`@{name}` is not defined"))
                if len(findings) <= _MOST_SUGGESTIONS and not symbol.nested and syntax.text[symbol.start] == "@":
                    suggest(findings[-1], findings[-1].span, "@", name, _candidates(file, op))
        for alias in syntax.aliases:
            if not lookup(op, alias.name) and not is_fragment(op):
                findings.append(Finding(ERROR, op.span_of(alias), f"the alias `{alias.name}` is not defined"))
    return findings


def _candidates(file: File, user: Op) -> list[str]:
    names = [name for region in symbol_regions(ancestors(user)) for name in region.symbols or {} if name.isidentifier()]
    for family in file.families:
        names = [name for name in names if all(family.may_name(file, user, named) for named in lookup(user, name))]
    return names


def _may_be_defined_elsewhere(op: Op, name: str) -> bool:
    if derived_from(op, name) is not None or (is_fragment(op) and holder_of(op) is None):
        return True
    # Inside an op that opens a table which is missing, nothing of that table can be found.
    opened = next((around.symbol("symbol") for around in ancestors(op) if around.spec.opens_symbol), None)
    return opened is not None and not lookup(op, opened.name)


RULE: Final = Rule(
    code="undefined-symbol",
    summary="An `@symbol`, `#alias` or `!alias` that nothing defines.",
    severity="error",
    explanation="""
A symbol is looked up in the device or module around its use, and then outwards. Inside `aiex.configure`,
the symbols of the configured device are seen too. Names that lowering derives from a fifo's, such as
`@in_shim_alloc`, are accepted before they exist.
""",
    bad="func.func private @kernel()\nfunc.func @f() {\n  func.call @kernal() : () -> ()\n  return\n}",
    good="func.func private @kernel()\nfunc.func @f() {\n  func.call @kernel() : () -> ()\n  return\n}",
    on_file=check,
)
