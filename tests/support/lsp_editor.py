"""A small editor around pytest-lsp's client and a real server process. It works out columns by itself."""

import asyncio
import itertools
import time

from lsprotocol import types
from pygls.protocol import default_converter
from pytest_lsp import LanguageClient

from support import COMMAND

CURSOR = "‸"
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}
PUBLISH = types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS
LITERALS = {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "refactor", "source"]}}}
EVERY_KIND = {"valueSet": list(range(1, 26))}
MODERN = {
    "textDocument": {
        "completion": {"completionItem": {"snippetSupport": True}, "completionItemKind": EVERY_KIND},
        "codeAction": {"resolveSupport": {"properties": ["edit"]}} | LITERALS,
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "signatureHelp": {"signatureInformation": {"parameterInformation": {"labelOffsetSupport": True}}},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True, "symbolKind": EVERY_KIND},
        "rename": {"prepareSupport": True},
    },
    "window": {"workDoneProgress": True},
}

_PATIENCE_SECONDS = 90
_HEARD = (
    *(PUBLISH, "dmalens/status", types.WINDOW_SHOW_MESSAGE, types.PROGRESS, types.WINDOW_WORK_DONE_PROGRESS_CREATE),
    *(types.WORKSPACE_DIAGNOSTIC_REFRESH, types.WORKSPACE_INLAY_HINT_REFRESH, types.WORKSPACE_CODE_LENS_REFRESH),
    *(types.WORKSPACE_CONFIGURATION, types.WORKSPACE_APPLY_EDIT),
)
_CONVERTER = default_converter()


