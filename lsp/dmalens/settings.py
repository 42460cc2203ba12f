"""Settings: their checks, and the file that holds them."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from dmalens_analysis.config import AUTO, DEFAULT_MAX_PUSHES, TOOLCHAINS, Config, KernelTrace, compilers_named
from dmalens_analysis.families import all_families
from dmalens_analysis.findings import SEVERITIES
from dmalens_analysis.rules.registry import all_rules
from dmalens_sim.model.assumptions import DEFAULTS, Model
from dmalens_sim.model.kernels import EFFECTS

COMMAND_LINE = "command line"
FILE_NAMES = ("dmalens.toml", "pyproject.toml")
KEYS = (
    "toolchain",
    "device",
    "max-pushes",
    "select",
    "ignore",
    "per-file-ignores",
    "extend-per-file-ignores",
    "severity",
    "exclude",
    "simulate",
    "args",
    "watch",
    "kernels",
    "kernel-traces",
    "python",
    "script-args",
    *DEFAULTS,
)

_OF_CODES = ("select", "ignore", "per-file-ignores", "extend-per-file-ignores", "severity")
# A split writes one op for each push.
_MOST_PUSHES = 1_000_000

Complain = Callable[[str], None]


class SettingsError(ValueError):
    """A setting, or the file that holds it, is wrong. The message names both."""


class ForFiles(NamedTuple):
    """Words that apply to the files that match a pattern, or with a leading `!` to all others."""

    pattern: str
    folder: str
    words: tuple[str, ...]

    def applies_to(self, path: str) -> bool:
        return _matches(path, self.pattern.removeprefix("!"), self.folder) != self.pattern.startswith("!")


def _matches(path: str, pattern: str, folder: str) -> bool:
    """Returns whether the pattern matches the path below the folder, or any file or folder name in it."""
    from fnmatch import fnmatch

    parts = os.path.relpath(path, folder or os.curdir).split(os.sep)
    names = [*parts, *("/".join(parts[: end + 1]) for end in range(1, len(parts)))]
    pattern = pattern.removeprefix("./").rstrip("/")
    # A `**/` may stand for no folder at all.
    return any(fnmatch(name, pattern) or fnmatch(name, pattern.replace("**/", "")) for name in names)


class Settings(NamedTuple):
    toolchain: str = AUTO
    device: str | None = None
    max_pushes: int = DEFAULT_MAX_PUSHES
    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    simulate: bool = True
    args: tuple[tuple[str, str], ...] = ()
    watch: tuple[str, ...] = ()
    model: tuple[tuple[str, int], ...] = ()
    folder: str = ""  # of the settings file, which `exclude` and `watch` are relative to
    kernels: tuple[tuple[str, tuple[str, ...]], ...] = ()
    kernel_costs: tuple[tuple[str, int], ...] = ()
    kernel_traces: tuple[KernelTrace, ...] = ()
    per_file_ignores: tuple[ForFiles, ...] = ()
    severity: tuple[tuple[str, str], ...] = ()
    python: str | None = None
    script_args: tuple[ForFiles, ...] = ()

    def updated(self, values: Mapping[str, object], source: str, is_file: bool = False) -> "Settings":
        """Returns these settings with the values that are not None. `ignore` and `args` add to what is there."""
        changes: dict[str, Any] = {}
        for key, value in values.items():
            if value is not None:
                try:
                    changes[key.replace("-", "_")] = _checked(key, value)
                except SettingsError as error:
                    raise SettingsError(f"{source}: {error}") from None
        kept = [code for code in self.ignore if code not in changes.get("select", ())]
        changes["ignore"] = (*kept, *changes.get("ignore", ()))
        changes["args"] = (*self.args, *changes.get("args", ()))
        costs = changes.pop("kernel_cycles", {})
        figures = [(key, changes.pop(name)) for key in DEFAULTS if (name := key.replace("-", "_")) in changes]
        figures += [("kernel-cycles", costs.pop(""))] if "" in costs else []
        changes["kernel_costs"] = (*self.kernel_costs, *costs.items())
        traces = [_trace(one, self.folder if is_file else "", source) for one in changes.get("kernel_traces", ())]
        changes["kernel_traces"] = (*traces, *self.kernel_traces)
        changes["severity"] = (*self.severity, *changes.get("severity", ()))
        folder = os.getcwd() if source == COMMAND_LINE else self.folder
        for name in [
            name for name in ("per_file_ignores", "extend_per_file_ignores", "script_args") if name in changes
        ]:
            changes[name] = tuple(ForFiles(pattern, folder, words) for pattern, words in changes[name])
        more = changes.pop("extend_per_file_ignores", ())
        changes["per_file_ignores"] = (*changes.get("per_file_ignores", self.per_file_ignores), *more)
        if os.path.dirname(changes.get("python", "")):
            changes["python"] = os.path.join(folder, os.path.expanduser(changes["python"]))
        return self._replace(model=(*self.model, *figures), **changes)

    def config(self) -> Config:
        select = None if self.select is None else list(self.select)
        device, model = self.device, Model(dict(self.model), dict(self.kernel_costs))
        ignore, arguments = list(self.ignore), dict(self.args)
        config = Config(self.toolchain, device, self.max_pushes, select, ignore, model, arguments, self.simulate)
        config.kernels = {name: list(effects) for name, effects in self.kernels}
        config.kernel_traces = list(self.kernel_traces)
        config.severities = dict(self.severity)
        return config

    def ignored_in(self, path: str) -> tuple[str, ...]:
        return tuple(code for one in self.per_file_ignores if one.applies_to(path) for code in one.words)

    def for_file(self, path: str | None) -> "Settings":
        return self._replace(ignore=self.ignore + self.ignored_in(path)) if path else self

    def arguments_of(self, script: str) -> tuple[str, ...]:
        return next((one.words for one in self.script_args if one.applies_to(script)), ())

    def excludes(self, path: str) -> bool:
        return any(_matches(path, pattern, self.folder) for pattern in self.exclude)


def unknown(what: str, name: str, known: Iterable[str], lister: str = "") -> str:
    from difflib import get_close_matches

    choices = list(known)
    close = get_close_matches(name, choices, n=1)
    guess = f"did you mean `{close[0]}`? " if close else ""
    rest = f"`{lister}` lists them" if lister else f"the choices are {', '.join(choices)}"
    return f"unknown {what} `{name}`; {guess}{rest[0].upper() + rest[1:] if guess else rest}"


def _figure(key: str, value: object) -> int:
    least = int(key in ("bytes-per-cycle", "max-steps", "clock-mhz"))
    if not isinstance(value, int) or isinstance(value, bool) or value < least:
        raise SettingsError(f"`{key}` must be a whole number of at least {least}, not {value!r}")
    return value


def _trace(written: str, folder: str, source: str) -> KernelTrace:
    from dmalens.traces import read_trace

    pattern, _, path = ("", "", written) if os.path.exists(os.path.join(folder, written)) else written.rpartition("=")
    try:
        return read_trace(pattern.lstrip("@"), os.path.join(folder, path))
    except OSError as error:
        raise SettingsError(f"{source}: {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{source}: {path} is not a trace in mlir-aie's JSON: {error}") from None


def _checked(key: str, value: object) -> object:
    if key not in KEYS:
        raise SettingsError(unknown("setting", key, KEYS))
    if key == "kernel-cycles":  # A lone number is kept under no name.
        costs = value if isinstance(value, dict) else {"": value}
        return {str(name).lstrip("@"): _figure(key, cycles) for name, cycles in costs.items()}
    if key in DEFAULTS:
        return _figure(key, value)
    if key == "simulate":
        if not isinstance(value, bool):
            raise SettingsError(f"`{key}` must be true or false, not {value!r}")
        return value
    if key == "args":
        if not isinstance(value, dict) or not all(isinstance(item, (int, float, str)) for item in value.values()):
            raise SettingsError(f"`{key}` must be a table of names and numbers, not {value!r}")
        return tuple((str(name).lstrip("%@"), str(item).lower()) for name, item in value.items())
    if key == "kernels":
        lists = list(value.values()) if isinstance(value, dict) else [None]
        if not isinstance(value, dict) or not all(isinstance(one, list) for one in lists):
            raise SettingsError(f"`{key}` must be a table of names and lists, not {value!r}")
        for effect in [effect for effects in value.values() for effect in effects if effect not in EFFECTS]:
            raise SettingsError(f"in `{key}`, " + unknown("effect", str(effect), EFFECTS))
        return tuple((str(name).lstrip("@"), tuple(effects)) for name, effects in value.items())
    if key in ("per-file-ignores", "extend-per-file-ignores", "script-args"):
        if not isinstance(value, dict):
            raise SettingsError(f"`{key}` must be a table of patterns and lists, not {value!r}")
        return tuple((str(pattern), _strings(key, words)) for pattern, words in value.items())
    if key == "severity":
        if not isinstance(value, dict):
            raise SettingsError(f"`{key}` must be a table of rules and severities, not {value!r}")
        for level in [level for level in value.values() if level not in SEVERITIES]:
            raise SettingsError(f"in `{key}`, " + unknown(key, str(level), SEVERITIES))
        return tuple(zip(_strings(key, list(value)), value.values(), strict=True))
    if key == "max-pushes":
        if not isinstance(value, int) or isinstance(value, bool) or not 1 <= value <= _MOST_PUSHES:
            raise SettingsError(f"`{key}` must be a whole number from 1 to {_MOST_PUSHES}, not {value!r}")
        return value
    if key in ("toolchain", "device", "python"):
        if not isinstance(value, str):
            raise SettingsError(f"`{key}` must be a string, not {value!r}")
        if key == "toolchain" and value != AUTO and compilers_named(value) is None:
            raise SettingsError(f"{unknown(key, value, TOOLCHAINS)} (or give a month, such as `2026-08`)")
        if key == "device" and value not in (devices := [one for family in all_families() for one in family.devices()]):
            raise SettingsError(unknown(key, value, devices, "dmalens targets"))
        return value
    return _strings(key, value)


def _strings(key: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise SettingsError(f"`{key}` must be a list of strings, not {value!r}")
    for code in value:
        if key in _OF_CODES and code not in all_rules():
            raise SettingsError(f"in `{key}`, " + unknown("rule", code, all_rules(), "dmalens rule"))
    return tuple(value)


def usable(values: Mapping[str, object], base: Settings, source: str, complain: Complain) -> dict[str, object]:
    """Returns the values without those that are wrong. Of a list or a table, only the wrong entries go."""

    def is_right(key: str, value: object) -> bool:
        try:
            base.updated({key: value}, source, is_file=bool(base.folder))
        except SettingsError as error:
            complain(f"{error} (left out meanwhile)")
            return False
        return True

    kept: dict[str, object] = {}
    for key, value in values.items():
        if value and isinstance(value, list):
            value = [item for item in value if is_right(key, [item])] or None
        elif value and isinstance(value, dict):
            value = {
                name: [one for one in item if is_right(key, {name: [one]})]
                if key == "per-file-ignores" and isinstance(item, list)
                else item
                for name, item in value.items()
            }
            value = {name: item for name, item in value.items() if is_right(key, {name: item})} or None
        if is_right(key, value):
            kept[key] = value
    return kept


def _load(path: str, complain: Complain | None) -> Settings | None:
    """Returns the file's table, or None for a pyproject.toml with nothing for dmalens."""
    is_shared = os.path.basename(path) == "pyproject.toml"
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        if is_shared and "dmalens" not in text:
            return None
        import tomllib

        table: object = tomllib.loads(text)
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise SettingsError(f"{path}: not valid TOML: {error}") from None
    if is_shared:
        tools = table.get("tool") if isinstance(table, dict) else None
        if not isinstance(tools, dict) or "dmalens" not in tools:
            return None
        table = tools["dmalens"]
    if not isinstance(table, dict):
        raise SettingsError(f"{path}: `tool.dmalens` must be a table")
    base = Settings(folder=os.path.dirname(path))
    return base.updated(table if complain is None else usable(table, base, path, complain), path, is_file=True)


class SettingsFinder:
    """Finds the nearest settings file above a folder, reading each only once. With `complain`, it is lenient."""

    def __init__(self, fallback_folder: str | None, complain: Complain | None = None) -> None:
        self._complain = complain
        self._fallback_folder = fallback_folder
        self._found: dict[str, Settings | None] = {}

    def for_folder(self, folder: str | None) -> Settings:
        for start in (folder, self._fallback_folder):
            settings = None if start is None else self._nearest(os.path.abspath(start))
            if settings is not None:
                return settings
        return Settings()

    def _nearest(self, folder: str) -> Settings | None:
        if folder not in self._found:
            paths = [os.path.join(folder, name) for name in FILE_NAMES]
            here = (_load(path, self._complain) for path in paths if os.path.isfile(path))
            settings = next((found for found in here if found is not None), None)
            parent = os.path.dirname(folder)
            self._found[folder] = self._nearest(parent) if settings is None and parent != folder else settings
        return self._found[folder]
