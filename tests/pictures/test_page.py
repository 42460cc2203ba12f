"""The page in a real browser, standing alone and as an editor's panel."""

import json
import random
from pathlib import Path
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect

from dmalens import views
from support.browser import PATIENCE_SECONDS, chromium
from support.pictures import CYCLE, HANG, LATE_OVERRUN, STUCK, TRANSPOSE, copying, line_of, page_of, pattern_of, walking
from support.timed import columns, pipeline

SCRIPTS = Path(views.__file__).parent / "page"

# What VS Code gives a panel. The state outlives a reload.
EDITOR = """
window.posted = [];
window.acquireVsCodeApi = () => ({
  postMessage: (message) => posted.push(message),
  getState: () => JSON.parse(window.name || "null"),
  setState: (state) => (window.name = JSON.stringify(state)),
});
"""
PIXELS = """async (canvas, colour) => {
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((_, at) => at % 4 === 0 && colour.every((value, part) => data[at + part] === value)).length;
}"""
CORE, OVERRUN = [0x1C, 0x82, 0x62], [0xD9, 0x2F, 0x3C]
CRITICAL = [0xE8, 0x59, 0x0C]


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with chromium() as launched:
        yield launched


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of a text. It may log nothing, raise nothing and ask for nothing."""
    context, path = browser.new_context(viewport={"width": 560, "height": 700}), tmp_path / "page.html"
    context.set_default_timeout(PATIENCE_SECONDS * 1000)
    troubles = []

    def opened(text, tab=None, in_editor=False, **options):
        path.write_text(page_of(text, **options), encoding="utf-8")
        page = context.new_page()
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("request", lambda request: request.url == path.as_uri() or troubles.append(request.url))
        if in_editor:
            page.add_init_script(EDITOR)
        page.goto(path.as_uri())
        if tab:
            page.get_by_role("tab", name=tab).click()
        return page

    yield opened
    context.close()
    assert troubles == []


def shown_line(page):
    return page.locator(".source .current span")


def test_a_click_shows_the_source_line(show):
    page = show(HANG)
    page.locator(".chain [data-line]").last.click()
    expect(page.locator(".source .current")).to_contain_text("aiex.dma_start_task(%fill)")
    page.get_by_role("tab", name="Tiles").click()
    page.locator(".tile.mem").click()
    expect(shown_line(page)).to_have_text(str(line_of(HANG, "%mem =")))
    page.keyboard.press("Escape")
    expect(page.locator(".source")).to_be_hidden()


def test_a_span_can_be_pointed_at_clicked_and_zoomed(show):
    page = show(TRANSPOSE)
    canvas, row = page.locator(".rows canvas"), page.locator(".track", has_text="core (0, 2)")
    box = canvas.bounding_box()
    x, y = box["x"] + 10, row.bounding_box()["y"] + 11
    page.mouse.move(x, y)
    expect(page.locator(".tip")).to_contain_text("waits for @columns (0, 2)")
    assert canvas.evaluate(PIXELS, CORE) > 0
    page.keyboard.down("Control")
    for _ in range(8):
        page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    assert canvas.evaluate(PIXELS, CORE) == 0, "the core's work is out of view"
    page.mouse.click(x, y)
    expect(shown_line(page)).to_have_text(str(line_of(TRANSPOSE, "acquire @columns")))
    page.keyboard.press("0")
    assert canvas.evaluate(PIXELS, CORE) > 0


def test_the_page_names_the_bottleneck_and_marks_the_critical_path(show):
    page = show("// dmalens: kernel-cycles[2000]\n" + pipeline(20, "[1 : i32, 1 : i32]"))
    expect(page.locator(".timing")).to_contain_text("The bottleneck is the core on (0, 2), busy for 40,020 cycles.")
    expect(page.locator(".track.critical", has_text="core (0, 2)")).to_be_visible()
    assert page.locator(".rows canvas").evaluate(PIXELS, CRITICAL) > 200
    page.get_by_text("Critical path, what would gain most").click()
    page.get_by_role("list", name="Critical path").get_by_text("the core on (0, 2)").click()
    expect(page.locator(".source .current")).to_contain_text("aie.core")
    title = page.locator(".track button", has_text="@in (0, 2)").last.get_attribute("title")
    assert "One more object would gain " in title and "and cost 1,024 bytes" in title


def test_the_keyboard_reaches_spans_tabs_and_tiles(show):
    page = show(HANG)
    page.locator(".rows canvas").focus()
    for key in ("ArrowDown", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".tip")).to_contain_text("the await on %drain waits for a token")
    expect(shown_line(page)).to_have_text(str(line_of(HANG, "await_task")))
    page.get_by_role("tab", name="Timeline").press("ArrowRight")
    page.locator(".diagram").focus()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(shown_line(page)).to_have_text(str(line_of(HANG, "%shim =")))


def test_a_long_run_owns_up_to_what_it_skips_and_can_be_filtered(show):
    page = show(copying(1_000_000))
    expect(page.locator("footer")).to_contain_text("cycles of steady state were skipped")
    page.get_by_role("searchbox").fill("core")
    expect(page.locator(".track > button:first-child")).to_have_text(["core (0, 2)"])


def test_pointing_at_a_fifo_lights_up_its_link(show):
    page = show(TRANSPOSE, "Tiles")
    page.locator(".index").get_by_text("@rows").hover()
    expect(page.locator(".tip")).to_contain_text("linked with @columns")
    expect(page.locator(".wire.lit text")).to_have_text(["@rows", "@columns"])


def test_a_node_of_a_circuit_leads_to_its_op(show):
    page = show(STUCK)
    expect(page.locator(".wire.bad")).to_have_count(4)
    width = page.locator("svg").bounding_box()["width"]
    page.get_by_role("button", name="Zoom in").click()
    assert page.locator("svg").bounding_box()["width"] > width
    page.locator(".node", has_text="addi").click()
    expect(shown_line(page)).to_have_text(str(line_of(STUCK, "arith.addi")))


@pytest.mark.parametrize("side", [16, 1_000_000])
def test_only_an_overrun_is_red_however_large_the_buffer(show, side):
    for first_row, overruns in ((side // 2, False), (side * 3 // 4, True)):
        page = show(walking(f"{side}x{side}", [side // 2, side // 2], [side, 1], first_row * side), "Pattern")
        assert (page.locator(".raster canvas").evaluate(PIXELS, OVERRUN) > 0) == overruns


def test_the_panel_talks_to_its_editor_and_survives_a_reload(show):
    page = show(HANG, in_editor=True)
    page.locator(".chain [data-line]").first.click()
    reveal = {"type": "reveal", "line": line_of(HANG, "await_task"), "column": 7}
    assert page.evaluate("posted") == [{"type": "ready"}, reveal]
    page.get_by_role("button", name="Zoom in").click()
    page.get_by_role("tab", name="Pattern").click()
    page.evaluate("pattern => postMessage({ type: 'pattern', pattern }, '*')", pattern_of(TRANSPOSE, "@columns(%mem"))
    expect(page.locator(".facts")).to_contain_text("strides [1, 4]")
    page.reload()
    expect(page.get_by_role("tab", selected=True)).to_have_text("Pattern")
    page.get_by_role("tab", name="Timeline").click()
    assert page.locator(".thumb").evaluate("thumb => thumb.style.width") == "62.5%"


def test_the_panel_keeps_a_chosen_run_until_the_editor_asks_for_another(show):
    text = "// -----\n".join([TRANSPOSE, HANG, TRANSPOSE.replace("@run", "@third")])
    page = show(text, in_editor=True)
    menu, path = page.get_by_label("Entry point"), Path(urlparse(page.url).path)
    menu.select_option(index=0)
    path.write_text(page_of(f"// an edit\n{text}"), encoding="utf-8")
    page.reload()
    expect(menu).to_have_value("@run (1): completed")
    path.write_text(page_of(text, cursor="@third"), encoding="utf-8")
    page.reload()
    expect(menu).to_have_value("@third: completed")


def test_the_theme_follows_the_system_unless_the_editor_has_one(show):
    page = show(HANG)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(24, 27, 33)")
    page.evaluate("document.body.className = 'vscode-light'")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


@pytest.mark.parametrize("width", [280, 1500])
def test_no_tab_is_wider_than_the_window(show, width):
    page = show(HANG)
    page.set_viewport_size({"width": width, "height": 600})
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert page.locator("main").evaluate("main => main.scrollWidth") <= width


def test_markup_in_a_name_stays_text(show):
    markup = "</script><!--<i id=markup>$script</i>"
    page = show(HANG.replace("@out", f'@"{markup}"').replace("@run", f'@"run{markup}"'), name=f"{markup}.mlir")
    page.locator(".chain [data-line]").first.click()
    assert markup in page.title()
    for tab in page.get_by_role("tab").all():
        tab.click()
        expect(page.locator("main")).to_contain_text(markup)
        assert page.locator("#markup").count() == 0


def run_module(page, name, function, argument):
    """For a module that imports nothing."""
    source = (SCRIPTS / name).read_text(encoding="utf-8").replace("export ", "")
    return page.evaluate(f"() => {{ {source}; return ({function})({json.dumps(argument)}); }}")


def test_a_walk_finds_the_steps_that_a_list_of_them_would(show):
    chance = random.Random(0)
    walks, expected = [], []
    for _ in range(200):
        dimensions = [
            {"size": chance.randint(2, 4), "stride": chance.choice([-7, -1, 1, 2, 3, 8, 20])}
            for _ in range(chance.randint(1, 4))
        ]
        elements = [100]
        for dimension in dimensions:
            elements = [at + index * dimension["stride"] for at in elements for index in range(dimension["size"])]
        walks.append(
            {
                "offset": 100,
                "dimensions": dimensions,
                "steps": len(elements),
                "at": chance.choice(elements) + chance.randint(0, 1),
            }
        )
        expected.append([elements, [step for step, at in enumerate(elements) if at == walks[-1]["at"]]])
    check = """(walks) => walks.map((one) => {
      const walk = new Walk(one);
      return [Array.from({ length: one.steps }, (_, step) => walk.elementAt(step)), walk.stepsAt(one.at, one.at, 256)];
    })"""
    assert run_module(show(""), "walk.js", check, walks) == expected


def test_no_wire_crosses_a_tile_or_shares_a_lane(show):
    chance = random.Random(0)
    tiles = [{"cell": [column, row]} for column in range(4) for row in range(4)]
    connections = [
        {"source": chance.randrange(16), "targets": chance.sample(range(16), 3), "legs": []} for _ in range(30)
    ]
    layout = run_module(
        show(""), "grid_layout.js", "(both) => ({ ...layOut(...both), size: TILE })", [tiles, connections]
    )
    lanes = []
    for number, route in enumerate(layout["routes"]):
        for line in route["lines"]:
            for index in range(len(line) - 1):
                (left, right), (top, bottom) = (
                    sorted(point[axis] for point in line[index : index + 2]) for axis in (0, 1)
                )
                for x, y in layout["corners"]:
                    assert (
                        right <= x
                        or left >= x + layout["size"]["width"]
                        or bottom <= y
                        or top >= y + layout["size"]["height"]
                    )
                lanes += [(number, left, right, top, bottom)] * (0 < index < len(line) - 2)
    for one in lanes:
        for other in [other for other in lanes if other[0] != one[0]]:
            assert not (one[1] == one[2] == other[1] == other[2] and one[3] < other[4] and other[3] < one[4])
            assert not (one[3] == one[4] == other[3] == other[4] and one[1] < other[2] and other[1] < one[2])


def test_a_page_with_a_finding_is_not_green_and_opens_where_it_shows(show):
    page = show(LATE_OVERRUN)
    expect(page.get_by_role("tab", selected=True)).to_have_text("Pattern")
    assert page.locator(".raster canvas").first.evaluate(PIXELS, OVERRUN) > 0
    page = show(copying(2).replace("2 : i32", "[2, 200]", 1))
    expect(page.locator("header .badge")).to_have_text(["completed", "3 errors"])
    expect(page.locator(".badge.completed")).to_have_count(0)
    expect(page.get_by_role("list", name="Findings")).to_contain_text("error[memory-exhausted]")
    expect(page.get_by_role("tab", selected=True)).to_have_text("Tiles")


def test_an_overrun_of_one_element_is_red(show):
    page = show(walking("1000001", [1000, 1000], [1000, 1], 2), "Pattern")
    assert page.locator(".raster canvas").evaluate(PIXELS, OVERRUN) > 0


def test_a_cycle_is_closed(show):
    expect(show(CYCLE).locator(".closing")).to_have_text("↩ and that waits for 1, in a cycle")


def test_a_double_click_zooms_to_its_span_however_the_source_opens(show):
    page = show(TRANSPOSE)
    page.set_viewport_size({"width": 1400, "height": 700})
    box, row = page.locator(".rows canvas").bounding_box(), page.locator(".track", has_text="sequence").bounding_box()
    x, y = box["x"] + box["width"] / 20, row["y"] + 11
    page.mouse.move(x, y)
    span = page.locator(".tip").inner_text()
    page.mouse.dblclick(x, y, delay=50)
    expect(page.locator(".source")).to_be_visible()
    box = page.locator(".rows canvas").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.25, y)
    expect(page.locator(".tip")).to_have_text(span, use_inner_text=True)


def test_a_click_pins_a_fifo_until_another_on_the_ground(show):
    page = show(HANG, "Tiles")
    page.locator(".index button", has_text="@in").click()
    expect(page.locator(".source")).to_be_visible()
    page.mouse.move(1, 1)
    expect(page.locator(".wire.lit")).to_have_count(2)
    page.locator(".diagram").click(position={"x": 3, "y": 3})
    expect(page.locator(".wire.lit")).to_have_count(0)


def test_rows_are_sorted_pinned_and_found_by_the_names_of_the_source(show):
    page = show(copying(8))
    rows = page.locator(".track:not(.under) > button:first-child")
    page.get_by_label("Order of the rows").select_option("Busiest first")
    shares = page.locator(".track:not(.under):has-text('(0, 0)') small").all_inner_texts()
    assert len(set(shares)) == 2 and shares == sorted(shares, key=lambda share: -int(share[:-1]))
    page.get_by_label("Pin @out (0, 2) to the top").last.click()
    page.get_by_label("Filter tracks").fill("%fill")
    expect(rows).to_have_text(["@out (0, 2)", "@in (0, 0)"])
    page.get_by_label("Filter tracks").fill("%shim")
    expect(rows).to_have_count(3)


def test_the_overview_takes_a_click(show):
    page = show(copying(8))
    for _ in range(4):
        page.get_by_label("Zoom in").click()
    overview = page.locator(".overview")
    overview.click(position={"x": 2, "y": 4})
    expect(page.locator(".thumb")).to_have_css("left", "0px")


def test_among_many_tracks_the_bottleneck_comes_first(show):
    page = show("// dmalens: kernel-cycles[2000]\n" + columns(8, 20))
    expect(page.locator(".group").first).to_contain_text("Critical path")
    expect(page.locator(".track.critical", has_text="core (7, 2)")).to_be_in_viewport()
