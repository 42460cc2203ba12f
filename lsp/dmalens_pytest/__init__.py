"""`pytest --dmalens`. pytest imports this for every run, so it imports dmalens only once it is switched on."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("dmalens")
    group.addoption("--dmalens", action="store_true", help="fail a test whose IRON design has an error")
    about = "the same with no compiler and no device: a test is skipped where it would need one"
    group.addoption("--dmalens-dry", action="store_true", help=about)
    group.addoption("--dmalens-device", metavar="NAME", help="the device that --dmalens-dry assumes")
    group.addoption("--dmalens-strict", action="store_true", help="fail on warnings too")


def pytest_configure(config: pytest.Config) -> None:
    if config.option.dmalens or config.option.dmalens_dry:
        from dmalens_pytest.checking import Checking

        config.pluginmanager.register(Checking(config), "dmalens-checking")
