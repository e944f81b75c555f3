"""An exact, fast and reproducible benchmark for HPC scheduling.

The names in __init__.pyi, and those listed in docs/python.md, are the public interface. Each is
imported on first use, so that a command pays only for what it needs.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
