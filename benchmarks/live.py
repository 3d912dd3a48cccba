"""Live figures: player, tracker and recognizer as separate processes, at the recording's own rate.

tools/with-ros python benchmarks/live.py                    # three of ten generated classes in view, 640x480
tools/with-ros python benchmarks/live.py --duration 1800    # the soak run
tools/with-ros python benchmarks/live.py --model MODEL --bag RECORDING
"""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from vidrec_ros.msg import ObjectPoseArray

from vidrec_ros.objects.archive import save_model
from vidrec_ros.recordings import open_recording
from vidrec_ros.settings import PRESETS
from vidrec_ros.synthetic import Clip, Placed, arc, can, car, carton, lens, mug, orbit, place, write_bag
from vidrec_ros.synthetic.faults import DepthSensor
from vidrec_ros.teaching.teach import teach
from vidrec_ros.tf.buffer import stamp_of

# The generated bag's length, and the frame at which its carton is put down. By then it has been forgotten.
FRAMES, APPEARS_AT = 300, 75
WARM_UP = 3.0  # seconds that are left out
DDS_PROFILE = Path(__file__).parents[1] / "config" / "fastdds_large_images.xml"


class Usage(NamedTuple):
    at_ns: int
    cpu_s: list[float]  # by node
    megabytes: list[float]


def generated_model(folder: Path, preset: str, classes: int) -> Path:
    if not (model := folder / f"{preset}_{classes}.vidrec").exists():
        shapes = {"can": can(), "carton": carton(), "mug": mug()}
        shapes |= {f"other_{seed}": (carton, car)[seed % 2](seed) for seed in range(1, classes - 2)}
        bags = {name: [folder / "data" / name / "orbit"] for name in shapes}
        for room, (name, [bag]) in enumerate(bags.items()):
            if not bag.exists():
                write_bag(Clip([place(shapes[name])], orbit(), frames=180, size=(640, 480), room=10 + room), bag)
        save_model(teach(bags, PRESETS[preset], jobs=os.cpu_count() or 1)[0], model)
    return model


def generated_bag(folder: Path, width: int, height: int, with_depth: bool = False) -> Path:
    """The camera ends where it began, so that the bag loops without a cut."""
    if not (bag := folder / f"scene_{width}x{height}{'_depth' * with_depth}").exists():
        middle = place(carton(), heading_deg=70)
        late = Placed(
            middle.shape, lambda progress: middle.pose if progress * (FRAMES - 1) > APPEARS_AT - 0.5 else None
        )
        objects = [late, place(mug(), y=0.15, heading_deg=80), place(can(), y=-0.15)]
        camera = lens((width, height), focal=1.25 * height)
        path = arc((-25, 25, -25), (62, 50, 62), 0.5)
        sensor = DepthSensor() if with_depth else None
        write_bag(Clip(objects, path, frames=FRAMES, size=(width, height), camera=camera, room=7, depth=sensor), bag)
    return bag


def stats_of_family(pid: int) -> list[list[str]]:
    """Of a process and its children: the fields of /proc/PID/stat after the name."""
    family = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # it has ended meanwhile
            stat = path.read_text().rpartition(")")[2].split()
            if str(pid) in (path.parent.name, stat[1]):
                family.append(stat)
    return family


