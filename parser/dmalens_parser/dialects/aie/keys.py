"""What the records of several ops share."""

from typing import Final

from dmalens_parser.spec import Key

TOKEN: Final = Key("issue_token", "bool", "", "Give a token when the transfer has finished, for a wait to take.")
REPEAT: Final = Key("repeat_count", "int", " : i32", "How many more times it runs after the first.")
# Where the ops of a sequence may stand. The oldest sequences are functions.
IN_SEQUENCE: Final = "aie.runtime_sequence aiex.configure func.func"
