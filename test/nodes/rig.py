"""Real nodes in processes of their own, and a node of the test's that talks to them over DDS."""

import itertools
import os
import signal
import subprocess
import time
from pathlib import Path

import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import get_rmw_implementation_identifier

TIMEOUT = 90  # seconds; only a failing test waits this long
IS_FAST_DDS = "fastrtps" in get_rmw_implementation_identifier()
PATIENT_SERVICES = Path(__file__).with_name("patient_services.xml")
_domains = itertools.count(os.getpid() * 17)
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"


class Process:
    def __init__(self, command, log, environment):
        self.command, self._log = command, log
        with log.open("w") as file:
            self.popen = subprocess.Popen(
                command, stdout=file, stderr=subprocess.STDOUT, env=environment, cwd=log.parent
            )

    @property
    def log(self):
        return self._log.read_text()

    @property
    def ended(self):
        return self.popen.poll() is not None

    def stop(self, number=signal.SIGTERM):
        self.popen.send_signal(number)
        try:
            return self.popen.wait(20)
        finally:
            self.popen.kill()


class Rig:
    def __init__(self, logs):
        self.domain, self.namespace = 1 + next(_domains) % 100, f"/test{os.getpid()}"
        self.environment = os.environ | {"ROS_DOMAIN_ID": str(self.domain), "ROS_LOG_DIR": str(logs)}
        for name in ("FASTRTPS", "FASTDDS"):  # versions 2 and 3 look for these where a process runs
            (logs / f"DEFAULT_{name}_PROFILES.xml").symlink_to(PATIENT_SERVICES)
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, domain_id=self.domain, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("test", namespace=self.namespace, context=self.context)
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)
        self._logs, self._processes, self._clients = logs, [], {}
        self._diagnostics = self.listen(DiagnosticArray, "/diagnostics")

    def start(self, executable, remap=(), **parameters):
        """Run one of the package's nodes in the rig's namespace."""
        arguments = [word for rule in remap for word in ("-r", rule)]
        for name, value in parameters.items():
            text = yaml.safe_dump(
                [os.fspath(value) if isinstance(value, os.PathLike) else value], default_flow_style=True, width=9999
            )
            arguments += ["-p", f"{name}:={text.strip()[1:-1]}"]
        return self.run([executable, "--ros-args", "-r", f"__ns:={self.namespace}", *arguments])

    def run(self, command):
        log = self._logs / f"{len(self._processes)}.log"
        self._processes.append(Process([str(word) for word in command], log, self.environment))
        return self._processes[-1]

    def close(self):
        for process in self._processes:
            process.popen.terminate()
        for process in self._processes:
            process.stop()
        self.forget_clients()
        self.node.destroy_node()
        rclpy.shutdown(context=self.context)
        for process in self._processes:
            assert "Traceback" not in process.log, process.log

    def listen(self, kind, topic):
        """A list that gathers the topic's messages."""
        messages = []
        self.node.create_subscription(kind, topic, messages.append, 1000)
        return messages

    def within(self, seconds, condition):
        """The condition's value once it holds, or when the time is up."""
        deadline = time.monotonic() + seconds
        while not (value := condition()) and time.monotonic() < deadline:
            self._executor.spin_once(0.01)
        return value

    def until(self, condition, meanwhile=lambda: None):
        """The condition's value once it holds. `meanwhile` is called up to 30 times a second."""
        deadline = time.monotonic() + TIMEOUT
        while not (value := self.within(1 / 30, condition)):
            assert time.monotonic() < deadline, "\n".join(f"{it.command}\n{it.log}" for it in self._processes)
            meanwhile()
        return value

    def says(self, node, words, meanwhile=lambda: None):
        """The node's first new status whose message holds these words."""
        self._diagnostics.clear()

        def status():
            statuses = (status for message in self._diagnostics for status in message.status)
            return next((it for it in statuses if it.name.endswith(f"/{node}") and words in it.message), None)

        return self.until(status, meanwhile)

    def result(self, future, meanwhile=lambda: None):
        self.until(future.done, meanwhile)
        return future.result()

    def client(self, kind, service):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        self.until(self._clients[service].service_is_ready)
        return self._clients[service]

    def forget_clients(self):
        for client in self._clients.values():
            client.destroy() if isinstance(client, ActionClient) else self.node.destroy_client(client)
        self._clients.clear()

    def call(self, kind, service, meanwhile=lambda: None, **request):
        return self.result(self.client(kind, service).call_async(kind.Request(**request)), meanwhile)

    def set(self, node, **values):
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        return self.call(SetParametersAtomically, f"{node}/set_parameters_atomically", parameters=parameters).result

    def send(self, kind, action, feedback=None, **goal):
        """The handle of an accepted goal. Its feedback is appended to the list `feedback`."""
        if action not in self._clients:
            self._clients[action] = ActionClient(self.node, kind, action)
        self.until(self._clients[action].server_is_ready)
        gather = None if feedback is None else lambda message: feedback.append(message.feedback)
        return self.result(self._clients[action].send_goal_async(kind.Goal(**goal), gather))

    def act(self, kind, action, meanwhile=lambda: None, **goal):
        """Send a goal, and wait for its result."""
        return self.result(self.send(kind, action, **goal).get_result_async(), meanwhile).result
