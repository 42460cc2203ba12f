"""The `aiex` dialect: tasks, parameters, resets and reconfiguration."""

from typing import Final

from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.dialects.aie.enums import ENUMS
from dmalens_parser.dialects.aie.keys import REPEAT, TOKEN
from dmalens_parser.spec import Effect, Key, OpSpec

_REPEAT: Final = "(? repeat $repeat : type(repeat) ?)"
_BODY: Final = f"{_REPEAT} (? bd_id $bd_id : type(bd_id) ?) region attrs"
_CHAIN: Final = "$symbol ( $args ) : tuple(args)"

OPS: Final[list[OpSpec]] = [
    OpSpec(
        "aiex.dma_configure_task",
        "Write a chain of buffer descriptors for a channel. Nothing moves until the task is started.",
        fields="tile:value repeat:value? bd_id:value? direction:direction channel:int packet:attr",
        forms=(f"( $tile , $direction , $channel (? , $packet ?) ) {_BODY}",),
        effect=Aie.CONFIGURE,
        traits="describes",
        results="index",
        enums=ENUMS,
        keys=(TOKEN, REPEAT),
        ends_with="aie.end",
        templates={"results": "%task"},
    ),
    OpSpec(
        "aiex.dma_configure_task_for",
        "Write a chain of buffer descriptors for a named channel. Nothing moves until the task is started.",
        fields="repeat:value? bd_id:value? alloc:symbol",
        forms=(f"$alloc {_BODY}",),
        effect=Aie.CONFIGURE,
        traits="describes",
        results="index",
        keys=(TOKEN, REPEAT),
        ends_with="aie.end",
        templates={"results": "%task"},
    ),
    OpSpec(
        "aiex.dma_start_task",
        "Push a task onto its channel's queue. It runs `repeat_count` + 1 times.",
        fields="task:value repeat:value? repeat_parameter:symbol",
        forms=(f"( $task ) {_REPEAT} attrs",),
        effect=Aie.START,
        keys=(REPEAT, Key("no_token", "unit", "", "This start gives no token, whatever its task says.")),
    ),
    OpSpec(
        "aiex.dma_await_task",
        "Block until the task's channel has a token, and take the oldest, whichever task issued it.",
        fields="task:value",
        forms=("( $task ) attrs",),
        effect=Aie.AWAIT,
    ),
    OpSpec(
        "aiex.dma_free_task",
        "Let later tasks reuse this task's descriptors. It does not wait.",
        fields="task:value",
        forms=("( $task ) attrs",),
        effect=Aie.FREE,
    ),
    OpSpec(
        "aiex.dma_start_bd_chain",
        "Configure a task from a named chain, and start it.",
        fields="args:values tile:value symbol:symbol direction:direction channel:int",
        forms=(f"{_CHAIN} on ( $tile , $direction , $channel ) attrs",),
        effect=Aie.CONFIGURE_AND_START,
        results="index",
        enums=ENUMS,
        keys=(TOKEN, REPEAT),
    ),
    OpSpec(
        "aiex.dma_start_bd_chain_for",
        "Configure a task from a named chain, and start it on a named channel.",
        fields="args:values symbol:symbol alloc:symbol",
        forms=(f"{_CHAIN} for $alloc attrs",),
        effect=Aie.CONFIGURE_AND_START,
        results="index",
        keys=(TOKEN, REPEAT),
    ),
    OpSpec(
        "aiex.dma_bd_pool_pop",
        "Take a free descriptor id of a tile at run time.",
        fields="column:int row:int",
        forms=("( $column , $row ) attrs : type(results)",),
        results="1",
    ),
    OpSpec(
        "aiex.dma_bd_pool_push",
        "Give a descriptor id back at run time.",
        fields="bd_id:value column:int row:int",
        forms=("( $column , $row ) bd_id $bd_id attrs : type(bd_id)",),
    ),
    OpSpec(
        "aiex.set_lock",
        "Overwrite a lock's value. It neither waits nor orders anything.",
        fields="lock:value value:number",
        forms=("( (| $lock | $lock:symbol |) , (| $value:value | $value:int legacy |) ) attrs",),
        dropped="value",
    ),
    OpSpec(
        "aiex.dma_channel_reset",
        "Reset a channel and empty its queue.",
        fields="tile:value direction:direction channel:int",
        forms=("( $tile , $direction , $channel ) attrs",),
        effect=Aie.RESET,
        enums=ENUMS,
    ),
    OpSpec(
        "aiex.dma_channel_reset_for",
        "Reset and re-arm the channels and locks of a fifo.",
        fields="objfifo:symbol",
        forms=("( $objfifo ) attrs",),
        traits="late_symbols",
    ),
    OpSpec("aiex.core_reset", "Reset a tile's core.", "tile:value", ("( $tile ) attrs",)),
    OpSpec(
        "aiex.configure",
        "Load another device's configuration, and run the ops inside against it.",
        fields="symbol:symbol",
        forms=("$symbol region attrs",),
        effect=Aie.RELOAD,
        traits="opens_symbol",
    ),
    OpSpec(
        "aiex.run",
        "Run a sequence of the device that was just configured.",
        fields="args:values runtime_sequence_symbol:symbol",
        forms=("$runtime_sequence_symbol ( $args ) (? : tuple(args) ?) attrs",),
        effect=Effect.UNKNOWN,
    ),
    OpSpec(
        "aiex.scratchpad_parameter",
        "A value that the host sets for each run.",
        fields="sym_name:name type:type",
        forms=("$sym_name attrs : $type attrs",),
    ),
    OpSpec(
        "aiex.read_scratchpad_parameter",
        "Read a parameter in a core.",
        fields="parameter:symbol",
        forms=("$parameter attrs : type(results) attrs",),
        results="1",
    ),
    OpSpec("aiex.sync_scratchpad_parameters_from_host", "Copy the host's parameters to the cores."),
    OpSpec(
        "aie.trace.start_config",
        "Apply a trace configuration.",
        fields="trace:symbol",
        forms=("$trace attrs",),
    ),
]
