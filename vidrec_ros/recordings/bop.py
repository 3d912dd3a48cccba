"""A scene folder in BOP's layout as a recording of unrelated stills."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import cached_property, partial
from pathlib import Path

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame, Label
from vidrec_ros.geometry import Array, Pose, invert
from vidrec_ros.recordings.bop_files import (
    CAMERAS_FILE,
    TRUTH_FILE,
    VISIBILITY_FILE,
    Annotation,
    as_id,
    obj_id_of,
    object_name,
    read_annotations,
    read_cameras,
)
from vidrec_ros.recordings.depth_images import to_metres
from vidrec_ros.recordings.images import decode_depth_file
from vidrec_ros.recordings.media import IMAGE_SUFFIXES, read_image
from vidrec_ros.recordings.recording import Decoder, Recording, visible_entries

STILL_PERIOD_NS = 10 * 10**9  # so long that a recognizer carries nothing from one image to the next
WORLD = "world"
WHOLLY_VISIBLE = 0.9


def is_scene(path: Path) -> bool:
    """A scene that lacks some of its files is one too, so that the error can name them."""
    return path.is_dir() and ((path / TRUTH_FILE).exists() or any(path.glob("scene_camera*.json")))


def scene_files(scene: Path) -> Iterator[Path]:
    yield from (scene / name for name in (CAMERAS_FILE, TRUTH_FILE, VISIBILITY_FILE))
    for folder in ("rgb", "gray", "depth"):
        yield from _numbered_images(scene / folder).values()


class BopScene(Recording):
    """Its camera poses give the objects' away, so only `camera_pose` has them, for teaching: no frame does."""

    kind = "BOP scene"
    stills = True

    def __init__(self, path: Path, fixed_frame: str = "", with_depth: bool = True) -> None:
        super().__init__(path)
        self._cameras = read_cameras(path)
        self.files = _numbered_images(path / "rgb") or _numbered_images(path / "gray")  # by image id
        self._depth_files = _numbered_images(path / "depth") if with_depth else {}
        self.has_depth = bool(self._depth_files)
        self._bad_depth: dict[str, str] = {}  # the cause, by the file's name
        self._check_images()
        self.image_ids = sorted(self.files)  # for each frame
        self.stamps = [image_id * STILL_PERIOD_NS for image_id in self.image_ids]
        self.frame_id, self.why_uncalibrated = "camera", ""
        annotations = read_annotations(path)
        self.annotations = {  # by frame
            index: annotations[image_id] for index, image_id in enumerate(self.image_ids) if image_id in annotations
        }
        self._camera_poses: dict[int, Pose] = {}  # by image id
        self._choose_fixed_frame(fixed_frame)

    @property
    def warnings(self) -> list[str]:
        lines = super().warnings
        if self._bad_depth:
            name, cause = min(self._bad_depth.items())
            lines.append(f"{self.path}: skipped {len(self._bad_depth)} bad depth file(s); in depth/{name}, {cause}")
        return lines

    @property
    def obj_ids(self) -> list[int]:
        return sorted({one.obj_id for present in self.annotations.values() for one in present})

    @cached_property
    def labels(self) -> dict[int, Label]:
        """The label file's, or else the true boxes of the object that is the fixed frame."""
        if from_file := super().labels:
            return from_file
        shown = self.lone_annotations(obj_id_of(self.fixed_frame or ""))
        return {index: Label(box=one.box) for index, one in shown.items() if one.box and one.visible >= WHOLLY_VISIBLE}

    def lone_annotations(self, obj_id: int | None) -> dict[int, Annotation]:
        """By frame, where this object is there just once: BOP does not say which of two copies is which."""
        lone = {}
        for index, present in self.annotations.items():
            copies = [one for one in present if one.obj_id == obj_id]
            if len(copies) == 1:
                lone[index] = copies[0]
        return lone

    def camera_pose(self, stamp_ns: int) -> Pose | None:
        """That of the nearest image, as there is no path between stills."""
        return self._camera_poses.get(round(stamp_ns / STILL_PERIOD_NS))

    def calibration_of(self, index: int) -> Hashable:
        return self._cameras[self.image_ids[index]].camera.matrix.tobytes()

    def _check_images(self) -> None:
        if not self.files:
            raise VidrecError(f"{self.path}: has no numbered images in rgb/ or gray/; unpack the dataset again")
        if unknown := self.files.keys() - self._cameras.keys():
            raise VidrecError(f"{self.path / CAMERAS_FILE}: has no entry for image {min(unknown)}; add one")
        if missing := self._cameras.keys() - self.files.keys():
            self.warn(f"{len(missing)} image(s) that {CAMERAS_FILE} lists are missing; the rest is used")

    def _choose_fixed_frame(self, requested: str) -> None:
        """The requested one, else the scene's only object, else the world."""
        objects = {object_name(obj_id): self._poses_about(obj_id) for obj_id in self.obj_ids}
        in_world = {n: pose for n in self.image_ids if (pose := self._cameras[n].world_from_camera) is not None}
        choices = {name: poses for name, poses in (objects | {WORLD: in_world}).items() if poses}
        if requested and requested not in choices:
            known = f"choose from {', '.join(choices)}" if choices else "it has neither cam_R_w2c nor a lone object"
            raise VidrecError(f"{self.path}: has no frame {requested!r}; {known}")
        preferred = [requested, *objects, WORLD] if len(objects) == 1 else [requested, WORLD]
        self.fixed_frame = next((name for name in preferred if name in choices), None)
        if self.fixed_frame:
            self._camera_poses, self.why_no_tf = choices[self.fixed_frame], ""
        elif choices:
            self.why_no_tf = f"it has several objects; name one of {', '.join(choices)} as object_frame in object.yaml"
        else:
            self.why_no_tf = f"it has no cam_R_w2c in {CAMERAS_FILE}, and no lone object in {TRUTH_FILE}"

    def _poses_about(self, obj_id: int) -> dict[int, Pose]:
        """object_from_camera, by image id."""
        return {self.image_ids[index]: invert(one.pose) for index, one in self.lone_annotations(obj_id).items()}

    def _decoders(self) -> Iterator[Decoder]:
        return (partial(read_image, self.files[image_id], upright=False) for image_id in self.image_ids)

    def _frame(self, index: int, image: Array) -> Frame:
        image_id = self.image_ids[index]
        camera, depth = self._cameras[image_id].camera, self._depth(image_id, image)
        return Frame(image, self.stamps[index], index, camera, frame_id=self.frame_id, depth=depth)

    def _depth(self, image_id: int, image: Array) -> Array | None:
        """A bad depth file leaves its image usable."""
        if (file := self._depth_files.get(image_id)) is None:
            return None
        try:
            if (unit := self._cameras[image_id].depth_unit) is None or unit <= 0:
                raise VidrecError(f"{CAMERAS_FILE} gives it no positive depth_scale")
            counts = decode_depth_file(file.read_bytes())
            if counts.shape != image.shape[:2]:
                raise VidrecError("its size is not its image's")
        except (OSError, VidrecError) as error:
            self._bad_depth[file.name] = str(error)
            return None
        return to_metres(counts, unit)


def _numbered_images(folder: Path) -> dict[int, Path]:
    """By image id."""
    images: dict[int, Path] = {}
    for file in visible_entries(folder) if folder.is_dir() else ():
        image_id = as_id(file.stem)
        if image_id is None or file.suffix.lower() not in IMAGE_SUFFIXES:
            continue
        if image_id in images:
            raise VidrecError(f"{file}: has the same id as {images[image_id].name}; remove one of them")
        images[image_id] = file
    return images
