"""One recording or mesh to one scan, by the way that its TF and labels allow."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from vidrec_ros.errors import Cancelled, NoWeights, VidrecError
from vidrec_ros.features.learned import Network
from vidrec_ros.frame import Label
from vidrec_ros.geometry import UP, Box, Viewpoint, about_z, quaternion_of, rigid, rotation_between
from vidrec_ros.recordings import Recording, open_recording
from vidrec_ros.settings import SourceSettings, TeachSettings
from vidrec_ros.teaching.masks.outcome import Masker
from vidrec_ros.teaching.meshes.files import is_mesh
from vidrec_ros.teaching.meshes.source import scan_mesh
from vidrec_ros.teaching.object_file import ObjectFile
from vidrec_ros.teaching.posed import scan_posed
from vidrec_ros.teaching.poses.from_tf import camera_path, is_posed
from vidrec_ros.teaching.poses.paths import circled_point
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.sfm.fallback import without_poses
from vidrec_ros.teaching.sfm.recovery import NotRecovered
from vidrec_ros.teaching.sfm.source import MotionScanner
from vidrec_ros.teaching.unposed import exact_boxes, scan_unposed
from vidrec_ros.teaching.work import Work
from vidrec_ros.tf.buffer import TransformError

LABELS_AGREE = math.radians(5)
UPRIGHT_FRAME = "vidrec upright"  # no TF frame has a space in its name


@dataclass(frozen=True)
class Pointer:
    """How the user says which object in a recording is meant, besides its label file."""

    boxes: Mapping[int, Box] = field(default_factory=dict)  # by frame
    choice: int | None = None


@dataclass(frozen=True)
class Scanner:
    settings: TeachSettings
    source: SourceSettings
    network: Network | None
    masker: Masker

    @property
    def _uses_papers(self) -> bool:
        """Their methods learn from every frame of a video."""
        return self.settings.uses_manifold or self.settings.uses_sets

    def scan(self, path: Path, about: ObjectFile, pointer: Pointer, work: Work) -> Scan:
        if not is_mesh(path):
            return self._scan_recording(path, about, pointer, work)
        if self._uses_papers:
            raise VidrecError(f"{path}: the papers' methods learn from video, not from a mesh; use the default preset")
        if about.category:
            raise VidrecError(f"{path}: a mesh is one object; take `category` out of {about.path}, or the mesh away")
        if pointer != Pointer():
            raise VidrecError(f"{path}: a mesh takes no box and no choice; give that for a recording")
        return scan_mesh(path, about.mesh_unit, work, about.mesh_up)

    def _scan_recording(self, path: Path, about: ObjectFile, pointer: Pointer, work: Work) -> Scan:
        recording = _open(path, about, self.source)
        for index, box in pointer.boxes.items():
            if not (0 <= index < len(recording.stamps) and np.isfinite(box).all() and min(box[2:]) > 0):
                raise VidrecError(f"{path}: a box needs an area, and a frame from 0 to {len(recording.stamps) - 1}")
            recording.labels[index] = replace(recording.labels.get(index, Label()), box=Box(*box))
        angles = {index: label.viewpoint for index, label in recording.labels.items() if label.viewpoint}
        if not is_posed(recording):
            return self._scan_without_tf(recording, about, pointer, angles, work)
        try:
            scan = scan_posed(recording, self.masker, pointer.choice, work)
            if not angles or _turn_to(scan, angles):
                scan.boxes |= exact_boxes(recording)
                return scan
            doubt = "its labels contradict its TF; the labels are used, so there is no metric pose"
        except VidrecError as error:
            if isinstance(error, Cancelled | NoWeights) or not exact_boxes(recording):
                raise
            doubt = f"taught from its boxes, with no metric pose: {str(error).removeprefix(f'{path}: ')}"
        scan = scan_unposed(recording, self.network, work)
        scan.doubts.append(doubt)
        if not angles:
            indices, cameras = camera_path(recording)
            offsets = cameras[:, :3, 3] - circled_point(cameras)[0]
            scan.viewpoints = dict(zip(indices.tolist(), map(Viewpoint.from_direction, offsets), strict=True))
        return scan

    def _scan_without_tf(
        self, recording: Recording, about: ObjectFile, pointer: Pointer, angles: dict[int, Viewpoint], work: Work
    ) -> Scan:
        """By structure from motion where that can add something: angles, or to the labels' angles a metric pose."""
        if self.network is None or self._uses_papers or (angles and about.height is None):
            return scan_unposed(recording, self.network, work)
        try:
            scan = MotionScanner(self.network, self.masker).scan(recording, about.height, pointer.choice, work)
            if not angles or _turn_to(scan, angles):
                return scan
            cause = "they contradict its labels"
        except NotRecovered as error:
            cause = str(error)
        return without_poses(recording, cause, self.network, work)


def _open(path: Path, about: ObjectFile, source: SourceSettings) -> Recording:
    source = replace(source, fixed_frame=about.fixed_frame or source.fixed_frame)
    recording = open_recording(path, replace(source, fixed_frame=about.object_frame or source.fixed_frame))
    if about.object_frame:
        if not recording.fixed_frame:
            raise VidrecError(f"{path}: object_frame cannot be used: {recording.why_no_tf}")
        _stand_upright(recording, recording.fixed_frame, source.fixed_frame)
    return recording


def _stand_upright(recording: Recording, carrier: str, fixed_frame: str) -> None:
    """Teach in the carrier's frame, tilted so that z is up at the start: a gripper's z seldom is."""
    try:
        room = recording.tf.fixed_frame(recording.frame_id, fixed_frame)
    except TransformError:
        return  # a tree that hangs from the camera, as a marker detector's does, doesn't know which way is up
    poses = (recording.tf.find(carrier, room, stamp) for stamp in recording.stamps)
    if (carrier_from_room := next((pose for pose in poses if pose is not None), None)) is None:
        return
    tilt = rigid(rotation_between(UP, carrier_from_room[:3, 2]))
    recording.tf.add(carrier, UPRIGHT_FRAME, 0, [0, 0, 0, *quaternion_of(tilt)], static=True)
    recording.fixed_frame = UPRIGHT_FRAME


def _turn_to(scan: Scan, angles: dict[int, Viewpoint]) -> bool:
    """Turn the object frame about z to fit the labels, if they then agree with TF."""
    if not (both := sorted(angles.keys() & scan.viewpoints)):
        return False
    given, found = (np.array([source[index].direction for index in both]) for source in (angles, scan.viewpoints))
    turn = about_z(float(np.angle(np.sum((given[:, :2] @ (1, 1j)) * (found[:, :2] @ (1, -1j))))))
    if np.median(np.sum(given * (found @ turn[:3, :3].T), 1)) < math.cos(LABELS_AGREE):
        return False
    scan.reframe(turn)
    scan.viewpoints |= angles
    return True
