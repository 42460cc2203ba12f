from pathlib import Path

from aie.utils.compile import compile_mlir_module


class CompilableDesign:
    def __init__(self, mlir_generator, **given):
        self.mlir_generator, self._given, self._text = mlir_generator, given, None

    def _generate_uncached(self):
        source = self.mlir_generator
        return source.read_text() if isinstance(source, Path) else str(source(None, None, **self._given)), []

    def generate_mlir(self):
        self._text = self._text or self._generate_uncached()[0]
        return self._text

    def compile(self):
        if not Path("cached.xclbin").exists():
            compile_mlir_module(self.generate_mlir())
