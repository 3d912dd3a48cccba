"""Generated objects, rendered with exact truth, for the demo, the tests and the benchmarks."""

from vidrec_ros.synthetic.clip import Clip, Placed, Truth, arc, lay, lens, orbit, place
from vidrec_ros.synthetic.shapes import can, car, carton, mug
from vidrec_ros.synthetic.writing import write_bag, write_labels

__all__ = [
    "Clip",
    "Placed",
    "Truth",
    "arc",
    "can",
    "car",
    "carton",
    "lay",
    "lens",
    "mug",
    "orbit",
    "place",
    "write_bag",
    "write_labels",
]
