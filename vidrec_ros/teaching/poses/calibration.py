"""Check TF against the images, and correct it: the offset between their stamps, and the hand-eye transform."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import least_squares, minimize_scalar

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array, Pose, rigid, rotation_from_vector, turn_between
from vidrec_ros.recordings import Recording
from vidrec_ros.recordings.timing import MAX_LEAD
from vidrec_ros.teaching.poses.trajectories import LENGTH, Pieces

MIN_PIECES, MAX_PIECES = 60, 2500
# Seconds, radians and metres: the errors that are usual, and those past which the robot needs recalibrating.
USUAL = np.array([0.05, *[math.radians(1.5)] * 3, *[0.005] * 3])
MAX_OFFSET, MAX_TURN, MAX_SHIFT = 0.25, math.radians(5), 0.025
MAX_RESIDUAL = math.radians(0.2)
SEARCHED, SEARCH_STEP = 1.2, 0.1  # seconds of offset
STANDING = 0.004  # radians by which a trajectory's ray may turn, and count as still
USUAL_LATENCY, MAX_LATENCY = 0.02, 0.1  # seconds from an exposure to its image's arrival
HARMLESS_TURN = math.radians(2)
CLEAR_GAIN = 0.8  # trajectories drift, so a correction must shrink the residual to this share to be believed
AS_GOOD = 0.9  # and one that shrinks it to no less than this share of another's is no better
VARY = "or record again, with pauses and changes of speed"


@dataclass(frozen=True, eq=False)
class Calibration:
    offset: float = 0.0  # seconds to add to an image's stamp to find its TF
    hand_eye: Pose = field(default_factory=lambda: np.eye(4))  # published_from_true camera
    residual: float | None = None  # the median angle by which trajectories miss; None with too few of them
    outline_miss: float | None = None  # where they are too few: the share by which the worst outlines miss

    @classmethod
    def of(cls, parameters: Array, residual: float | None = None) -> Calibration:
        return cls(float(parameters[0]), rigid(rotation_from_vector(parameters[1:4]), parameters[4:]), residual)

    @property
    def turn(self) -> float:
        return turn_between(self.hand_eye, np.eye(4))

    @property
    def shift(self) -> float:
        return float(np.linalg.norm(self.hand_eye[:3, 3]))

    @property
    def size(self) -> str:
        return f"{math.degrees(self.turn):.1f}° and {self.shift * 1e3:.0f} mm"

    @property
    def moves_camera(self) -> bool:
        """By more than teaching gets wrong itself. Without trajectories, the outlines show only the sideways aim."""
        return self.residual is not None and (self.turn > math.radians(0.3) or self.shift > 0.002)

    def summary(self) -> str:
        if self.residual is not None:
            fit = f"TF fits the images to {math.degrees(self.residual):.3f}°"
        elif self.outline_miss is not None:
            fit = f"TF fits the outlines to {self.outline_miss:.0%}, and trajectories could not check it"
        else:
            return "TF was not checked"
        changes = f"its stamps by {self.offset * 1e3:.0f} ms, and hand-eye by {self.size}"
        return f"{fit}, after correcting {changes}" if self.offset or self.moves_camera else fit

    def camera_pose(self, recording: Recording, stamp_ns: int) -> Pose | None:
        pose = recording.camera_pose(stamp_ns + round(self.offset * 1e9))
        return None if pose is None else pose @ self.hand_eye


@dataclass(frozen=True, eq=False)
class Fit:
    """An offset and a hand-eye correction, laid out as USUAL is, and the median angle that they leave."""

    parameters: Array
    residual: float

    @property
    def offset(self) -> float:
        return float(self.parameters[0])

    def rivals(self, other: Fit) -> bool:
        return AS_GOOD * self.residual <= other.residual


@dataclass(frozen=True, eq=False)
class Fitter:
    recording: Recording
    pieces: Pieces

    def shifted(self, offset: float) -> Fit:
        return self._fit(np.array([offset, *np.zeros(6)]))

    def offset_alone(self) -> Fit:
        """With no prior, which would hold a large offset down."""
        offsets = np.arange(-SEARCHED, SEARCHED + SEARCH_STEP / 2, SEARCH_STEP)
        rough = min(map(self.shifted, offsets), key=lambda fit: fit.residual).offset
        search = {"bounds": (rough - SEARCH_STEP, rough + SEARCH_STEP), "method": "bounded", "options": {"xatol": 1e-3}}
        return self.shifted(minimize_scalar(self._mean_log_miss, **search).x)

    def with_hand_eye(self, offset: float, free_offset: bool = False) -> Fit:
        best = self.shifted(offset)
        first = 0 if free_offset else 1  # of the parameters that are fitted

        def parameters(scaled: Array) -> Array:
            return np.concatenate([[offset][:first], scaled * USUAL[first:]])

        def residuals(scaled: Array, typical: float) -> Array:
            """Their squares sum to Cauchy's loss of each piece, and a prior on the hand-eye correction."""
            miss = self._misses(parameters(scaled))
            squares = (_lengths(miss) / typical) ** 2 + 1e-12
            robust = np.nan_to_num(miss) * np.sqrt(np.log1p(squares) / squares)[:, None] / typical
            # Drift is common to all trajectories, so however many there are, they count as a few.
            return np.concatenate([robust.ravel(), math.sqrt(len(miss) / 50) * scaled[-6:]])

        def jacobian(scaled: Array, typical: float) -> Array:
            """The solver's own steps would be less than a stamp's nanosecond."""
            here, steps = residuals(scaled, typical), 0.01 * np.eye(len(scaled))
            return np.column_stack([(residuals(scaled + step, typical) - here) / 0.01 for step in steps])

        for _ in range(3):  # the loss narrows as the fit improves
            typical, start = best.residual, (best.parameters / USUAL)[first:]
            found = least_squares(residuals, start, jacobian, ftol=1e-3, max_nfev=6, args=(typical + 1e-9,)).x
            if (best := self._fit(parameters(found))).residual > CLEAR_GAIN * typical:
                break
        return best

    def _mean_log_miss(self, offset: float) -> float:
        """As robust as the median, whose jags hide the last milliseconds."""
        return float(np.log(_lengths(self._misses(np.array([offset, *np.zeros(6)]))) + 1e-9).mean())

    def _fit(self, parameters: Array) -> Fit:
        return Fit(parameters, float(np.median(_lengths(self._misses(parameters)))))

    def _misses(self, parameters: Array) -> Array:
        calibration = Calibration.of(parameters)
        return self.pieces.misses([calibration.camera_pose(self.recording, stamp) for stamp in self.pieces.stamps])


