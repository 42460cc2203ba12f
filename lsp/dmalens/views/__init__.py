"""The pictures: one page with the timeline, the tiles, the dataflow and the access patterns of a file.

Python builds plain data. The script in `page/` draws it.
"""

from dmalens.views.patterns import pattern_at
from dmalens.views.subjects import pictures, render

__all__ = ["pattern_at", "pictures", "render"]
