"""The `recognizer` executable: images, trajectories, calibration and TF in; objects out."""

from __future__ import annotations

import time
from collections import deque
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2DArray

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame, ObjectPose, Tracks
from vidrec_ros.geometry import Box, Camera, Pose, invert
from vidrec_ros.msg import FeatureTracks, ObjectPoseArray
from vidrec_ros.nodes.camera_node import CameraNode, reporting
from vidrec_ros.nodes.depth_input import DepthInput
from vidrec_ros.nodes.grasp_markers import GraspMarkers
from vidrec_ros.nodes.health import ERROR, OK, WARN
from vidrec_ros.nodes.inputs import Input, Offer
from vidrec_ros.nodes.locate import Locator
from vidrec_ros.nodes.messages import header_at, hints_from, object_message, tracks_from
from vidrec_ros.nodes.model_file import ModelFile
from vidrec_ros.nodes.node_settings import InputSettings, LiveSettings
from vidrec_ros.nodes.outputs import Outputs
from vidrec_ros.nodes.planning import Planning
from vidrec_ros.nodes.process import run
from vidrec_ros.nodes.sensor import Sensor
from vidrec_ros.nodes.sim_time import now_of
from vidrec_ros.nodes.track_ids import TrackIds
from vidrec_ros.nodes.transforms import Transforms
from vidrec_ros.nodes.waiting import Waiting
from vidrec_ros.objects.model import Model
from vidrec_ros.recognition.detection.search_process import SearchProcess
from vidrec_ros.recognition.recognizer import Recognizer
from vidrec_ros.recognition.tracks.pose_estimate import STRAY
from vidrec_ros.recordings.optics import Optics
from vidrec_ros.settings import RecognizerSettings, SourceSettings, TrackerSettings
from vidrec_ros.srv import LoadModel
from vidrec_ros.tf.buffer import TransformError, frame_name, stamp_of
from vidrec_ros.tracking.klt import Tracker

HINT_AGE_NS = 500_000_000  # a detector's boxes come after their image, and still serve this much later
CORE_PARAMETERS = {"background_search", *(it.name for it in fields(RecognizerSettings) + fields(TrackerSettings))}
DEPTH_PARAMETERS = {"depth_topic", "transport", "rectified", "trust_camera_info"}


