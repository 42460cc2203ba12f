"""Builds the grammar, and compiles the core with mypyc unless DMALENS_PURE=1."""

import os
import re
import sys
from pathlib import Path

from setuptools import Extension, setup

CORE = ["parser/dmalens_parser", "sim/dmalens_sim", "analysis/dmalens_analysis"]
PURE = os.environ.get("DMALENS_PURE") == "1"
# pip runs this file three times, and only the last run builds anything.
ONLY_DESCRIBES = bool({"egg_info", "dist_info", "sdist"} & set(sys.argv))
UNOPTIMISED = """\
#ifdef __clang__
#define UNOPTIMISED __attribute__((optnone))
#else
#define UNOPTIMISED __attribute__((optimize("O0")))
#endif
"""


def compiled_core() -> list[Extension]:
    from mypyc.build import mypycify

    modules = sorted(str(path) for package in CORE for path in Path(package).rglob("*.py"))
    # pyproject.toml has mypy check the public package too. A build has neither its dependencies nor islpy.
    flags = ["--config-file=", "--ignore-missing-imports"]
    core: list[Extension] = mypycify([*flags, *modules], opt_level="2", debug_level="0", group_name="dmalens_core")
    if sys.platform != "win32":
        spare_module_bodies(next(extension for extension in core if extension.name == "dmalens_core__mypyc"))
    return core


def spare_module_bodies(library: Extension) -> None:
    """Keeps the C optimiser off the bodies of modules, which run once and are a third of the generated code."""
    source = Path(next(name for name in library.sources if "__native" in name))
    bodies = re.findall(r"^(char \w+___top_level__\(void\)) \{$", source.read_text("utf-8"), re.MULTILINE)
    header = source.with_name("module_bodies.h")
    header.write_text(UNOPTIMISED + "".join(f"UNOPTIMISED {body};\n" for body in bodies))
    library.extra_compile_args = [*library.extra_compile_args, "-include", str(header)]


grammar = Extension(
    "dmalens_parser._grammar",
    sources=["parser/grammar/binding.c", "parser/grammar/src/parser.c", "parser/grammar/src/scanner.c"],
    include_dirs=["parser/grammar/src"],
)

setup(
    ext_modules=[grammar] if PURE or ONLY_DESCRIBES else [grammar, *compiled_core()],
    # Separate folders, so that a pure build never picks up the modules of a compiled one.
    options={"build": {"build_base": "build/pure" if PURE else "build/compiled"}},
)
