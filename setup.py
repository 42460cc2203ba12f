"""Builds the grammar, and compiles the core with mypyc unless DMALENS_PURE=1.

mypyc writes well over a million lines of C. So that an install takes minutes and little memory, they are compiled in
batches on all cores, and the optimiser is kept to the code that runs at every keystroke.
"""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CORE = ["parser/dmalens_parser", "sim/dmalens_sim", "analysis/dmalens_analysis"]
LIBRARY = "dmalens_core__mypyc"
PURE = os.environ.get("DMALENS_PURE") == "1"
# pip runs this file three times, and only the last run builds anything.
ONLY_DESCRIBES = bool({"egg_info", "dist_info", "sdist"} & set(sys.argv))
COMPILERS = min(os.cpu_count() or 1, 8)
BATCH_BYTES = 4_000_000
SELDOM_RUN = re.compile(r"analysis___(passes|fixes|ide)___|parser___dialects___")
MODULE_BODY = re.compile(r"^char \w+___top_level__\(void\)(?= \{$)", re.MULTILINE)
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
    return mypycify([*flags, *modules], opt_level="2", debug_level="0", group_name="dmalens_core", multi_file=True)


def write_batches(sources: list[Path], name: str) -> list[Path]:
    """Files that each include several of the sources. The body of a module runs once, and is not optimised."""
    batches: list[list[Path]] = [[]]
    for source in sources:
        if sum(one.stat().st_size for one in batches[-1]) > BATCH_BYTES:
            batches.append([])
        batches[-1].append(source)
    paths = [batch[0].with_name(f"{name}_{number}.c") for number, batch in enumerate(batches)]
    for path, batch in zip(paths, batches, strict=True):
        bodies = [f"UNOPTIMISED {body};\n" for one in batch for body in MODULE_BODY.findall(one.read_text("utf-8"))]
        path.write_text("".join([UNOPTIMISED, *bodies, *(f'#include "{one.name}"\n' for one in batch)]))
    return paths


class BuildInBatches(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or COMPILERS

    def build_extensions(self) -> None:
        for extension in self.extensions:
            if extension.name == LIBRARY and self.compiler.compiler_type == "unix":
                self.compile_modules(extension)
        super().build_extensions()

    def compile_modules(self, library: Extension) -> None:
        """Leaves only the library's own file to be compiled, and the rest to be linked."""
        modules = [Path(name) for name in library.sources if "dmalens_core" not in name and "__native_" in name]
        often = write_batches([one for one in modules if not SELDOM_RUN.search(one.name)], "often")
        seldom = write_batches([one for one in modules if SELDOM_RUN.search(one.name)], "seldom")
        flags = library.extra_compile_args

        def object_of(batch: Path) -> str:
            own = [*flags, "-O0"] if batch in seldom else flags
            return self.compiler.compile([str(batch)], self.build_temp, None, library.include_dirs, extra_postargs=own)[
                0
            ]

        with ThreadPoolExecutor(self.parallel) as pool:
            library.extra_objects = list(pool.map(object_of, often + seldom))
        library.sources = [name for name in library.sources if Path(name) not in modules]
        library.depends = [*library.depends, *library.extra_objects]


grammar = Extension(
    "dmalens_parser._grammar",
    sources=["parser/grammar/binding.c", "parser/grammar/src/parser.c", "parser/grammar/src/scanner.c"],
    include_dirs=["parser/grammar/src"],
)

setup(
    ext_modules=[grammar] if PURE or ONLY_DESCRIBES else [grammar, *compiled_core()],
    cmdclass={"build_ext": BuildInBatches},
    # Separate folders, so that a pure build never picks up the modules of a compiled one.
    options={"build": {"build_base": "build/pure" if PURE else "build/compiled"}},
)
