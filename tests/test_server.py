"""The language server, end to end."""

import asyncio

import pytest
import pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient

import dmalens
from support import COMMAND, ROOT, memcpy, sequence, task

START = "aiex.dma_start_task(%t)"
AWAIT = '"vector.😀"() : () -> () aiex.dma_await_task(%t)'
BAD = sequence(task("%t"), START, AWAIT)
GOOD = sequence(task("%t", "{issue_token = true}"), START, AWAIT)
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}


@pytest_lsp.fixture(config=ClientServerConfig(server_command=[*COMMAND, "server"]))
async def client(lsp_client: LanguageClient):
    yield
    await lsp_client.shutdown_session()


class Editor:
    """One open file. It works out columns by itself, in the encoding that was agreed."""

    def __init__(self, client, folder, encoding="utf-16"):
        self.client, self.folder, self.encoding = client, folder, encoding
        self.uri = (folder / "a.mlir").as_uri()
        self.id = types.TextDocumentIdentifier(self.uri)
        self.version = 1

    async def open(self, text):
        capabilities = types.ClientCapabilities(
            general=types.GeneralClientCapabilities(position_encodings=[self.encoding])
        )
        result = await self.client.initialize_session(
            types.InitializeParams(capabilities, root_uri=self.folder.as_uri())
        )
        assert result.capabilities.position_encoding == self.encoding
        assert result.capabilities.text_document_sync.change == types.TextDocumentSyncKind.Incremental
        self.text = text
        self.client.text_document_did_open(
            types.DidOpenTextDocumentParams(types.TextDocumentItem(self.uri, "mlir", 1, text))
        )
        return await self.diagnostics()

    async def diagnostics(self):
        published = await asyncio.wait_for(
            self.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS), 60
        )
        assert published.version in (self.version, None)
        return list(published.diagnostics)

    def position(self, index):
        codec, size = CODECS[self.encoding]
        return types.Position(
            self.text.count("\n", 0, index),
            len(self.text[self.text.rfind("\n", 0, index) + 1 : index].encode(codec)) // size,
        )

    def index(self, position):
        return next(index for index in range(len(self.text) + 1) if self.position(index) == position)

    def range_of(self, text, after=""):
        start = self.text.index(text, self.text.index(after))
        return types.Range(self.position(start), self.position(start + len(text)))

    async def send(self, *changes):
        self.version += 1
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(types.VersionedTextDocumentIdentifier(self.version, self.uri), changes)
        )
        return await self.diagnostics()

    async def edit(self, at, new):
        self.text = self.text[: self.index(at.start)] + new + self.text[self.index(at.end) :]
        return await self.send(types.TextDocumentContentChangePartial(at, new))

    async def hover(self, text, after=""):
        found = await self.client.text_document_hover_async(
            types.HoverParams(self.id, self.range_of(text, after).start)
        )
        return found and found.contents.value

    async def definition(self, text, after=""):
        found = await self.client.text_document_definition_async(
            types.DefinitionParams(self.id, self.range_of(text, after).start)
        )
        return found and found.range


@pytest.mark.parametrize("encoding", CODECS)
async def test_see_a_fault_apply_its_fix_and_edit_on(client, tmp_path, encoding):
    editor = Editor(client, tmp_path, encoding)
    (found,) = await editor.open(BAD)
    assert (found.code, found.severity, found.source) == (
        "await-without-token",
        types.DiagnosticSeverity.Error,
        "dmalens",
    )
    assert found.range == editor.range_of("aiex.dma_await_task(%t)")
    assert found.related_information[0].location.range == editor.range_of("aiex.dma_configure_task(%shim, MM2S, 0)")

    (action,) = await client.text_document_code_action_async(
        types.CodeActionParams(editor.id, found.range, types.CodeActionContext([found]))
    )
    assert (action.kind, action.is_preferred) == (types.CodeActionKind.QuickFix, True)
    (edit,) = action.edit.changes[editor.uri]
    assert await editor.edit(edit.range, edit.new_text) == []
    assert editor.text == GOOD

    (found,) = await editor.edit(editor.range_of("%t", after="😀"), "%typo")
    assert (found.code, found.range) == ("undefined-value", editor.range_of("%typo"))
    assert await editor.send(types.TextDocumentContentChangeWholeDocument(GOOD)) == []


