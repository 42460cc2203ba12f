"""What tokens must order, and the fixes that make them."""

import pytest

import dmalens
from support import check_findings, check_fix, fixed
from support.air import L1, TOKEN, alloc, block, call, copy, design, get, herd, put, times

FILL = "%got = " + copy("%a", "%xh[0] [64] [1]", "async")


def core(*lines):
    return design([], [], herd(alloc("%a"), alloc("%b"), *lines))


def free(tokens):
    return block(f"%freed = air.execute{tokens}", f"memref.dealloc %a : {L1}")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (free(""), free(" [%got]")),
        (block("%ran = air.execute []", call("%a", "%b")), block("%ran = air.execute [%got]", call("%a", "%b"))),
        (call("%a", "%b"), "air.wait_all [%got]\n" + call("%a", "%b")),
        ("%t = " + copy("%yh[0] [64] [1]", "%a", "async"), "%t = " + copy("%yh[0] [64] [1]", "%a", "async [%got]")),
    ],
)
def test_a_missing_token_is_added(before, after):
    check_fix(core(FILL, before), core(FILL, after))


def test_data_that_flows_through_a_channel_is_in_order():
    host = ["%sent = " + put("@in", "%x[0] [64] [1]", "async"), "%back = " + get("@out", "%x[0] [64] [1]", "async")]
    check_findings(design(["@in", "@out"], host, herd(alloc("%a"), get("@in", "%a"), put("@out", "%a"))))


DRAIN = "%sent = " + copy("%yh[%kh, 0] [1, 64] [64, 1]", "%a", "async")


@pytest.mark.parametrize(
    ("lines", "note"),
    [
        ([times(4, DRAIN), free("")], "this loop drops that token"),
        ([times(4, FILL, DRAIN.replace("async", "async [%got]"))], "no token makes it wait for this"),
    ],
)
def test_a_token_is_carried_through_its_loop(lines, note):
    text = core(*lines)
    finding = dmalens.check(text)[0]
    assert (finding.code, finding.related[-1].message) == ("missing-dependency", note)
    assert f"iter_args(%earlier = %none) -> ({TOKEN})" in fixed(text)
    assert dmalens.check(fixed(text)) == []


def test_a_cycle_of_tokens_is_cut():
    def cycle(tokens):
        host = ["%back = " + get("@out", "%y[0] [64] [1]", "async"), "%sent = " + put("@in", "%x[0] [64] [1]", tokens)]
        return design(["@in", "@out"], host, herd(alloc("%a"), get("@in", "%a"), put("@out", "%a")))

    (finding,) = dmalens.check(cycle("async [%back]"))
    assert finding.message == "this put to `@in` waits for a get from `@out`, which cannot end before the put has"
    check_fix(cycle("async [%back]"), cycle("async"), "unsafe")


def test_cores_may_write_the_same_elements_only_with_the_same_data():
    racing = (
        copy("%yh[%i] [64] [1]", "%a") + ' // => warning: buffer-race "cores (0) and (1) of `@pe` both write element 1"'
    )
    check_findings(design([], [], herd(alloc("%a"), racing, cores=2)))
    check_findings(design([], [], herd(copy("%yh[0] [64] [1]", "%xh[0] [64] [1]"), cores=2)))


def test_a_get_that_is_written_before_its_producer_orders_nothing():
    host = [put("@in", "%x[0] [256] [1]"), get("@out", "%y[0] [256] [1]")]
    loop = times(4, "%got = " + get("@in", "%a", "async"), "%sent = " + put("@out", "%a", "async"))
    text = design(["@in", "@out"], host, herd(alloc("%a"), loop))
    assert [finding.code for finding in dmalens.check(text)] == ["missing-dependency"]
    assert dmalens.check(fixed(text)) == []
