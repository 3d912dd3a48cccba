from dataclasses import dataclass
import numpy as np


@dataclass
class Report:
    text: str
    sheet: object


def report_on(model, lessons):
    return Report("\n".join(lessons), np.hstack([l[0].views[0].image for l in lessons.values()]))
