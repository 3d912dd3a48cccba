"""The recognizer leaves no search process behind."""

import signal
import time
from pathlib import Path

from nodes.rig import TIMEOUT
from vidrec_ros.srv import LoadModel


def searches_of(node):
    """Their folders in /proc."""
    searching = filter(searches, Path("/proc").glob("[0-9]*"))
    return [folder for folder in searching if f"PPid:\t{node.popen.pid}\n" in (folder / "status").read_text()]


def searches(folder):
    try:
        return b"spawn_main" in (folder / "cmdline").read_bytes()
    except OSError:
        return False


def ends(folder):
    deadline = time.monotonic() + TIMEOUT
    while searches(folder) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not searches(folder)


def test_it_ends_with_its_model_and_with_a_killed_node(rig, model_path):
    node = rig.start("recognizer", model=model_path)
    rig.says("recognizer", "no publisher")
    [first] = searches_of(node)
    assert rig.call(LoadModel, "load_model", path=str(model_path)).success
    assert ends(first)
    [second] = searches_of(node)
    node.stop(signal.SIGKILL)
    assert ends(second)
