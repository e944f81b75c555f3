"""Place a parameter-server job on a cluster of nodes, racks and domains."""

from schedbench.placement.generator import generate_instance
from schedbench.placement.instance import Instance
from schedbench.placement.methods import place
from schedbench.placement.reading import load_instance
from schedbench.placement.result import Placement
from schedbench.placement.settings import GaSettings

__all__ = ["GaSettings", "Instance", "Placement", "generate_instance", "load_instance", "place"]