class Run:
    """Listens to the nodes, and keeps only numbers."""

    def __init__(self, stack: ExitStack) -> None:
        self.sent: list[int] = []  # stamps
        self.latency_ms: dict[int, float] = {}  # by stamp
        self.classes: dict[int, list[str]] = {}
        self.usage: list[Usage] = []
        self.nodes: dict[str, subprocess.Popen[bytes]] = {}
        self.ready = False
        self.values: dict[str, str] = {}  # of the recognizer's last diagnostics
        self._stack, self._namespace = stack, f"/live{os.getpid()}"
        self.node = node = rclpy.create_node("benchmark", namespace=self._namespace)
        node.create_subscription(CameraInfo, "camera_info", lambda info: self.sent.append(stamp_of(info)), 1000)
        node.create_subscription(ObjectPoseArray, "objects", self._answered, 1000)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._diagnosed, 10)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)

    def start(self, name: str, environment: dict[str, str] | None = None, **parameters: object) -> None:
        arguments = [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
        command = [name, "--ros-args", "--log-level", "error", "-r", f"__ns:={self._namespace}", *arguments]
        self.nodes[name] = self._stack.enter_context(subprocess.Popen(command, env=os.environ | (environment or {})))
        self._stack.callback(self.nodes[name].terminate)

    def spin(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(left)
        if ended := [name for name, process in self.nodes.items() if process.poll() is not None]:
            raise SystemExit(f"the {ended[0]} has ended")

    def sample(self) -> None:
        families = [stats_of_family(process.pid) for name, process in self.nodes.items() if name != "player"]
        cpu = [sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK") for stats in families]
        sizes = [sum(int(stat[21]) for stat in stats) * os.sysconf("SC_PAGE_SIZE") / 1e6 for stats in families]
        self.usage.append(Usage(time.time_ns(), cpu, sizes))

    def row(self, first: Usage, last: Usage) -> str:
        sent = [stamp for stamp in self.sent if first.at_ns <= stamp < last.at_ns]
        answered = [stamp for stamp in sent if stamp in self.latency_ms]
        median, high = np.percentile([self.latency_ms[stamp] for stamp in answered] or [np.nan], [50, 95])
        seconds = (last.at_ns - first.at_ns) / 1e9
        cores = " + ".join(f"{(b - a) / seconds:.2f}" for a, b in zip(first.cpu_s, last.cpu_s, strict=True))
        objects = np.mean([len(self.classes[stamp]) for stamp in answered] or [0])
        span = "-".join(f"{(usage.at_ns - self.usage[0].at_ns) / 1e9:.0f}" for usage in (first, last))
        return (
            f"| {span} | {len(sent) / seconds:.1f} | {100 * len(answered) / max(len(sent), 1):.1f} | {median:.1f} "
            f"| {high:.1f} | {objects:.2f} | {cores} | {' + '.join(f'{size:.0f}' for size in last.megabytes)} |"
        )

    def first_poses_s(self) -> list[float]:
        """For each time that the generated carton is put down, how long its first answer takes."""
        delays = []
        for index in range(APPEARS_AT, len(self.sent) - FRAMES // 2, FRAMES):
            shown = self.sent[index : index + FRAMES - APPEARS_AT]
            seen = [stamp for stamp in shown if "carton" in self.classes.get(stamp, ())]
            delays.append((seen[0] - shown[0]) / 1e9 + self.latency_ms[seen[0]] / 1e3 if seen else np.inf)
        return delays

    def _answered(self, message: ObjectPoseArray) -> None:
        self.latency_ms[stamp_of(message)] = (time.time_ns() - stamp_of(message)) / 1e6
        self.classes[stamp_of(message)] = [found.class_name for found in message.objects if found.has_viewpoint]

    def _diagnosed(self, message: DiagnosticArray) -> None:
        for status in (status for status in message.status if status.name == f"{self._namespace}/recognizer"):
            if "no model" in status.message:
                raise SystemExit(status.message)
            self.ready = True
            self.values = {value.key: value.value for value in status.values}


def measure(run: Run, model: Path, bag: Path, args: argparse.Namespace) -> None:
    started = time.monotonic()
    run.start("recognizer", model=model, own_tracker=args.own_tracker)
    while not run.ready:
        run.spin(0.02)
    print(f"Recognizer ready in {time.monotonic() - started:.2f} s")
    if not args.own_tracker:
        run.start("tracker")
    # The player waits for this process too, so that frames are counted from the bag's first.
    kind, topic = (CompressedImage, "image/compressed") if args.compressed else (Image, "image")
    gate, readers = run.node.create_subscription(kind, topic, lambda _: None, 1), len(run.nodes) + 1
    profile = {"FASTRTPS_DEFAULT_PROFILES_FILE": str(DDS_PROFILE)}
    run.start(
        "player", profile, recording=bag, loop=True, restamp=True, compressed=args.compressed, subscribers=readers
    )
    while not run.sent:
        run.spin(0.1)
    run.node.destroy_subscription(gate)
    run.spin(WARM_UP)

    names = " + ".join(name for name in run.nodes if name != "player")
    print(f"| Seconds | Hz | Answered % | Median ms | 95% ms | Objects | Cores ({names}) | MB |\n{'|---' * 8}|")
    run.sample()
    periods = min(10, max(1, int(args.duration // 60)))
    for _ in range(periods):
        run.spin(args.duration / periods)
        run.sample()
    run.spin(1)  # for the last answers
    if periods > 1:
        print("\n".join(map(run.row, run.usage, run.usage[1:])))
    print(run.row(run.usage[0], run.usage[-1]))
    if with_depth := run.values.get("frames with depth"):
        print(f"Depth in {with_depth} of {run.values['frames processed']} frames")
    print(f"Model file {model.stat().st_size / 1e6:.1f} MB")
    if not args.bag and (delays := run.first_poses_s()):
        print(f"First pose after {np.median(delays):.2f} s (median of {len(delays)}; worst {max(delays):.2f} s)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--duration", type=float, default=60, help="seconds (default: %(default)s)")
    parser.add_argument("--size", type=int, nargs=2, default=(640, 480), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--preset", choices=list(PRESETS), default="default")
    parser.add_argument("--classes", type=int, default=10, help="in the generated model, from 3 (default: %(default)s)")
    parser.add_argument("--model", type=Path, help="instead of one taught on generated objects")
    parser.add_argument("--bag", type=Path, help="instead of a generated one; it must have camera_info")
    parser.add_argument("--compressed", action="store_true", help="send JPEG, not raw images")
    parser.add_argument("--depth", action="store_true", help="give the generated bag aligned depth")
    parser.add_argument("--own-tracker", action="store_true", help="track in the recognizer's process")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep what is generated here, for the next run")
    args = parser.parse_args()
    if args.bag and (why := open_recording(args.bag).why_uncalibrated):
        parser.error(f"{args.bag}: {why}")

    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.setdefault("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))  # so that no robot hears this TF
    with ExitStack() as stack:
        folder = args.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = args.model or generated_model(folder, args.preset, args.classes)
        bag = args.bag or generated_bag(folder, *args.size, args.depth)
        rclpy.init()
        stack.callback(rclpy.try_shutdown)
        measure(Run(stack), model, bag, args)


if __name__ == "__main__":
    main()
