"""The `cf` dialect."""

from typing import Final

from dmalens_parser.dialects.std import std
from dmalens_parser.spec import Effect, OpSpec


def _successor(name: str) -> str:
    return f"${name} (? ( ${name}_operands (? : types({name}_operands) ?) ) ?)"


OPS: Final[list[OpSpec]] = [
    OpSpec(
        "cf.br",
        "Go to a block.",
        fields="target_operands:values target:block",
        forms=(f"{_successor('target')} attrs",),
        effect=Effect.BRANCH,
        other_names=std("br"),
        traits="terminator",
    ),
    OpSpec(
        "cf.cond_br",
        "Go to one of two blocks.",
        fields="condition:value:i1 then_operands:values else_operands:values then:block else:block weights:int",
        forms=(
            f"$condition (? weights ( [ (*, $weights *) ] ) ?) , {_successor('then')} , {_successor('else')} attrs",
        ),
        other_names=std("cond_br"),
        effect=Effect.BRANCH,
        traits="terminator",
    ),
    OpSpec(
        "cf.switch",
        "Go to the block whose case equals the flag, or to the default.",
        fields="flag:value:integer default_operands:values case_operands:values default:block case:block"
        " case_values:int",
        forms=(
            f"$flag : type(flag) , [ default : {_successor('default')}"
            f" (* , $case_values : {_successor('case')} *) ] attrs",
        ),
        effect=Effect.BRANCH,
        traits="terminator",
    ),
    OpSpec(
        "cf.assert",
        "Stop the program unless the condition holds.",
        fields="condition:value:i1 msg:string",
        forms=("$condition , $msg attrs",),
        effect=Effect.ASSERT,
        other_names=std("assert"),
    ),
]
