"""LocateClient against a server whose first answers are lost, as they are until it has discovered its caller."""

from concurrent.futures import ThreadPoolExecutor

from rclpy.action import ActionServer
from vidrec_ros.action import Locate

from vidrec_ros.nodes.client import LocateClient


class SlowToDiscover(ActionServer):
    """Leaves its very first request unanswered, and its first request for a result."""

    def __init__(self, node):
        self.goals, self.lost = [], []
        super().__init__(node, Locate, "locate", self.serve)

    def serve(self, handle):
        self.goals.append(handle.request.class_name)
        handle.succeed()
        return Locate.Result(success=True, message="found")

    def loses(self, kind):
        is_lost = kind not in self.lost
        if is_lost:
            self.lost.append(kind)
        return is_lost

    async def _execute_goal_request(self, request):
        if not self.loses("first"):
            await super()._execute_goal_request(request)

    async def _execute_cancel_request(self, request):
        if not self.loses("first"):
            await super()._execute_cancel_request(request)

    async def _execute_get_result_request(self, request):
        if not self.loses("result"):
            await super()._execute_get_result_request(request)


def test_lost_answers_cost_neither_the_result_nor_a_second_goal(rig):
    server, client = SlowToDiscover(rig.node), LocateClient(f"{rig.namespace}/locate", context=rig.context)
    with ThreadPoolExecutor(1) as script:
        result = rig.result(script.submit(client.locate, "mug"))
    client.close()
    server.destroy()
    assert (result.message, server.goals, server.lost) == ("found", ["mug"], ["first", "result"])
