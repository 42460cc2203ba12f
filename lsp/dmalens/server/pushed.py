"""The findings on files that the server does not have open: built IR, and the Python that generates it."""

from pathlib import Path

from lsprotocol import types

from dmalens.server.workspace import Workspace

Placed = tuple[str, types.Diagnostic]  # with the address of its file


class Pushed:
    """A client replaces all that it has of a file, so what several sources say of one is sent together."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._by_source: dict[str, list[Placed]] = {}
        self._shown: dict[str, list[types.Diagnostic]] = {}

    def replace(self, source: str, found: list[Placed]) -> None:
        self._by_source[source] = found
        self.show()

    def show(self) -> None:
        """Publishes what has changed. An open file has the findings of the editor's text instead."""
        client = self._workspace.client
        opened = {Path(file.path).as_uri() for file in self._workspace.files.values() if file.path}
        wanted: dict[str, list[types.Diagnostic]] = {}
        for uri, diagnostic in [one for found in self._by_source.values() for one in found]:
            if uri not in opened:
                wanted.setdefault(uri, []).append(diagnostic)
        for uri in sorted(wanted.keys() | self._shown.keys()):
            if wanted.get(uri) != self._shown.get(uri) and (uri not in opened or client.pulls_diagnostics()):
                client.publish(uri, wanted.get(uri, []))
        self._shown = wanted
