"""Hooks into IRON and mlir-air, and hands over each design, with its Python locations, before it is compiled.

This file also runs alone, in the user's interpreter, so it needs only the standard library of Python 3.10.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib.machinery
import json
import os
import re
import runpy
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

Message = dict[str, str]
Site = tuple[str, int, int, int, int]  # the file, and the line and the column of the start and of the end

# Without one of these, a design could pass unseen. Each has the module that it was last known to be in.
_NEEDED = {
    "CompilableDesign._generate_uncached": "aie.utils.compile.jit.compilabledesign",
    "CompilableDesign.compile": "aie.utils.compile.jit.compilabledesign",
    "Program.resolve_program": "aie.iron.program",
    "compile_mlir_module": "aie.utils.compile.utils",
}
_PACKAGES = ("aie", "air")
_HERE = __file__  # That name is gone once `main` has returned, and a thread of the script may outlive it.
_OBJECT = "iron:"
_ASSUMED_DEVICE = "npu2"


class Capture:
    """`send` gets each design and each remark. To keep a design from the compiler, it raises."""

    def __init__(self, send: Callable[[Message], None], dry: bool = False, device: str | None = None) -> None:
        self.has_skipped = False  # What the script makes of its results means nothing from then on.
        self._send, self._dry, self._device = send, dry, device
        self._undo = contextlib.ExitStack()
        self._hooked: set[str] = set()
        self._located: dict[str, str] = {}  # each module's text with locations, by its text without
        self._passed: set[str] = set()
        self._sites: dict[int, Site] = {}
        self._inside: list[str] = []
        self._roots: dict[str, str] = {}  # the folder of each package
        self._artifact = Path()
        self._hooks: dict[str, Callable[..., Any]] = {
            "CompilableDesign._generate_uncached": self._generate,
            "CompilableDesign.compile": self._compile_design,
            "Program.resolve_program": self._resolve_program,
            "compile_mlir_module": self._compile_module,
            "XRTBackend.compile": self._compile_air,
        }
        if dry:
            self._hooks |= {"get_current_device": self._probe, "_get_default_npu_runtime": lambda _: _NoRuntime(self)}
            self._hooks |= {"XRTRunner.run_test": self._test_air, "XRTBackend.load": self._load_air}
            for name in ("NPUKernel.__call__", "compile_external_kernel", "compile_cxx_core_function"):
                self._hooks[name] = self._skip

    def install(self) -> None:
        """IRON may have been imported already, or be imported later."""
        sys.meta_path.insert(0, self)
        self._undo.callback(sys.meta_path.remove, self)
        if self._dry:
            self._set(os.environ, "NPU_RUNTIME", "auto")
            self._set(sys.modules, "pyxrt", None)  # IRON then keeps its tensors on the host.
            self._artifact = Path(self._undo.enter_context(tempfile.TemporaryDirectory()), "not-compiled")
            self._artifact.touch()
            sys.addaudithook(self._audit)
        for name, module in sorted(sys.modules.items(), key=lambda item: item[0].partition(".")[2] != "ir"):
            if name.partition(".")[0] in _PACKAGES and module is not None:
                self._hook(module)

    def uninstall(self) -> None:
        self._dry = False
        self._undo.close()

    def report_absent(self) -> None:
        """A hook is looked for by its name wherever it is, so only at the end is it known to be nowhere."""
        for name, module in _NEEDED.items() if "aie.iron" in sys.modules else ():
            if name not in self._hooked:
                with contextlib.suppress(ImportError):
                    importlib.import_module(module)
            if name not in self._hooked:
                self._send({"absent": name})
        if "air.backend.xrt" in sys.modules and "XRTBackend.compile" not in self._hooked:
            self._send({"absent": "XRTBackend.compile"})

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        finders = [one for one in sys.meta_path if one is not self] if name.partition(".")[0] in _PACKAGES else []
        spec = next(filter(None, (one.find_spec(name, path, target) for one in finders)), None)
        if spec is not None and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            vars(spec.loader)["exec_module"] = functools.partial(self._load, spec.loader.exec_module)
        return spec

    def _load(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        execute(module)
        self._hook(module)

    def _set(self, holder: Any, name: str, value: object) -> None:
        if isinstance(holder, (type, ModuleType)):
            self._undo.callback(setattr, holder, name, getattr(holder, name))
            setattr(holder, name, value)
        else:
            self._undo.callback(*((holder.update, {name: holder[name]}) if name in holder else (holder.pop, name)))
            holder[name] = value

    def _wrap(self, holder: Any, name: str, hook: Callable[..., Any]) -> None:
        """The hook gets the original, and then its arguments."""
        original = getattr(holder, name)

        @functools.wraps(original)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            # A module that imported this by name keeps it when the hooks are undone.
            return hook(original, *arguments, **keywords) if self in sys.meta_path else original(*arguments, **keywords)

        # A function may have been imported into other modules by now.
        for one in [holder] if isinstance(holder, type) else list(sys.modules.values()):
            if one is holder or getattr(one, "__dict__", {}).get(name) is original:
                self._set(one, name, wrapper)

    def _hook(self, module: ModuleType) -> None:
        package = module.__name__.partition(".")[0]
        self._roots.setdefault(
            package, os.path.join(next(iter(getattr(sys.modules[package], "__path__", [_HERE]))), "")
        )
        ir = sys.modules.get(f"{package}.ir")
        if f"{package}.ir" not in self._hooked and hasattr(ir, "Module") and f"{package}._" not in module.__name__:
            self._hook_bindings(ir, package)
        own = {name: one for name, one in vars(module).items() if getattr(one, "__module__", None) == module.__name__}
        for name, hook in self._hooks.items():
            first, _, method = name.partition(".")
            if first in own:
                self._hooked.add(name)
                if not method or hasattr(own[first], method):
                    self._wrap(own[first] if method else module, method or first, hook)
                else:
                    self._send({"missing": name})
        if module.__name__ in ("aie.compiler.aiecc.main", "air.compiler.aircc.main") and "run" in own:
            self._wrap(module, "run", self._compile_module)
        if self._dry and "CPUOnlyTensor" in own:
            self._set(own["CPUOnlyTensor"], "DEVICES", ["cpu", "npu"])
        for one in own.values() if module.__name__.startswith("aie.iron") else ():
            if isinstance(one, type) and "__init__" in vars(one) and not getattr(one, "_is_protocol", False):
                self._wrap(one, "__init__", self._construct)
                for method in vars(one).keys() & {"resolve", "resolve_tile", "with_type"}:
                    self._wrap(one, method, getattr(self, f"_{method}"))

    def _hook_bindings(self, ir: Any, package: str) -> None:
        self._hooked.add(f"{package}.ir")
        self._wrap(ir.Module, "__str__", functools.partial(self._print, ir))
        if os.path.exists(os.path.join(self._roots[package], "helpers", "sourceloc.py")):
            self._hooked.add("sourceloc")  # This IRON gives its ops their places itself.
        elif hasattr(ir, "loc_tracebacks"):
            bindings = sys.modules[ir.Module.__module__.rpartition(".")[0]]
            folder = os.path.dirname(os.path.dirname(bindings.__file__ or ""))
            for path in (*self._roots.values(), os.path.join(folder, ""), _HERE, contextlib.__file__, "<frozen "):
                bindings.globals.register_traceback_file_exclusion(path)
            self._hooks["get_user_code_loc"] = self._user_location
            self._undo.enter_context(ir.loc_tracebacks(max_depth=4))
        else:
            self._send({"remark": "this MLIR has no `ir.loc_tracebacks`, so most findings are shown on the IR"})

    # Where the objects were made.

    def is_users(self, path: str) -> bool:
        is_standard = path.startswith(os.path.dirname(os.__file__)) and "-packages" not in path
        return not is_standard and not path.startswith((*self._roots.values(), _HERE, "<frozen "))

    def _user_frame(self) -> Any:
        frame: Any = sys._getframe()
        while frame.f_back and not self.is_users(frame.f_code.co_filename):
            frame = frame.f_back
        return frame

    def _user_site(self) -> Site:
        frame = self._user_frame()
        positions = _positions(frame.f_code)
        line, end_line, column, end = positions[frame.f_lasti // 2] if positions else (None,) * 4
        line = line or frame.f_lineno
        return frame.f_code.co_filename, line, column or 0, end_line or line, end or 0

    def _user_location(self, original: Any, *arguments: Any, **keywords: Any) -> Any:
        """IRON's own search stops in IRON, unless that is installed in the interpreter's folder."""
        return original(*arguments, **keywords) and sys.modules["aie.ir"].Location.file(*self._user_site())

    def _construct(self, original: Any, made: Any, *arguments: Any, **keywords: Any) -> None:
        self._sites[id(made)] = self._user_site()
        original(made, *arguments, **keywords)

    def _with_type(self, original: Any, tile: Any, *arguments: Any, **keywords: Any) -> Any:
        copy = original(tile, *arguments, **keywords)
        if getattr(tile, "col", None) is not None and id(tile) in self._sites:
            self._sites[id(copy)] = self._sites[id(tile)]
        return copy

    def _resolve(self, original: Any, made: Any, *arguments: Any, **keywords: Any) -> Any:
        return self._at_site_of(made, lambda: original(made, *arguments, **keywords))

    def _resolve_tile(self, original: Any, device: Any, tile: Any, *arguments: Any, **keywords: Any) -> Any:
        return self._at_site_of(tile, lambda: original(device, tile, *arguments, **keywords))

    def _at_site_of(self, made: Any, work: Callable[[], Any]) -> Any:
        """Does the work below a frame that stands where the object was made, as MLIR takes locations from frames."""
        if id(made) not in self._sites or "sourceloc" in self._hooked:
            return work()
        path, line, column, end_line, end = self._sites[id(made)]
        call = ast.Call(ast.Name("work", ast.Load()), [], [], lineno=line, col_offset=column)
        call.end_lineno, call.end_col_offset = end_line, end
        code = compile(ast.fix_missing_locations(ast.Expression(call)), path, "eval")
        label = _OBJECT + str(vars(made).get("name") or "")
        names: dict[str, Any] = {name: label for name in ("co_name", "co_qualname") if hasattr(code, name)}
        return eval(code.replace(**names), {"work": work})

    # The ways to the compiler.

    @contextlib.contextmanager
    def _within(self, work: str) -> Iterator[None]:
        self._inside.append(work)
        try:
            yield
        except BaseException:
            self.has_skipped = False  # This failure does not come from a run that was skipped.
            raise
        finally:
            self._inside.pop()

    def _check(self, text: str, name: str = "", path: str = "") -> None:
        if text not in self._passed:
            files = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
            imported = "\n".join(one for one in files if isinstance(one, str))
            located = self._located.get(text, text)
            self._send({"design": located, "plain": text, "name": name, "path": path, "imported": imported})
            self._passed.add(text)

    def _print(self, ir: Any, original: Any, module: Any) -> str:
        text: str = original(module)
        located = module.operation.get_asm(enable_debug_info=True)
        # IRON reads its own text again, and that module's locations are those of the text.
        if 'loc("-":' not in located:
            self._located[text] = located
        if not self._inside and sys._getframe(2) is self._user_frame() and _is_finished(ir):
            self._check(text)
        return text

    def _generate(self, original: Any, design: Any, *arguments: Any, **keywords: Any) -> Any:
        with self._within("generate"):
            made = original(design, *arguments, **keywords)
        text, source = made[0] if isinstance(made, tuple) else made, getattr(design, "mlir_generator", None)
        if isinstance(text, str):
            self._check(text, getattr(source, "__name__", ""), str(source) if isinstance(source, Path) else "")
        else:
            self._send({"missing": "CompilableDesign._generate_uncached that returns the text of the IR"})
        return made

    def _resolve_program(self, original: Any, *arguments: Any, **keywords: Any) -> Any:
        with self._within("resolve"):
            module = original(*arguments, **keywords)
            text = str(module)
        if "generate" not in self._inside:
            self._check(text)
        return module

    def _compile_design(self, original: Any, design: Any, *arguments: Any, **keywords: Any) -> Any:
        with self._within("compile"):
            # On a cache hit, IRON would generate nothing.
            generate = getattr(design, "generate_mlir", None) or design._generate_uncached
            generate()
            if not self._dry:
                return original(design, *arguments, **keywords)
        self._skip()
        return self._artifact, self._artifact

    def _compile_module(self, original: Any, mlir_module: Any, *arguments: Any, **keywords: Any) -> Any:
        if "compile" not in self._inside:
            self._check(str(mlir_module))
        return self._skip() if self._dry else original(mlir_module, *arguments, **keywords)

    def _check_air(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        """The module comes first, under a name that differs from method to method."""
        named = [value for name, value in keywords.items() if name.endswith("module")]
        for module in [*arguments, *named][:1]:
            self._check(str(module))

    def _compile_air(self, original: Any, backend: Any, *arguments: Any, **keywords: Any) -> Any:
        self._check_air(arguments, keywords)
        with self._within("compile"):
            if not self._dry:
                return original(backend, *arguments, **keywords)
        return self._skip()

    # A dry run.

    def _test_air(self, original: Any, runner: Any, *arguments: Any, **keywords: Any) -> int:
        self._check_air(arguments, keywords)
        self._skip()
        return 0

    def _load_air(self, *_: Any, **__: Any) -> NoReturn:
        self.end("it uses the device")

    def _skip(self, *_: Any, **__: Any) -> None:
        self.has_skipped = True
        self._send({"skipped": ""})

    def device(self) -> Any:
        import_name = re.sub(r"_(\d+)COL", r"Col\1", (self._device or _ASSUMED_DEVICE).upper())
        kind = getattr(importlib.import_module("aie.iron.device"), import_name, None)
        if kind is None:
            self._send({"missing": f"aie.iron.device.{import_name}"})
            self.end("it has no such device")
        if self._device is None:
            self._send({"remark": f"the device is taken to be {_ASSUMED_DEVICE}; `--device` chooses another"})
        return kind()

    def _probe(self, original: Any, **keywords: Any) -> Any:
        return original(**keywords) or (self.device() if keywords.get("probe_runtime", True) else None)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._dry and event in ("subprocess.Popen", "os.system"):
            command = arguments[1] if event == "subprocess.Popen" else arguments[0]
            if re.search(r"(?:^|[\s'\"/\\])(?:aiecc|aircc)(?:\.py|\.exe)?(?:$|[\s'\"])", str(command)):
                self.end("it starts the compiler")

    def end(self, reason: str) -> NoReturn:
        self._send({"ended": reason, "at": "{}:{}".format(*self._user_site())})
        raise SystemExit(0)


class _NoRuntime:
    def __init__(self, capture: Capture) -> None:
        self.device, self._end = capture.device, capture.end

    def __getattr__(self, name: str) -> NoReturn:
        self._end("it uses the device")


@functools.lru_cache(maxsize=256)
def _positions(code: CodeType) -> list[Any]:
    return list(code.co_positions()) if hasattr(code, "co_positions") else []


def _is_finished(ir: Any) -> bool:
    """A module that is printed while one of its ops is being filled is only being looked at."""
    try:
        point = ir.InsertionPoint.current
    except ValueError:
        return True
    return point is None or point.block.owner.operation.name == "builtin.module"


def _own_frames(error: BaseException) -> traceback.TracebackException:
    shown = traceback.TracebackException.from_exception(error)
    part: traceback.TracebackException | None = shown
    while part is not None:
        ours = (_HERE, runpy.__file__, "<frozen runpy>")
        part.stack[:] = [one for one in part.stack if one.filename not in ours and not one.name.startswith(_OBJECT)]
        part = part.__cause__ or part.__context__
    return shown


def main() -> None:
    from multiprocessing.connection import Client

    plan = json.loads(sys.argv[1])

    def send(message: Message) -> None:
        with contextlib.suppress(ValueError, AttributeError):  # The script may have closed it.
            sys.stdout.flush()
        with Client(plan["address"]) as connection:
            connection.send_bytes(json.dumps(message).encode())
            if connection.recv_bytes() != b"go on":
                raise SystemExit(1)

    def end_with_dmalens() -> None:
        with Client(plan["address"]) as connection, contextlib.suppress(EOFError, OSError):
            connection.send_bytes(b"{}")
            connection.recv_bytes()
        os._exit(1)

    if plan["dry"]:  # An editor may kill the server, and nobody would know of this process.
        threading.Thread(target=end_with_dmalens, daemon=True).start()
    sys.argv[:] = sys.argv[2:]
    script = os.path.abspath(sys.argv[0])
    sys.path.insert(0, os.getcwd() if plan["is_module"] else os.path.dirname(os.path.realpath(script)))
    sys.path[:] = [one for one in sys.path if os.path.realpath(one) != os.path.dirname(os.path.realpath(_HERE))]
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    capture = Capture(send, plan["dry"], plan["device"])
    capture.install()
    try:
        if plan["is_module"]:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(script, run_name="__main__")
    except (Exception, SystemExit) as error:
        shown = _own_frames(error)
        if isinstance(error, SystemExit) and not (error.code and capture.has_skipped):
            raise
        places = [f"{one.filename}:{one.lineno}" for one in shown.stack if capture.is_users(one.filename)]
        at = places[-1] if places else f"{script}:1"
        if capture.has_skipped and isinstance(error, (AssertionError, SystemExit)):
            send({"ended": "a check of its own failed, probably for lack of those results", "at": at})
        else:
            print(*shown.format(), sep="", end="", file=sys.stderr, flush=True)
            send({"raised": f"{type(error).__name__}: {error}", "at": at})
            raise SystemExit(1) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    finally:
        capture.report_absent()


if __name__ == "__main__":
    main()
