"""Values, blocks, symbols and aliases resolve as in MLIR."""

from support import check_findings


def test_a_value_ends_with_its_region():
    check_findings("""
        func.func @f(%c: i1) -> i32 {
          scf.if %c {
            %x = arith.constant 1 : i32
          } else {
            %x = arith.constant 2 : i32
          }
          return %x : i32
          //     ^^ error: undefined-value "`%x` is not defined"
        }
    """)


def test_a_definition_must_come_first_on_every_path():
    check_findings("""
        func.func @f(%c: i1) -> i32 {
          %a = arith.addi %b, %b : i32 // => error: undefined-value "before it is defined" => error: undefined-value
          %b = arith.constant 1 : i32
          cf.cond_br %c, ^left, ^join
        ^left:
          %x = arith.constant 1 : i32
          cf.br ^join
        ^join:
          return %x : i32 // => error: undefined-value "on a path that does not define it"
        ^unreachable:
          return %x : i32
        }
    """)


def test_a_module_is_a_graph_and_a_function_sees_nothing_outside():
    check_findings("""
        %a = "test.a"(%b) : (i32) -> i32
        %b = "test.b"(%a) : (i32) -> i32
        func.func @f() -> i32 {
          return %a : i32 // => error: undefined-value "outside this `func.func`"
        }
    """)


def test_result_numbers():
    check_findings("""
        %r:2 = "test.two"() : () -> (i32, i32)
        "test.use"(%r#1, %r#2) : (i32, i32) -> ()
        //               ^^^^ error: undefined-value "has 2 results"
    """)


def test_a_name_is_taken_once_its_op_has_ended():
    (finding,) = check_findings("""
        func.func @f(%c: i1) {
          %r = scf.if %c -> i32 {
            %r = arith.constant 1 : i32
            %later = arith.constant 1 : i32
            scf.yield %r : i32
          } else {
            %c = arith.constant 1 : i32 // => error: redefined-name
            scf.yield %c : i32
          }
          %later = arith.constant 1 : i32
          return
        }
    """)
    assert finding.related[0].range.line == 2


def test_blocks():
    check_findings("""
        func.func @f() {
          cf.br ^nowhere
          //    ^^^^^^^^ error: undefined-block
        ^a:
          return
        ^a: // => error: redefined-name
          return
        }
    """)


def test_symbols_and_aliases():
    check_findings("""
        !row = memref<4xi32>
        !row = memref<8xi32> // => error: redefined-name
        aie.device(npu2) {
          %t = aie.tile(0, 2)
          %a = aie.buffer(%t) {sym_name = "twin"} : !row
          %b = aie.lock(%t) {sym_name = "twin"} // => error: redefined-name "`@twin`"
          %c = aie.buffer(%t) : !column // => error: undefined-symbol "`!column`"
          aie.objectfifo.link [@a] -> []([] []) // => error: undefined-symbol "`@a`"
        }
    """)


def test_an_older_allocation_shares_its_name_with_a_global():
    check_findings("""
        aie.device(npu1_1col) {
          memref.global "public" @in : memref<4xi32>
          aie.shim_dma_allocation @in(MM2S, 0, 0)
        }
    """)


def test_configure_opens_the_other_devices_symbols():
    check_findings("""
        aie.device(npu2) @other {
          aie.runtime_sequence() {}
        }
        aie.device(npu2) {
          aie.runtime_sequence @both() {
            aiex.configure @other {
              aiex.run @sequence() : ()
              aiex.run @absent() : () // => error: undefined-symbol
            }
          }
        }
    """)


def test_aliases_that_name_each_other_are_unknown_values():
    check_findings("""
        #a = #b
        #b = #a
        aie.device(npu2) {
          aie.runtime_sequence() {
            aiex.npu.push_queue(0, 0, MM2S : 0) {repeat_count = #a, bd_id = #b}
          }
        }
    """)