class Editor:
    """One file is current. `heard` has, by method, what the server has sent and no test has taken yet."""

    def __init__(self, folder, capabilities=MODERN, encoding="utf-16", options=None, configuration=None):
        self.folder, self.encoding, self.configuration = folder, encoding, configuration
        self.heard = {method: [] for method in _HEARD}
        self.uri = None
        self._names = (f"file{number}.mlir" for number in itertools.count())
        self._loop = asyncio.new_event_loop()
        self.client = LanguageClient(converter_factory=default_converter)
        for method in _HEARD:
            self.client.feature(method)(self._listener(method))
        self.wait(self.client.start_io(*COMMAND, "server", cwd=folder))
        abilities = {**capabilities, "general": {"positionEncodings": [encoding]}}
        params = {"capabilities": abilities, "rootUri": folder.as_uri(), "initializationOptions": options}
        params = _CONVERTER.structure({"processId": None, **params}, types.InitializeParams)
        self.capabilities = self.wait(self.client.initialize_session(params)).capabilities
        assert self.capabilities.position_encoding == encoding

    def _listener(self, method):
        def listen(params):
            self.heard[method].append(params)
            if method == types.WORKSPACE_APPLY_EDIT:
                return types.ApplyWorkspaceEditResult(True)
            return [self.configuration] if method == types.WORKSPACE_CONFIGURATION else None

        return listen

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wait(self.client.shutdown_session())
        self.wait(self.client.stop())
        self._loop.close()

    def wait(self, work):
        return self._loop.run_until_complete(asyncio.wait_for(work, _PATIENCE_SECONDS))

    def take(self, method, wanted=lambda params: True):
        """The first such message, waiting for it if need be."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            for index, params in enumerate(self.heard[method]):
                if wanted(params):
                    return self.heard[method].pop(index)
            assert time.monotonic() < deadline, f"no {method} came"
            self.wait(asyncio.sleep(0.002))

    def _typed(self, method, params):
        params = {"textDocument": {"uri": self.uri}, **_CONVERTER.unstructure(params)}
        return _CONVERTER.structure(params, types.METHOD_TO_TYPES[method][2])

    def tell(self, method, **params):
        self.client.protocol.notify(method, self._typed(method, params))

    def begin(self, method, id=None, **params):
        """The answer, as something to `wait` for."""
        return self._loop.create_task(self.client.protocol.send_request_async(method, self._typed(method, params), id))

    def ask(self, method, **params):
        return self.wait(self.begin(method, **params))

    def at_cursor(self, request, **params):
        return self.ask(f"textDocument/{request}", position=self.cursor, **params)

    def command(self, name, **argument):
        return self.ask(types.WORKSPACE_EXECUTE_COMMAND, command=name, arguments=[{"uri": self.uri, **argument}])

    def open(self, text, name=None):
        """In place of the current file. The text may mark the cursor."""
        if self.uri is not None:
            self.close()
        self.uri, self.version = (self.folder / (name or next(self._names))).as_uri(), 1
        self.text = text.replace(CURSOR, "")
        self.cursor = self.position(max(text.find(CURSOR), 0))
        item = {"uri": self.uri, "languageId": "mlir", "version": 1, "text": self.text}
        self.tell(types.TEXT_DOCUMENT_DID_OPEN, textDocument=item)
        return self

    def close(self):
        self.tell(types.TEXT_DOCUMENT_DID_CLOSE)
        self.uri = None

    def diagnostics(self, uri=None):
        """The next that are pushed. They must be of the text as it is."""
        published = self.take(PUBLISH, lambda params: params.uri == (uri or self.uri))
        assert published.version in (self.version, None) if uri is None else True
        return list(published.diagnostics)

    def verdict(self):
        """Once the server has nothing left to do for the file."""
        return self.take("dmalens/status", lambda status: (status.uri, status.state) == (self.uri, "idle")).verdict

    def position(self, index):
        codec, size = CODECS[self.encoding]
        before = self.text[self.text.rfind("\n", 0, index) + 1 : index]
        return types.Position(self.text.count("\n", 0, index), len(before.encode(codec)) // size)

    def index(self, position):
        codec, size = CODECS[self.encoding]
        lines = self.text.split("\n")
        start = sum(len(line) + 1 for line in lines[: position.line])
        return start + len(lines[position.line].encode(codec)[: size * position.character].decode(codec))

    def range_of(self, text, after=""):
        start = self.text.index(text, self.text.index(after))
        return types.Range(self.position(start), self.position(start + len(text)))

    def everything(self):
        return types.Range(self.position(0), self.position(len(self.text)))

    def text_at(self, at):
        return self.text[self.index(at.start) : self.index(at.end)]

    def line(self, number):
        return self.text.split("\n")[number].strip()

    def move_to(self, text, after=""):
        self.cursor = self.range_of(text, after).start
        return self

    def send(self, *changes):
        self.version += 1
        identifier = {"uri": self.uri, "version": self.version}
        self.tell(types.TEXT_DOCUMENT_DID_CHANGE, textDocument=identifier, contentChanges=list(changes))
        return self

    def replace(self, text):
        self.text = text
        return self.send({"text": text})

    def edit(self, at, new):
        return self.apply([types.TextEdit(at, new)])

    def apply(self, edits):
        edits = edits.changes[self.uri] if isinstance(edits, types.WorkspaceEdit) else edits
        edits = sorted(edits, key=lambda edit: edit.range.start)[::-1]
        for edit in edits:
            start, end = self.index(edit.range.start), self.index(edit.range.end)
            self.text = self.text[:start] + edit.new_text + self.text[end:]
        return self.send(*[{"range": edit.range, "text": edit.new_text} for edit in edits])

    def actions(self, at=None, only=None):
        at, context = at or types.Range(self.cursor, self.cursor), {"diagnostics": [], "only": only}
        return list(self.ask(types.TEXT_DOCUMENT_CODE_ACTION, range=at, context=context))

    def resolve(self, action):
        return self.wait(self.client.code_action_resolve_async(action))

    def hover(self, text, after=""):
        found = self.move_to(text, after).at_cursor("hover")
        return found and found.contents.value

    def hints(self):
        """By the text of their line."""
        found = {}
        for hint in self.ask(types.TEXT_DOCUMENT_INLAY_HINT, range=self.everything()):
            label = "".join(part.value for part in hint.label)
            found[self.line(hint.position.line)] = label.split(" · ")
        return found
