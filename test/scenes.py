"""Running the recognizer on generated clips, and comparing with their truth."""

import math
from dataclasses import replace

import numpy as np

from vidrec_ros.objects.symmetry import Symmetry


def watch(recognizer, clip, **changes):
    """For each frame: the frame, its truths and its objects. `changes` are made to every frame."""
    recognizer.reset()
    return [(frame, truths, recognizer.process(replace(frame, **changes))) for frame, truths in clip]


def pairs(seen, name, start=0):
    """Truth and answer for this class, which must be reported once in every frame."""
    result = []
    for frame, truths, objects in seen[start:]:
        [truth] = [truth for truth in truths if truth.class_name == name]
        found = [found for found in objects if found.class_name == name]
        assert len(found) == 1, f"frame {frame.index} has {len(found)} of {name}"
        result.append((truth, found[0]))
    return result


def worst(matched, symmetry=Symmetry()):
    """The largest errors: of the viewpoint and the rotation in degrees, and of the position in millimetres."""
    errors = [
        (
            math.degrees(symmetry.view_error(found.viewpoint, truth.viewpoint)),
            math.degrees(symmetry.turn_apart(found.pose, truth.pose)),
            1000 * math.dist(found.pose[:3, 3], truth.pose[:3, 3]),
        )
        for truth, found in matched
    ]
    return np.max(errors, 0)


def assert_placed(matched, degrees=5, millimetres=15, symmetry=Symmetry()):
    assert all(found.graspable and found.box.iou(truth.box) > 0.6 for truth, found in matched)
    assert (worst(matched, symmetry) < (degrees, degrees, millimetres)).all(), worst(matched, symmetry)


def assert_safe(seen, symmetries=None):
    """Every graspable pose is within 10 degrees and 20 mm of an object of its class."""
    for frame, truths, objects in seen:
        for found in (found for found in objects if found.graspable):
            symmetry = (symmetries or {}).get(found.class_name, Symmetry())
            errors = [worst([(truth, found)], symmetry) for truth in truths if truth.class_name == found.class_name]
            assert any((error[1:] <= (10, 20)).all() for error in errors), (frame.index, found.confidence, errors)
