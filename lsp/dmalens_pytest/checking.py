"""The part of the plugin that runs only with `--dmalens`."""

from collections.abc import Generator

import pytest

from dmalens import SettingsError, iron
from dmalens_sim.model.hazards import counted

_COUNT = "dmalens designs"


class DesignWarning(UserWarning):
    """Findings that do not stop a design. pytest lists them with the test that made it."""


class Checking:
    def __init__(self, config: pytest.Config) -> None:
        option = config.option
        try:
            self._installed = iron.install(
                dry=option.dmalens_dry, device=option.dmalens_device, strict=option.dmalens_strict
            )
        except SettingsError as error:
            raise pytest.UsageError(str(error)) from None
        self._installed.tell = self._warn
        self._installed.on_skip = lambda: pytest.skip(
            "its design passed; the rest needs a compiler or a device", allow_module_level=True
        )
        self._reported = self._total = 0
        config.add_cleanup(self._installed.uninstall)

    def _warn(self, text: str) -> None:
        import warnings

        warnings.warn(DesignWarning(f"\n{text}"), stacklevel=1)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """The count travels on the report, so that it also arrives from the workers of pytest-xdist."""
        report = yield
        vars(report)[_COUNT] = self._installed.designs - self._reported
        self._reported = self._installed.designs
        if report.failed and call.excinfo is not None and isinstance(call.excinfo.value, iron.DesignError):
            report.longrepr = str(
                call.excinfo.value
            ).rstrip()  # The findings show the line, and the hooks' frames do not.
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._total += vars(report).get(_COUNT, 0)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        total = self._total + self._installed.designs - self._reported
        terminalreporter.write_line(f"dmalens checked {counted(total, 'design')}.", yellow=not total)
