"""The `locate` action, and the service that saves a grasp relative to one of its results."""

from __future__ import annotations

import time
import traceback
from dataclasses import dataclass

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future

from vidrec_ros.action import Locate
from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame, ObjectPose
from vidrec_ros.geometry import invert
from vidrec_ros.grasping.planner import GraspPlanner
from vidrec_ros.msg import ObjectPoseArray
from vidrec_ros.nodes.camera_node import CameraNode
from vidrec_ros.nodes.locate_result import Sight, completed
from vidrec_ros.nodes.located import Located, Results
from vidrec_ros.nodes.messages import pose_message
from vidrec_ros.nodes.model_file import ModelFile
from vidrec_ros.nodes.node_settings import LiveSettings
from vidrec_ros.nodes.planning import Planning
from vidrec_ros.nodes.process import waking_future
from vidrec_ros.nodes.sim_time import now_of
from vidrec_ros.nodes.steadiness import Reason, Steadiness
from vidrec_ros.nodes.transforms import Transforms
from vidrec_ros.objects.grasps import scaled_grasp
from vidrec_ros.srv import SaveGrasp
from vidrec_ros.tf.buffer import TransformError, frame_name

MAX_REQUESTS = 32


@dataclass(eq=False)
class Request:
    handle: ServerGoalHandle
    frame_id: str  # empty: the camera's
    steadiness: Steadiness
    since_ns: int
    asked_at: float
    result: Future
    told: int = -1  # the reason that feedback last gave
    sight: Sight | None = None  # of the latest frame, if it was of use


