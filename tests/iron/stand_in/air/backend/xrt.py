from pathlib import Path


class XRTBackend:
    def compile(self, air_module):
        Path("events.txt").write_text("compiled")

    def load(self, artifact):
        Path("events.txt").write_text("loaded")


class XRTRunner:
    def run_test(self, mlir_module, inputs):
        backend = XRTBackend()
        backend.load(backend.compile(mlir_module))
        return 0
