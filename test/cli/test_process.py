"""What only shows when the command is a process of its own: signals, limits and the locale."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest

VIDREC = [sys.executable, "-m", "vidrec_ros.cli"]


def as_from_a_terminal():
    os.setpgrp()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # tests that run in the background inherit it as ignored


@pytest.mark.parametrize("stop", ["Ctrl-C", "SIGTERM"])
def test_a_signal_ends_the_workers_quietly_and_leaves_the_earlier_output(stop, model_path, carton_bag, tmp_path):
    (out := tmp_path / "out.csv").write_text("earlier")
    command = [*VIDREC, "recognize", model_path, *[carton_bag] * 2000, "-o", out, "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=as_from_a_terminal) as process:
        while process.poll() is None and not any(file.stat().st_size for file in tmp_path.glob(".*/out.csv")):
            time.sleep(0.05)
        if stop == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.terminate()
        assert process.communicate(timeout=120)[1] == ""  # the pipe stays open while any worker lives
    assert process.returncode == 130
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "earlier")


@pytest.mark.parametrize("output", ["out.csv", "out.mp4", "report.html"])
def test_a_full_disk_is_one_line_and_leaves_the_earlier_output(output, model_path, carton_bag, tmp_path):
    arguments, limit = {
        "out.csv": (["recognize", model_path, carton_bag, "-o", output], 1000),
        "out.mp4": (["recognize", model_path, carton_bag, "-o", os.devnull, "--video", output], 1000),
        "report.html": (["evaluate", model_path, carton_bag.parents[1], "-o", "."], 150_000),
    }[output]
    (out := tmp_path / output).write_text("earlier")
    result = subprocess.run(
        [*VIDREC, *arguments],
        cwd=tmp_path,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(f"vidrec: {output}: cannot be written")
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "earlier")


def test_an_ascii_terminal_is_no_error(carton_bag):
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = subprocess.run([*VIDREC, "inspect", carton_bag], env=environment, capture_output=True, check=True)
    assert b"\\xb0 from its start" in result.stdout