class Locator:
    def __init__(self, node: CameraNode, transforms: Transforms, models: ModelFile, planning: Planning) -> None:
        self._node, self._transforms, self._models, self._planning = node, transforms, models, planning
        self._requests: list[Request] = []
        self._results = Results()
        self._server = ActionServer(
            node,
            Locate,
            "locate",
            self._serve,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )
        node.create_service(SaveGrasp, "save_grasp", self._save_grasp)

    @property
    def frames(self) -> set[str]:
        """The TF frames that open requests need."""
        return {request.frame_id for request in self._requests}

    def restart(self) -> None:
        for request in self._requests:
            request.steadiness.restart()
            request.sight = None

    def forget(self) -> None:
        """The results so far no longer say where an object is."""
        self._results.end()

    def observe(
        self,
        frame: Frame,
        objects: list[ObjectPose],
        published: ObjectPoseArray,
        fixed_frame: str,
        why_uncalibrated: str,
    ) -> None:
        tf_frames = {found.track_id: found.tf_frame for found in published.objects}
        for request in list(self._requests):
            steadiness, frame_id = request.steadiness, request.frame_id or frame.frame_id
            request.sight = None
            request.since_ns = min(request.since_ns, now_of(self._node).nanoseconds)  # a bag may have looped
            if frame.stamp_ns <= request.since_ns:
                age = f"{(request.since_ns - frame.stamp_ns) / 1e9:.1f} s before the request"
                steadiness.why_not = Reason.NO_IMAGES, f"the newest image is from {age}; check use_sim_time and clocks"
                continue
            try:
                result_from_camera = self._transforms.buffer.lookup(frame_id, frame.frame_id, frame.stamp_ns)
            except TransformError as error:
                steadiness.why_not = Reason.NO_TRANSFORM, f"{error}{self._transforms.advice()}"
                continue
            steadiness.observe(objects, result_from_camera, why_uncalibrated)
            steady, withheld = steadiness.steady, steadiness.withheld
            if request.handle.request.all_instances:
                is_over = steadiness.has_watched(frame.stamp_ns)
            elif is_over := bool(steady):
                steady, withheld = steady[:1], []
            request.sight = Sight(
                frame, objects, tf_frames, fixed_frame, frame_id, result_from_camera, steady, withheld
            )
            if is_over:
                self._answer(request, request.sight)

    def _answer(self, request: Request, sight: Sight) -> None:
        """With what this frame shows."""
        if sight.steady:
            names = ", the ".join(found.class_name for found in sight.steady)
            result = Locate.Result(success=True, message=f"found the {names}")
        else:
            reason, message = request.steadiness.why_not
            result = Locate.Result(reason=reason, message=message)
        self._close(request, result)
        for found in sight.steady:
            self._remember(request, found, sight.frame, sight.fixed_frame)
        self._planning.worker.submit(self._complete, request, result, sight, self._planning.planner)

    def _complete(self, request: Request, result: Locate.Result, sight: Sight, planner: GraspPlanner) -> None:
        try:
            result = completed(result, sight, planner, request.handle.request.with_meshes)
        except Exception as error:  # the caller must get an answer
            self._node.get_logger().error(traceback.format_exc())
            result = Locate.Result(reason=Reason.NOT_READY, message=f"internal fault; please report it: {error!r}")
        request.result.set_result(result)

    def _remember(self, request: Request, found: ObjectPose, frame: Frame, fixed_frame: str) -> None:
        if frame.fixed_from_camera is None or found.size is None:
            self._results.end(found.class_name)
            return
        place = fixed_frame, frame.fixed_from_camera @ found.pose, float(min(found.size))
        located = Located(found.class_name, found.track_id, *place, request.asked_at, time.monotonic(), found.scale)
        clients = self._node.count_subscribers(f"{self._node.resolve_topic_name('locate')}/_action/feedback")
        self._results.add(located, clients)

    def check(self) -> None:
        for request in list(self._requests):
            obstacle = self._obstacle()
            reason, message = obstacle or request.steadiness.why_not
            is_late = time.monotonic() > request.asked_at + request.handle.request.timeout
            if request.handle.is_cancel_requested:
                self._finish(request, Locate.Result(reason=Reason.CANCELLED, message="cancelled"))
            elif is_late and request.sight and not obstacle:
                self._answer(request, request.sight)
            elif is_late:
                self._finish(request, Locate.Result(reason=reason, message=message))
            elif reason != request.told:
                request.told = reason
                request.handle.publish_feedback(Locate.Feedback(reason=reason, message=message))

    def _obstacle(self) -> tuple[int, str] | None:
        if not self._node.inputs:
            return Reason.NOT_READY, self._node.failure or "the recognizer is not active"
        if self._models.model is None:
            return Reason.NOT_READY, self._models.why_none
        for name in ("image", "feature_tracks"):
            if (source := self._node.inputs.get(name)) and source.silent:
                return Reason.NO_IMAGES, source.why_silent()
        return None

    async def _serve(self, handle: ServerGoalHandle) -> Locate.Result:
        result = self._open(handle)
        if isinstance(result, Future):
            result = await result
        if result.success:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return result

    def _open(self, handle: ServerGoalHandle) -> Locate.Result | Future:
        self._results.asked_again()
        goal = handle.request
        if (obstacle := self._obstacle()) and obstacle[0] == Reason.NOT_READY:
            return Locate.Result(reason=Reason.NOT_READY, message=obstacle[1])
        if len(self._requests) >= MAX_REQUESTS:
            return Locate.Result(reason=Reason.NOT_READY, message=f"{MAX_REQUESTS} requests are already open")
        try:
            steadiness = Steadiness(goal, self._models.classes)
        except VidrecError as error:
            return Locate.Result(reason=Reason.BAD_REQUEST, message=str(error))
        frame_id = frame_name(goal.frame_id or self._node.parameters[LiveSettings].target_frame)
        now_ns, asked_at = now_of(self._node).nanoseconds, time.monotonic()
        self._requests.append(Request(handle, frame_id, steadiness, now_ns, asked_at, waking_future(self._node)))
        return self._requests[-1].result

    def _finish(self, request: Request, result: Locate.Result) -> None:
        self._close(request, result)
        request.result.set_result(result)

    def _close(self, request: Request, result: Locate.Result) -> None:
        if not result.success:
            self._results.end(request.handle.request.class_name)
        self._requests.remove(request)

    def _save_grasp(self, request: SaveGrasp.Request, response: SaveGrasp.Response) -> SaveGrasp.Response:
        try:
            last = self._results.newest(request.class_name, request.track_id)
            now_ns = now_of(self._node).nanoseconds
            fixed_from_tool = self._transforms.current(last.fixed_frame, request.tool_frame, now_ns)
            self._results.check_meant(request.class_name, request.track_id, fixed_from_tool)
            grasp = scaled_grasp(invert(last.fixed_from_object) @ fixed_from_tool, 1 / last.scale)
            self._models.save_grasp(last.class_name, request.name, grasp)
        except (VidrecError, OSError) as error:
            return SaveGrasp.Response(message=str(error))
        message = f"saved the {last.class_name}'s grasp {request.name!r}"
        return SaveGrasp.Response(success=True, message=message, class_name=last.class_name, pose=pose_message(grasp))
