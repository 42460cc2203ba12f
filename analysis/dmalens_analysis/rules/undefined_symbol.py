from typing import Final

from dmalens_analysis.edit.suggestions import suggest
from dmalens_analysis.findings import ERROR, Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import File
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Op
from dmalens_parser.symbols import lookup, resolve_symbol
from dmalens_sim.aie.model.channels import is_fragment

_MOST_SUGGESTIONS: Final = 20
# Lowering makes symbols such as `@in_shim_alloc` and `@in_cons_buff_0` from a fifo's name.
_LOWERED_FROM_FIFO: Final = ("_shim_alloc", "_cons", "_prod", "_buff", "_lock", "_rearm")


def check(file: File) -> list[Finding]:
    findings: list[Finding] = []
    for unit in file.units:
        for op in unit.referrers:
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
    names = _symbols_around(user)
    if not user.spec.opens_symbol:
        return names
    # A sequence can load only a device of its own kind.
    return [name for name in names if all(_is_like(file, named, user) for named in lookup(user, name))]


def _is_like(file: File, device: Op, user: Op) -> bool:
    return device.spec.effect is Aie.DEVICE and file.target(device) is file.target(user)


def _symbols_around(user: Op) -> list[str]:
    scopes: list[Op] = []
    around = user.parent
    while around is not None:
        opened = around.symbol("symbol") if around.spec.opens_symbol else None
        scopes += [around, *([] if opened is None else lookup(around, opened.name))]
        around = around.parent
    names = [name for scope in scopes for region in scope.regions for name in region.symbols or {}]
    return [name for name in names if name.isidentifier()]


def _may_be_defined_elsewhere(op: Op, name: str) -> bool:
    for suffix in _LOWERED_FROM_FIFO:
        stem = name.rpartition(suffix)[0]
        if stem and any(named.spec.effect is Aie.FIFO for named in lookup(op, stem)):
            return True
    # Inside the configure of a device that is missing, nothing of that device can be found.
    configure = op.enclosing(Aie.RELOAD)
    device = configure.symbol("symbol") if configure else None
    return (device is not None and not lookup(op, device.name)) or (
        is_fragment(op) and op.enclosing(Aie.DEVICE) is None
    )


RULE: Final[Rule] = Rule(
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
