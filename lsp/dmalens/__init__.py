"""Finds the faults that hang DMA programs written in textual MLIR.

The names in `__all__` are the whole Python API.
"""

from dmalens.api import check
from dmalens.model import Edit, Finding, Fix, Range, Related
from dmalens.settings import SettingsError
from dmalens.version import VERSION
from dmalens_analysis.origins import Origin

__all__ = ["Edit", "Finding", "Fix", "Origin", "Range", "Related", "SettingsError", "__version__", "check"]

__version__ = VERSION