async def test_only_real_line_breaks_count(client, tmp_path):
    editor = Editor(client, tmp_path)
    await editor.open(f"// a\fb\u2028c\n{GOOD}")
    (found,) = await editor.edit(editor.range_of("issue_token = true"), "")
    assert found.range == editor.range_of("aiex.dma_await_task(%t)")


async def test_hover_and_definition_work_in_a_broken_file(client, tmp_path):
    text = sequence("scf.if %flag {", task("%t", "{repeat_count = 600 : i32}", "@in"), START, 'test.op "open')
    editor = Editor(client, tmp_path)
    assert [found.code for found in await editor.open(text)] == ["syntax-error", "long-repeat", "syntax-error"]

    start = await editor.hover("aiex.dma_start_task")
    assert "Push a task onto its channel's queue" in start
    assert "Runs 601 times, in 3 pushes" in start
    assert "`@in` (MM2S channel 0 of tile (0, 0))" in start
    assert "%data : memref<64xi32>" in await editor.hover("%data", after="aie.dma_bd")
    assert "A core tile of `npu2`" in await editor.hover("%core", after="@feed")
    assert await editor.hover("test.op") is None

    assert await editor.definition("%t", after=START) == editor.range_of("%t")
    assert await editor.definition("%data", after="aie.dma_bd") == editor.range_of("%data")
    assert await editor.definition("@in", after="configure_task_for") == editor.range_of("@in")


async def test_definition_of_blocks_and_aliases(client, tmp_path):
    editor = Editor(client, tmp_path)
    await editor.open(
        '!t = i32\nfunc.func @f(%x: !t) {\n  cf.br ^next loc(#here)\n^next:\n  return\n}\n#here = loc("a.py":1:1)'
    )
    assert await editor.definition("^next") == editor.range_of("^next", after="^next:")
    assert await editor.definition("!t", after="%x") == editor.range_of("!t")
    assert await editor.definition("#here") == editor.range_of("#here", after="#here =")


async def test_the_settings_file_is_shared_with_the_command(client, tmp_path):
    (tmp_path / "dmalens.toml").write_text('ignore = ["await-without-token"]')
    editor = Editor(client, tmp_path)
    assert await editor.open(BAD) == []
    (tmp_path / "dmalens.toml").write_text("toolchain = 3")
    client.text_document_did_save(types.DidSaveTextDocumentParams(editor.id))
    assert len(await editor.diagnostics()) == 1
    assert "`toolchain` must be a string" in client.messages[0].message


async def test_closing_clears_the_findings(client, tmp_path):
    editor = Editor(client, tmp_path)
    assert len(await editor.open(BAD)) == 1
    client.text_document_did_close(types.DidCloseTextDocumentParams(editor.id))
    assert await editor.diagnostics() == []
    assert await editor.hover("%t") is None


async def test_the_simulator_follows_the_quick_findings_and_its_fix_applies(client, tmp_path):
    editor = Editor(client, tmp_path)
    assert await editor.open((ROOT / "examples/wait_before_fill.mlir").read_text()) == []
    (found,) = await editor.diagnostics()
    assert (found.code, found.range) == ("deadlock", editor.range_of("aiex.dma_await_task(%drain)"))
    assert found.related_information[-1].location.range == editor.range_of("aiex.dma_start_task(%fill)")

    (action,) = await client.text_document_code_action_async(
        types.CodeActionParams(editor.id, found.range, types.CodeActionContext([found]))
    )
    for edit in sorted(action.edit.changes[editor.uri], key=lambda edit: edit.range.start, reverse=True):
        editor.text = (
            editor.text[: editor.index(edit.range.start)] + edit.new_text + editor.text[editor.index(edit.range.end) :]
        )
    assert dmalens.check(editor.text) == []


async def test_an_endless_simulation_holds_up_nothing_and_the_next_edit_cancels_it(client, tmp_path):
    (tmp_path / "dmalens.toml").write_text("max-steps = 1_000_000_000_000")
    piling_tokens = ["scf.for %i = %c0 to %huge step %c1 {", memcpy("@in", "issue_token = true, "), "}"]
    editor = Editor(client, tmp_path)
    await editor.open(sequence(*piling_tokens))
    await asyncio.sleep(1.5)
    assert "A core tile" in await editor.hover("%core", after="@feed")

    hanging = (ROOT / "examples/wait_before_fill.mlir").read_text()
    assert await editor.send(types.TextDocumentContentChangeWholeDocument(hanging)) == []
    assert [found.code for found in await editor.diagnostics()] == ["deadlock"]
