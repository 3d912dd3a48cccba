"""A blocking client of the `locate` action, for scripts."""

from __future__ import annotations

from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future

from vidrec_ros.action import Locate
from vidrec_ros.errors import VidrecError
from vidrec_ros.nodes.discovery import ask_until_answered, wait_for_discovery

CONNECT_TIMEOUT = 10.0  # seconds


class NotLocated(VidrecError):
    def __init__(self, reason: int, message: str, result: Locate.Result | None = None) -> None:
        super().__init__(message)
        self.result = result or Locate.Result(reason=reason, message=message)  # it may have next_views
        self.reason = reason  # one of the constants of Locate.Result


class LocateClient:
    """Spins a node of its own, so it also works inside another node's callback. Call `rclpy.init` first."""

    def __init__(self, action: str = "locate", *, context: Context | None = None) -> None:
        self._node = Node("locate_client", context=context, start_parameter_services=False)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self._node)
        self._action, self._client = action, ActionClient(self._node, Locate, action)

    def locate(self, class_name: str = "", frame_id: str = "", timeout: float = 5.0, **goal: Any) -> Locate.Result:
        """A steady pose from images newer than this call, or NotLocated. `goal` sets the goal's other fields."""
        if not wait_for_discovery(self._client, self._executor, CONNECT_TIMEOUT):
            raise NotLocated(Locate.Result.NOT_READY, f"no recognizer offers the action {self._action}")
        request = Locate.Goal(class_name=class_name, frame_id=frame_id, timeout=float(timeout), **goal)
        sent = self._client.send_goal_async(request)
        self._executor.spin_until_future_complete(sent, CONNECT_TIMEOUT)
        finished = ask_until_answered(_answer_of(sent).get_result_async, self._executor, timeout + CONNECT_TIMEOUT)
        result = _answer_of(finished).result
        if not result.success:
            raise NotLocated(result.reason, result.message, result)
        return result

    def grasp(self, class_name: str, name: str, frame_id: str = "", timeout: float = 5.0) -> PoseStamped:
        """Where the tool frame must go for the class's grasp of this name."""
        result = self.locate(class_name, frame_id, timeout)
        grasps = {grasp.name: grasp.pose for grasp in result.object.grasps}
        if name not in grasps:
            known = f"it has {', '.join(grasps) or 'none'}"
            raise NotLocated(Locate.Result.BAD_REQUEST, f"the {class_name} has no grasp {name!r}; {known}")
        return PoseStamped(header=result.header, pose=grasps[name])

    def close(self) -> None:
        self._client.destroy()
        self._node.destroy_node()


def _answer_of(future: Future) -> Any:
    if not future.done():
        raise NotLocated(Locate.Result.NOT_READY, "the recognizer stopped answering")
    return future.result()
