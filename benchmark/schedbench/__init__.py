"""An exact, fast and reproducible benchmark for HPC scheduling."""

__version__ = "0.1.0"
