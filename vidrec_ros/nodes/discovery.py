"""A client may discover a server before the server has discovered it. Until then, Fast DDS drops the answers."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable

from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.executors import Executor
from rclpy.task import Future
from unique_identifier_msgs.msg import UUID

FIRST_PATIENCE = 1.0  # seconds until a request is repeated; it doubles each time


def wait_for_discovery(client: ActionClient, executor: Executor, timeout: float) -> bool:
    """Whether the server's answers arrive. A goal must not be sent twice, so this cancels one that never was."""
    no_goal = ClientGoalHandle(client, UUID(uuid=list(uuid.uuid4().bytes)), None)
    return client.wait_for_server(timeout) and ask_until_answered(no_goal.cancel_goal_async, executor, timeout).done()


def ask_until_answered(ask: Callable[[], Future], executor: Executor, timeout: float) -> Future:
    """For a request that may be repeated. The future is done, unless the time is up."""
    deadline, patience = time.monotonic() + timeout, FIRST_PATIENCE
    while True:
        answer = ask()
        left = max(deadline - time.monotonic(), 0.0)
        executor.spin_until_future_complete(answer, min(patience, left))
        if answer.done() or left <= patience:
            return answer
        patience *= 2
