"""Builds the grammar, and compiles the hot modules with mypyc unless DMALENS_PURE=1.

mypyc writes most of a million lines of C. So that an install takes little time and memory, they are compiled in batches
on all cores, and the code that runs only on import is not optimised.
"""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

CORE = ["parser/dmalens_parser", "sim/dmalens_sim", "analysis/dmalens_analysis"]
# These run once or on request, or hold only data. An interpreted class cannot derive from a compiled one.
COLD = re.compile(
    r"/(passes|fixes|ide|pictures|edit|timing)/"
    r"|/dialects/(?!.*(effects|registry)\.py)"
    r"|/(__init__|family|families|expected|traced_costs|tuning|facts|boxes|pairing|spelling|values|target_table)\.py"
)
# How hard the optimiser works on a module, by the name of its C file. The first match counts. Most rules look only at
# the few ops of their kind, and are compiled because they then load in a fraction of the time.
LEVELS = {"-O2": r"(parser|engine)___", "-O0": r"rules___[a-z]", "-O1": r""}
LIBRARY = "dmalens_core__mypyc"
PURE = os.environ.get("DMALENS_PURE") == "1"
# pip runs this file three times, and only the last run builds anything.
BUILDS = any(word.startswith(("build", "bdist", "install", "editable", "develop")) for word in sys.argv[1:])
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
COMPILERS = min(CORES, 8)
BATCH_BYTES = 4_000_000
MODULE_BODY = re.compile(r"^char \w+___top_level__\(void\)(?= \{$)", re.MULTILINE)
UNOPTIMISED = """\
#ifdef __clang__
#define UNOPTIMISED __attribute__((optnone))
#else
#define UNOPTIMISED __attribute__((optimize("O0")))
#endif
"""


def hot_modules() -> list[str]:
    paths = sorted(path.as_posix() for package in CORE for path in Path(package).rglob("*.py"))
    return [path for path in paths if not COLD.search(path)]


def compiled_core() -> list[Extension]:
    from mypyc.build import mypycify

    # pyproject.toml has mypy check the public package too. A build has neither its dependencies nor islpy.
    flags = ["--config-file=", "--ignore-missing-imports"]
    arguments = [*flags, *hot_modules()]
    return mypycify(arguments, opt_level="1", debug_level="0", group_name="dmalens_core", multi_file=True)


def expect(what: str, found: int, wanted: int) -> None:
    """This file relies on names, some of them private to mypyc. If they change, a build must not just get slower."""
    if found != wanted:
        raise CompileError(f"mypyc's input or output has changed shape: {found} {what}, not {wanted}")


def write_batches(sources: list[Path], name: str) -> list[Path]:
    """Returns files that each include several of the sources."""
    batches: list[list[Path]] = [[]]
    for source in sources:
        if sum(one.stat().st_size for one in batches[-1]) > BATCH_BYTES:
            batches.append([])
        batches[-1].append(source)
    paths = [batch[0].with_name(f"{name}_{number}.c") for number, batch in enumerate(batches)]
    for path, batch in zip(paths, batches, strict=True):
        bodies = [f"UNOPTIMISED {body};\n" for one in batch for body in MODULE_BODY.findall(one.read_text("utf-8"))]
        expect("module bodies in a batch", len(bodies), len(batch))
        path.write_text("".join([UNOPTIMISED, *bodies, *(f'#include "{one.name}"\n' for one in batch)]))
    return paths


class BuildInBatches(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or COMPILERS

    def build_extensions(self) -> None:
        if not PURE and self.compiler.compiler_type == "unix":
            libraries = [extension for extension in self.extensions if extension.name == LIBRARY]
            expect(f"libraries named {LIBRARY}", len(libraries), 1)
            self.compile_library(libraries[0])
            self.precompile_python_header([one for one in self.extensions if one not in (grammar, libraries[0])])
        super().build_extensions()

    def compile_library(self, library: Extension) -> None:
        """Leaves the library only to be linked."""
        left = [Path(name) for name in library.sources if "dmalens_core" not in name and "__native_" in name]
        expect("C files of modules", len(left), len(hot_modules()))
        runtime = {Path(name): "-O2" for name in library.sources if Path(name) not in left}
        levels: dict[Path, str] = {}
        for level, pattern in LEVELS.items():
            chosen = [path for path in left if re.search(pattern, path.name)]
            expect(f"groups of modules for {level}", bool(chosen), 1)
            levels |= dict.fromkeys(write_batches(chosen, f"batch{level}"), level)
            left = [path for path in left if path not in chosen]
        levels |= runtime

        def objects_of(path: Path) -> list[str]:
            flags = [*library.extra_compile_args, "-w", levels[path]]
            return self.compiler.compile([str(path)], self.build_temp, None, library.include_dirs, extra_postargs=flags)

        with ThreadPoolExecutor(self.parallel) as pool:
            library.extra_objects = [one for made in pool.map(objects_of, levels) for one in made]
        library.sources, library.depends = [], [*library.depends, *library.extra_objects]

    def precompile_python_header(self, shims: list[Extension]) -> None:
        """Each module has a shim of a few lines, which would spend most of its time reading Python.h."""
        header = Path(self.build_temp, "python_once.h")
        header.write_text("#include <Python.h>\n")
        folders = [f"-I{folder}" for folder in self.include_dirs]
        flags = shims[0].extra_compile_args
        subprocess.run([*self.compiler.compiler_so, *folders, *flags, "-x", "c-header", header], check=True)
        for shim in shims:
            shim.extra_compile_args = [*flags, "-include", str(header)]


grammar = Extension(
    "dmalens_parser._grammar",
    sources=["parser/grammar/binding.c", "parser/grammar/src/parser.c", "parser/grammar/src/scanner.c"],
    include_dirs=["parser/grammar/src"],
)

setup(
    ext_modules=[grammar, *compiled_core()] if BUILDS and not PURE else [grammar],
    cmdclass={"build_ext": BuildInBatches},
    # Separate folders, so that a pure build never picks up the modules of a compiled one.
    options={"build": {"build_base": "build/pure" if PURE else "build/compiled"}},
)
