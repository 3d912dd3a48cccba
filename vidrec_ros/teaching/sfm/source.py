"""A recording without TF to a scan: its cameras are recovered, and it is then taught as if it had TF."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace

import numpy as np

from vidrec_ros.errors import Cancelled, NoWeights, VidrecError
from vidrec_ros.features.learned import Network
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import UP, Pose, about_z, rigid, rotation_between
from vidrec_ros.recordings.recording import Decoder, Recording
from vidrec_ros.teaching.masks.outcome import Masker, Masks, SeveralObjects
from vidrec_ros.teaching.posed import scan_posed
from vidrec_ros.teaching.poses.doubt import PoseDoubt
from vidrec_ros.teaching.poses.from_tf import Orbit
from vidrec_ros.teaching.poses.paths import circled_point
from vidrec_ros.teaching.scan import TOO_LOW, Scan
from vidrec_ros.teaching.sfm.reconstruction import Reconstruction
from vidrec_ros.teaching.sfm.recovery import NotRecovered, recover_cameras
from vidrec_ros.teaching.sfm.subject import with_subject
from vidrec_ros.teaching.sfm.upright import held_up, surface_normal
from vidrec_ros.teaching.work import Work

NOMINAL_DISTANCE, NOMINAL_HEIGHT = 0.45, 0.1  # without a scale, so that the lengths are a table's all the same
SQUAT = 0.4  # height over length, below which the outlines' error in the height is too much for a scale


class Recovered(Recording):
    """A recording, with recovered cameras in place of TF. They fit its images already, and so need no calibrating."""

    def __init__(self, original: Recording, reconstruction: Reconstruction) -> None:
        super().__init__(original.path)
        self.original, self._reconstruction = original, reconstruction
        self.kind, self.stamps, self.labels = original.kind, original.stamps, original.labels
        self._poses = {original.stamps[index]: pose for index, pose in reconstruction.poses.items()}

    @property
    def warnings(self) -> list[str]:
        return self.original.warnings

    def warn(self, line: str) -> None:
        self.original.warn(line)

    def camera_pose(self, stamp_ns: int) -> Pose | None:
        return self._poses.get(stamp_ns)

    def frames(self, only: Container[int] | None = None) -> Iterator[Frame]:
        for frame in self.original.frames(only):
            yield replace(frame, camera=self._reconstruction.lenses.get(frame.image.shape[1::-1], frame.camera))

    def _decoders(self) -> Iterator[Decoder]:
        return self.original._decoders()


@dataclass(frozen=True)
class MotionScanner:
    network: Network
    masker: Masker

    def scan(self, recording: Recording, height: float | None, choice: int | None, work: Work) -> Scan:
        """Raises `NotRecovered` where the recording may still teach flat views."""
        found, source_of_up = _stood_up(recover_cameras(recording, self.network, work.part(0, 0.5)))
        if by_depth := found.scale_by_depth:
            found = found.moved(np.eye(4), by_depth)

        def masker(orbit: Orbit, choice: int | None, work: Work) -> Masks:
            return self.masker(with_subject(orbit, found.points), choice, work)

        try:
            scan = scan_posed(Recovered(recording, found), masker, choice, work.part(0.5, 1))
        except VidrecError as error:
            if isinstance(error, Cancelled | NoWeights | SeveralObjects):
                raise
            cause = str(error).removeprefix(f"{recording.path}: ").partition(";")[0]
            raise NotRecovered(f"by the best ones, {cause}".replace("TF", "pose")) from error
        if any(isinstance(doubt, PoseDoubt) for doubt in scan.doubts):
            raise NotRecovered("by the best ones, the shape misses its outlines; move nothing, and do not zoom")
        scan.calibration = None
        scan.notes += [found.summary(), f"up is {source_of_up}"]
        give_scale(scan, height, bool(by_depth))
        return scan


def _stood_up(found: Reconstruction) -> tuple[Reconstruction, str]:
    """With the circled point for origin, z up, and x toward the first camera. And what told up."""
    centre = circled_point(found.cameras)[0]
    distance = float(np.median(np.linalg.norm(found.cameras[:, :3, 3] - centre, axis=1)))
    roughly = held_up(found.cameras)
    normal = surface_normal(found.points - centre, roughly, distance)
    level = rigid(rotation_between(roughly if normal is None else normal, UP)) @ rigid(np.eye(3), -centre)
    x, y = (level @ found.cameras[0])[:2, 3]
    source = "as the camera was held, since no level surface shows any pattern" if normal is None else "the surface's"
    return found.moved(about_z(-np.arctan2(y, x)) @ level, NOMINAL_DISTANCE / distance), source


def give_scale(scan: Scan, height: float | None, by_depth: bool) -> None:
    assert scan.shape
    size = scan.shape.mesh.size
    is_squat = size[2] < SQUAT * size.max()
    if by_depth and (height is None or is_squat):
        scan.measured = True
        scan.notes.append("depth gives the scale")
        return
    scan.rescale((height or NOMINAL_HEIGHT) / size[2])
    scan.measured, scan.has_guessed_scale = height is not None, True
    if height is None:
        scan.notes.append("it has no scale; for a metric pose, give the object's height in object.yaml")
    elif is_squat:
        scan.doubts.append(TOO_LOW)
