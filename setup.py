"""Builds the grammar, and compiles the core with mypyc unless DMALENS_PURE=1."""

import os
from pathlib import Path

from setuptools import Extension, setup

CORE = ["parser/dmalens_parser", "sim/dmalens_sim", "analysis/dmalens_analysis"]
PURE = os.environ.get("DMALENS_PURE") == "1"

extensions = [
    Extension(
        "dmalens_parser._grammar",
        sources=["parser/grammar/binding.c", "parser/grammar/src/parser.c", "parser/grammar/src/scanner.c"],
        include_dirs=["parser/grammar/src"],
    )
]

if not PURE:
    from mypyc.build import mypycify

    modules = sorted(str(path) for package in CORE for path in Path(package).rglob("*.py"))
    # pyproject.toml has mypy check the public package too. A build has neither its dependencies nor islpy.
    flags = ["--config-file=", "--ignore-missing-imports"]
    extensions += mypycify([*flags, *modules], opt_level="2", debug_level="0", group_name="dmalens_core")

# Separate folders, so that a pure build never picks up the modules of a compiled one.
setup(ext_modules=extensions, options={"build": {"build_base": "build/pure" if PURE else "build/compiled"}})