class RecognizerNode(CameraNode):
    def __init__(self) -> None:
        super().__init__("recognizer")
        self._models = ModelFile(self.parameters[LiveSettings])
        self._transforms = Transforms(self, self.parameters[SourceSettings].tf_topic)
        self._outputs = Outputs(self, self._transforms)
        self._planning = Planning(self.parameters, self._models)
        self._locator = Locator(self, self._transforms, self._models, self._planning)
        self._grasp_markers = GraspMarkers(self, self._planning)
        self._searcher: SearchProcess | None = None
        self._core: Recognizer | None = None
        self._track_ids = TrackIds()
        self._run_id: int | None = None
        self._sensor = Sensor(self._transforms.buffer)
        self._depth = self._depth_input()
        self._boxes: deque[Detection2DArray] = deque(maxlen=10)
        self.create_service(LoadModel, "load_model", self._load_model)
        self.create_service(Trigger, "reset", self._reset)
        self.autostart()

    @reporting
    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        """A node without a model stays up, to say so and to be given one."""
        if self._core is None and self.parameters[LiveSettings].model:
            try:
                self.reconfigure({"model"})
            except (VidrecError, OSError) as error:
                self._models.why_none = f"no model: {error}"
        return TransitionCallbackReturn.SUCCESS

    @reporting
    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._core = self._models.model = None
        self._replace_searcher(None)
        return TransitionCallbackReturn.SUCCESS

    def open_inputs(self) -> None:
        super().open_inputs()
        self.room.needs_tracks = not self.parameters[LiveSettings].own_tracker
        for name, kind in {"camera_info": CameraInfo, "boxes": Detection2DArray}.items():
            self.inputs[name] = Input(self, [Offer.of(self.resolve_topic_name(name), kind)])
        if self.room.needs_tracks:
            tracks = [Offer.of(self.resolve_topic_name("feature_tracks"), FeatureTracks)]
            self.inputs["feature_tracks"] = Input(self, tracks, self.step)

    def close_inputs(self) -> None:
        super().close_inputs()
        self._depth.close()

    def reconfigure(self, names: set[str]) -> None:
        depth = self._depth_input() if names & DEPTH_PARAMETERS else self._depth
        if "model" in names:
            self._models.load(self.parameters[LiveSettings].model, self._take_up)
            self._locator.forget()
            self.get_logger().info(f"model loaded: {', '.join(self._models.classes)}")
        elif self._models.model and names & CORE_PARAMETERS:
            self._take_up(self._models.model)
        if depth is not self._depth:
            self._depth.close()
            self._depth = depth
        if names - {"pose_class", "tf_timeout", "target_frame"}:
            self.restart()
            self._outputs.follower.restart()

    def restart(self) -> None:
        self._tracker = Tracker(self.parameters[TrackerSettings])
        self._locator.restart()
        self._track_ids.restart()
        if self._core:
            self._core.reset()

    def time_went_back(self) -> None:
        super().time_went_back()
        self._transforms.images_went_back()
        self._sensor.forget_arrivals()
        self._locator.forget()
        self._boxes.clear()

    def admit(self, waiting: Waiting) -> None:
        super().admit(waiting)
        self._depth.queue.add_image(waiting.stamp_ns)

    def receive(self) -> None:
        super().receive()
        if self.room.needs_tracks:
            for tracks in self.inputs["feature_tracks"].take():
                self.room.add_tracks(stamp_of(tracks), tracks)
        if paired := self.room.paired:
            self._receive_context()
            self._depth.receive()
            camera, requested = self._frame_of(paired[-1]), self.parameters[SourceSettings].fixed_frame
            self._sensor.add_arrival(self._last_stamp or 0, now_of(self).nanoseconds, camera, requested)

    def is_ready(self, waiting: Waiting) -> bool:
        live, camera = self.parameters[LiveSettings], self._frame_of(waiting)
        waited = time.monotonic() - waiting.arrived_at
        if waited >= live.tf_timeout:
            return True
        needed = {live.target_frame, *self._locator.frames}
        with suppress(TransformError):
            needed.add(self._fixed_frame(camera))
        patience = round(live.tf_timeout * 1e9)
        return not any(self._transforms.is_coming(it, camera, waiting.stamp_ns, patience) for it in needed - {""})

    def process(self, frame: Frame, waiting: Waiting) -> None:
        if self._core is None:
            return
        tracks = self._tracks(frame, waiting.tracks)
        optics = Optics(self.parameters[SourceSettings], self.resolve_topic_name("image"), frame.frame_id)
        frame = replace(frame, frame_id=self._sensor.frame_id(optics))
        fixed_frame, fixed_from_camera = self._camera_pose(frame)
        is_fixed = bool(fixed_frame) and self._transforms.buffer.newest(fixed_frame, frame.frame_id) is None
        frame = replace(frame, fixed_from_camera=fixed_from_camera, camera_is_fixed=is_fixed)
        camera, why_uncalibrated = self._camera(frame, optics)
        if doubt := self._sensor.doubt(frame, fixed_frame):
            self.health.report("timing", f"no pose is graspable: {doubt}")
            frame = replace(frame, fixed_from_camera=None)
        frame = replace(frame, camera=camera, doubt=doubt if camera else why_uncalibrated)
        frame = self._depth.attach(frame, optics.frame_id)
        objects = self._track_ids.renumbered(self._core.process(frame, tracks, self._hints(frame)))

        published = self._publish(frame, objects, fixed_frame)
        self._locator.observe(frame, objects, published, fixed_frame, why_uncalibrated)
        self._outputs.draw(frame, objects, tracks)
        self._grasp_markers.draw(frame, objects, fixed_frame)
        if self._core.tf_fault:
            self.health.report("frozen", f"no pose is graspable: {self._core.tf_fault}", ERROR)
        if (stray := max((found.tf_disagreement or 0 for found in objects if not found.graspable), default=0)) > STRAY:
            advice = "check the hand-eye calibration and the stamps"
            self.health.report("disagreement", f"the images disagree with TF by {1000 * stray:.0f} mm; {advice}")

    def check(self) -> None:
        self._transforms.follow_the_camera()
        self._receive_context()
        self._locator.check()
        if not self.inputs:
            return
        self._depth.check()
        pose_class = self.parameters[LiveSettings].pose_class
        if self._core is None:
            self.health.report("model", self._models.why_none, ERROR)
        elif pose_class not in ("", *self._models.classes):
            self.health.report("class", f"pose_class {pose_class!r} is not one of {', '.join(self._models.classes)}")
        if self.room.needs_tracks and not self.inputs["image"].silent:
            if (tracks := self.inputs["feature_tracks"]).silent:
                self.health.report("tracks", f"no tracks: {tracks.why_silent()}; run the tracker, or set own_tracker")
            elif self.room.unmatched:
                self.health.report("stamps", "no tracks match the images' stamps; give both nodes the same camera")

    def _depth_input(self) -> DepthInput:
        source, transport = self.parameters[SourceSettings], self.parameters[InputSettings].transport
        return DepthInput(self, self.health, source, transport, self._transforms.buffer)

    def _take_up(self, model: Model) -> None:
        settings = self.parameters[RecognizerSettings]
        in_background = self.parameters[LiveSettings].background_search and model.settings.finder == "search"
        searcher = SearchProcess(model, settings.provider) if in_background else None
        self._core = Recognizer(model, settings, executor=searcher)
        self._replace_searcher(searcher)

    def _replace_searcher(self, searcher: SearchProcess | None) -> None:
        if self._searcher:
            self._searcher.close()
        self._searcher = searcher

    def _receive_context(self) -> None:
        if paired := self.room.paired:
            self._transforms.camera = self._frame_of(paired[-1])
        named = self.parameters[SourceSettings].fixed_frame, self.parameters[LiveSettings].target_frame
        self._transforms.update([*named, *self._locator.frames])
        if self.inputs:
            self._sensor.add_infos(self.inputs["camera_info"].take())
            self._boxes.extend(self.inputs["boxes"].take())

    def _tracks(self, frame: Frame, message: Any) -> Tracks:
        if message is None:
            return self._tracker.update(frame)
        tracks = tracks_from(message, frame)
        if message.run_id != self._run_id:
            self._run_id = message.run_id
            self.restart()
        return tracks

    def _camera(self, frame: Frame, optics: Optics) -> tuple[Camera | None, str]:
        """The intrinsics, or why there are none."""
        try:
            if not self._sensor.has_info:
                raise VidrecError(self.inputs["camera_info"].why_silent())
            return self._sensor.camera(optics, frame), ""
        except VidrecError as error:
            if self._sensor.has_info or self.inputs["camera_info"].silent:
                self.health.report("calibration", f"no calibration, so no metric poses: {error}")
            return None, str(error)

    def _frame_of(self, waiting: Waiting) -> str:
        """For timing, in which a body frame serves as well as its optical one."""
        return self.parameters[SourceSettings].optical_frame or waiting.image.header.frame_id

    def _fixed_frame(self, camera: str) -> str:
        return self._transforms.buffer.fixed_frame(camera, self.parameters[SourceSettings].fixed_frame)

    def _camera_pose(self, frame: Frame) -> tuple[str, Pose | None]:
        try:
            fixed_frame = self._fixed_frame(frame.frame_id)
            return fixed_frame, self._transforms.buffer.lookup(fixed_frame, frame.frame_id, frame.stamp_ns)
        except TransformError as error:
            # A camera on no robot at all is no fault.
            expected = self._transforms.buffer.frames or self.parameters[SourceSettings].fixed_frame
            advice = self._transforms.advice()
            self.health.report("tf", f"working without TF: {error}{advice}", WARN if expected or advice else OK)
            return "", None

    def _hints(self, frame: Frame) -> list[Box]:
        """The newest boxes that are not from a later frame. Each message serves once."""
        newest = None
        while self._boxes and stamp_of(self._boxes[0]) <= frame.stamp_ns:
            newest = self._boxes.popleft()
        return hints_from(newest, frame) if newest and frame.stamp_ns - stamp_of(newest) <= HINT_AGE_NS else []

    def _publish(self, frame: Frame, objects: list[ObjectPose], fixed_frame: str) -> ObjectPoseArray:
        target, target_from_camera = frame_name(self.parameters[LiveSettings].target_frame) or frame.frame_id, None
        try:
            target_from_camera = self._transforms.buffer.lookup(target, frame.frame_id, frame.stamp_ns)
        except TransformError as error:
            self.health.report("target", f"metric poses are withheld: {error}{self._transforms.advice()}")
        grasps = self._planning.planner.clear_of_support
        message = ObjectPoseArray(
            header=header_at(frame.stamp_ns, target),
            camera_frame=frame.frame_id,
            objects=[object_message(it, target_from_camera, grasps(it, frame)) for it in objects],
        )
        fixed_from_target = None
        if frame.fixed_from_camera is not None and target_from_camera is not None:
            fixed_from_target = frame.fixed_from_camera @ invert(target_from_camera)
        self._outputs.publish(message, self.parameters[LiveSettings].pose_class, fixed_frame, fixed_from_target)
        return message

    def _load_model(self, request: LoadModel.Request, response: LoadModel.Response) -> LoadModel.Response:
        (result,) = self.set_parameters([Parameter("model", value=request.path)])
        message = result.reason or f"loaded {request.path}"
        return LoadModel.Response(success=result.successful, message=message, classes=self._models.classes)

    def _reset(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.restart()
        self._locator.forget()
        return Trigger.Response(success=True, message="all objects are forgotten")


def main() -> None:
    run(RecognizerNode)
