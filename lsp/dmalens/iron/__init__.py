"""Checks the designs that IRON makes in this process, before they reach the compiler."""

import os
import sys
from collections.abc import Callable

from dmalens.iron.capture import Capture, Message
from dmalens.model import Finding, fails
from dmalens.settings import SettingsFinder

__all__ = ["DesignError", "Installation", "install"]


class DesignError(Exception):
    """A design was kept from the compiler, or could not be checked. It prints as its `findings` do."""

    def __init__(self, message: str, findings: list[Finding] | None = None) -> None:
        super().__init__(message)
        self.findings = findings or []


class Installation:
    """What `install` has seen so far. As a context manager, it uninstalls at its end."""

    def __init__(self, dry: bool, device: str | None, strict: bool, settings: dict[str, object]) -> None:
        self.designs = 0
        self.findings: list[Finding] = []
        self.tell: Callable[[str], None] = lambda text: print(text, file=sys.stderr)
        self.on_skip: Callable[[], None] = lambda: None
        self._dry, self._strict, self._remarks = dry, strict, set[str]()
        given = {name.replace("_", "-"): value for name, value in settings.items()} | {"device": device}
        self._settings = SettingsFinder(None).for_folder(os.curdir).updated(given, "dmalens.iron.install")

    def uninstall(self) -> None:
        if self in _installed:
            _captures[0].report_absent()
            _installed.remove(self)
            _hook()

    def __enter__(self) -> "Installation":
        return self

    def __exit__(self, *_: object) -> None:
        self.uninstall()

    def _take(self, message: Message) -> None:
        from dmalens.iron.designs import Designs
        from dmalens.iron.scripts import remark_on
        from dmalens.reports.terminal import full

        if "design" in message:
            found = Designs("", self._settings).check(message)
            for one in _installed:
                one.designs += 1
                one.findings += found
            if fails(found, self._strict):
                raise DesignError(f"dmalens stopped this design before the compiler\n\n{full(found, False)}", found)
            if found:
                self.tell(full(found, False).rstrip())
            return
        if "missing" in message:
            raise DesignError(remark_on(message))
        if "skipped" in message or "ended" in message:
            for one in _installed:
                one.on_skip()
        if (remark := remark_on(message)) not in self._remarks:
            self._remarks.add(remark)
            self.tell(f"dmalens: {remark}")


_installed: list[Installation] = []
_captures: list[Capture] = []  # at most one


def _hook() -> None:
    """The latest installation judges, but a run stays dry for as long as any wants that."""
    for capture in _captures:
        capture.uninstall()
    _captures.clear()
    if _installed:
        devices = [one._settings.device for one in _installed if one._settings.device]
        _captures.append(
            Capture(_installed[-1]._take, any(one._dry for one in _installed), devices[-1] if devices else None)
        )
        _captures[0].install()


def install(*, dry: bool = False, device: str | None = None, strict: bool = False, **settings: object) -> Installation:
    """From now on, a design with an error raises DesignError, and other findings go to standard error.

    The options are those of `dmalens run`, and any setting, over those of the current folder's settings file. A second
    call holds until it is undone. Raises SettingsError for a bad option.
    """
    import atexit

    made = Installation(dry, device, strict, settings)
    _installed.append(made)
    _hook()
    atexit.register(made.uninstall)
    return made