def calibrate(recording: Recording, pieces: Pieces) -> Calibration:
    # What stands still in the image rides on the camera or, beside a turntable, is the room.
    moving = np.flatnonzero(np.linalg.norm(pieces.rays[:, 0] - pieces.rays[:, -1], axis=1) > STANDING)
    if len(moving) < MIN_PIECES:
        if _is_late_or_early(recording, 0.0):
            raise _stamps_in_doubt(recording)
        return Calibration()
    moving = moving[:: 1 + len(moving) // MAX_PIECES]
    fitter = Fitter(recording, Pieces(pieces.stamps, pieces.starts[moving], pieces.rays[moving]))
    fit = _simplest_fit(fitter)
    calibration = Calibration.of(fit.parameters, fit.residual)
    if _is_late_or_early(recording, fit.offset):
        # It may be only latency, but the trajectories have to show that.
        fit_at = fitter.with_hand_eye if fit.parameters[1:].any() else fitter.shifted
        if fit_at(recording.timing.lag).rivals(fit):
            raise _stamps_in_doubt(recording)
    _check_limits(recording, calibration, fit.residual)
    return calibration


def _misfit(recording: Recording, cause: str) -> VidrecError:
    return VidrecError(f"{recording.path}: TF does not fit the images: {cause}")


def _lengths(misses: Array) -> Array:
    return np.nan_to_num(np.linalg.norm(misses, axis=1) / math.sqrt(LENGTH), nan=1.0)


def _simplest_fit(fitter: Fitter) -> Fit:
    plain, timed, mounted = fitter.shifted(0.0), fitter.offset_alone(), fitter.with_hand_eye(0.0)
    if plain.rivals(timed) and plain.rivals(mounted):
        return plain
    fits = [timed, mounted, fitter.with_hand_eye(timed.offset, free_offset=True)]
    best = min(fits, key=lambda fit: fit.residual)
    if best.residual > CLEAR_GAIN * plain.residual:
        return plain
    if not timed.rivals(best):
        return next(fit for fit in fits if fit.rivals(best))

    # On a spiral at one speed, an early stamp looks like a tilted camera. Only the arrivals can tell them apart.
    expected = fitter.recording.timing.lag - USUAL_LATENCY
    arrivals_agree = abs(timed.offset - expected) < abs(expected)
    if abs(timed.offset) <= MAX_LATENCY:
        return mounted if mounted.rivals(best) and not arrivals_agree else timed
    if fitter.with_hand_eye(timed.offset - math.copysign(USUAL[0], timed.offset)).rivals(timed):
        cause = _offset_of(timed.offset) + ("" if arrivals_agree else ", or else hand-eye is tilted")
        raise _misfit(fitter.recording, f"{cause}, which an orbit at one speed cannot correct; fix that, {VARY}")
    return timed


def _is_late_or_early(recording: Recording, offset: float) -> bool:
    """Whether the arrivals speak against this offset, and the camera turns enough for that to matter."""
    timing = recording.timing
    allowed_lead = MAX_LEAD if timing.fault else MAX_LATENCY
    if -allowed_lead <= timing.lag - offset <= MAX_LATENCY:
        return False
    stamps = recording.stamps[:: 1 + len(recording.stamps) // 100]
    taken = [Calibration(offset).camera_pose(recording, stamp) for stamp in stamps]
    arrived = [Calibration(timing.lag).camera_pose(recording, stamp) for stamp in stamps]
    turns = [turn_between(a, b) for a, b in zip(taken, arrived, strict=True) if a is not None and b is not None]
    return not turns or bool(np.quantile(turns, 0.75) > HARMLESS_TURN)


def _stamps_in_doubt(recording: Recording) -> VidrecError:
    return VidrecError(
        f"{recording.path}: by when they arrived, {_offset_of(recording.timing.lag)}, and the camera's motion cannot "
        f"show that they are right; fix the camera's driver or the clocks, {VARY}"
    )


def _offset_of(offset: float) -> str:
    return f"the images' stamps are {abs(offset) * 1e3:.0f} ms {'early' if offset > 0 else 'late'}"


def _check_limits(recording: Recording, calibration: Calibration, residual: float) -> None:
    if residual > MAX_RESIDUAL:
        advice = "check the stamps, the calibration and the hand-eye transform, and keep the object still"
        miss = f"the best correction still misses by {math.degrees(residual):.2f}°"
        raise _misfit(recording, f"{miss}; {recording.timing.fault or advice}")
    if abs(calibration.offset) > MAX_OFFSET:
        raise _misfit(recording, f"{_offset_of(calibration.offset)}; fix the camera's driver or the clocks")
    if calibration.turn > MAX_TURN or calibration.shift > MAX_SHIFT:
        raise _misfit(recording, f"hand-eye is off by {calibration.size}; calibrate it again")
