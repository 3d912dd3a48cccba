"""COLMAP's mapper. No other module knows of it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from vidrec_ros.geometry import Array, Camera, invert, rigid
from vidrec_ros.teaching.sfm.matching import MAX_ERROR, matches_between
from vidrec_ros.teaching.sfm.reconstruction import Reconstruction
from vidrec_ros.teaching.sfm.shots import Keypoints, Shot
from vidrec_ros.teaching.sfm.signals import keeping_sigterm
from vidrec_ros.teaching.work import Work

with keeping_sigterm():
    import pycolmap

CORNER = 0.5  # COLMAP counts pixels from the image's corner
VERIFYING = {"ransac": {"random_seed": 0, "min_num_trials": 20, "max_num_trials": 200}}
MAPPING = {
    "num_threads": 1,  # so that the answer is always the same
    "random_seed": 0,
    "extract_colors": False,
    "max_num_models": 4,
    "init_num_trials": 30,
    "structure_less_registration_fallback": False,
    "ba_global_frames_ratio": 1.4,
    "ba_global_points_ratio": 1.4,
    "ba_global_max_refinements": 2,
    "ba_global_max_num_iterations": 20,
    "ba_local_max_refinements": 1,
    "ba_local_max_num_iterations": 8,
    "mapper": {"init_min_num_inliers": 50, "abs_pose_min_num_inliers": 15, "abs_pose_max_error": 3 * MAX_ERROR},
}

pycolmap.logging.minloglevel, pycolmap.logging.logtostderr = 3, True  # it would report every step, also into files


class Mapper:
    """Keeps its matches in the folder. A shot's id is one more than its place."""

    def __init__(self, folder: Path, shots: Sequence[Shot], keypoints: Sequence[Keypoints], work: Work) -> None:
        self._folder, self._shots, self._keypoints, self._work = folder, shots, keypoints, work
        self._database = folder / "matches.db"
        self._is_calibrated = all(shot.camera for shot in shots)
        self._matched: set[tuple[int, int]] = set()
        self._database.unlink(missing_ok=True)
        with pycolmap.Database.open(self._database) as database:
            sizes = {shot.full_size: shot for shot in shots}
            cameras = {size: database.write_camera(self._first_camera(shot)) for size, shot in sizes.items()}
            for number, (shot, found) in enumerate(zip(shots, keypoints, strict=True)):
                image = database.write_image(pycolmap.Image(name=str(number), camera_id=cameras[shot.full_size]))
                database.write_keypoints(image, self._pixels(shot, found).astype(np.float32))

    def match(self, pairs: Collection[tuple[int, int]]) -> None:
        new = sorted(set(pairs) - self._matched)
        self._matched.update(new)
        found = self._work.map(lambda pair: matches_between(*(self._keypoints[number] for number in pair)), new)
        linked = {pair: matches for pair, matches in zip(new, found, strict=True) if len(matches)}
        with pycolmap.Database.open(self._database) as database:
            for (first, second), matches in linked.items():
                database.write_matches(first + 1, second + 1, matches)
        listing = self._folder / "pairs.txt"
        listing.write_text("".join(f"{first} {second}\n" for first, second in linked))
        pycolmap.verify_matches(self._database, listing, pycolmap.TwoViewGeometryOptions(VERIFYING))

    def reconstruct(self) -> Reconstruction | None:
        """The largest piece that hangs together."""
        lens = dict.fromkeys(("ba_refine_focal_length", "ba_refine_extra_params"), not self._is_calibrated)
        options = pycolmap.IncrementalPipelineOptions(MAPPING | lens)
        pieces = pycolmap.incremental_mapping(
            self._database, self._folder, self._folder, options, next_image_callback=self._work.go_on
        )
        return self._read(max(pieces.values(), key=lambda piece: piece.num_reg_images())) if pieces else None

    def _first_camera(self, shot: Shot) -> pycolmap.Camera:
        height, width = shot.grey.shape
        if shot.camera and self._is_calibrated:
            model, parameters = "SIMPLE_PINHOLE", [shot.camera.focal / shot.reduction, width / 2, height / 2]
        else:
            model, parameters = "SIMPLE_RADIAL", [Camera.nominal(width, height).focal, width / 2, height / 2, 0]
        known = self._is_calibrated
        return pycolmap.Camera(model=model, width=width, height=height, params=parameters, has_prior_focal_length=known)

    def _pixels(self, shot: Shot, found: Keypoints) -> Array:
        """A known lens is taken out here, so that all its models are served alike."""
        pixels = found.pixels + CORNER
        if not (shot.camera and self._is_calibrated):
            return pixels
        rays = shot.camera.rays(pixels * shot.reduction - CORNER)
        return rays[:, :2] * shot.camera.focal / shot.reduction + np.divide(shot.grey.shape[::-1], 2)

    def _read(self, piece: pycolmap.Reconstruction) -> Reconstruction:
        poses, lenses, ratios = {}, {}, [np.zeros(0)]
        for image in (piece.images[number] for number in sorted(piece.reg_image_ids())):
            shot, matrix = self._shots[int(image.name)], image.cam_from_world().matrix()
            poses[shot.index] = invert(rigid(matrix[:, :3], matrix[:, 3]))
            if not self._is_calibrated:
                lenses[shot.full_size] = _lens(piece.cameras[image.camera_id], shot.reduction)
            if shot.depth is not None:
                seen = image.get_observation_point2D_idxs()
                points = np.array([piece.points3D[image.points2D[number].point3D_id].xyz for number in seen])
                columns, rows = self._keypoints[int(image.name)].pixels[seen].astype(int).T
                ratios.append(shot.depth[rows, columns] / (points.reshape(-1, 3) @ matrix[2, :3] + matrix[2, 3]))
        points = np.array([point.xyz for point in piece.points3D.values() if point.track.length() > 2]).reshape(-1, 3)
        error = piece.compute_mean_reprojection_error()
        return Reconstruction(poses, lenses, points, np.concatenate(ratios), error, len(self._shots))


def _lens(camera: pycolmap.Camera, reduction: float) -> Camera:
    """For the whole frame."""
    focal, x, y = camera.params[:3] * reduction
    matrix = np.array([[focal, 0, x - CORNER], [0, focal, y - CORNER], [0, 0, 1]])
    return Camera(matrix, np.array([camera.params[3], 0, 0, 0, 0]))
