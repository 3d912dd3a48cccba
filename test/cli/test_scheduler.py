"""`--scheduler`, against a real one with two workers."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from subprocess import PIPE

import pytest
from threadpoolctl import threadpool_limits

pytest.importorskip("distributed", reason="the extra `dask` installs it")

from dask_processes import DaskProcesses, end, note_and_maybe_die, until

from vidrec_ros import VidrecError, cluster_at, load_model
from vidrec_ros.cluster import scheduler
from vidrec_ros.cluster.installation import PACKAGE
from vidrec_ros.errors import JobLost
from vidrec_ros.synthetic import Clip, can, carton, mug, orbit, place, write_bag, write_labels
from vidrec_ros.teaching.work import Schedule


@pytest.fixture(autouse=True)
def one_thread():
    """As the command has in a process of its own. Sums over several threads round differently."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with closing(DaskProcesses(tmp_path_factory.mktemp("dask"))) as processes:
        processes.add_workers(2)
        assert processes.hosts_listened_on() == {"127.0.0.1"}
        yield processes


@pytest.fixture
def bare_dask(tmp_path_factory):
    """Without workers."""
    with closing(DaskProcesses(tmp_path_factory.mktemp("bare"))) as processes:
        yield processes


def write_stills(shape, bag):
    clip = Clip([place(shape)], orbit(1, 60), 12, size=(160, 120))
    write_labels(clip, write_bag(clip, bag, tf=False).with_suffix(".csv"))


def test_train_gives_the_same_model_report_and_refusal(vidrec, dask, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bag(Clip([place(carton())], orbit(), 24), Path("data/carton/orbit"))
    write_stills(mug(), Path("data/mug/stills"))
    Path("data/broken").mkdir()
    Path("data/broken/film.mp4").write_text("no film")

    # Meanwhile, on the core that the cluster's one long job leaves free.
    command = [sys.executable, "-m", "vidrec_ros.cli", "train", "data", "-o", "local", "--jobs", "1"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, env=environment, stdout=PIPE, stderr=PIPE, text=True) as local:
        there = vidrec("train", "data", "-o", "remote", "--scheduler", dask.address, fails=True)
        out, err = local.communicate()
    assert [taught.name for taught in load_model("remote").classes] == ["carton", "mug"]
    assert Path("remote").read_bytes() == Path("local").read_bytes()
    assert Path("remote.png").read_bytes() == Path("local.png").read_bytes()
    assert (there.out + there.err).replace(f"{tmp_path}/", "").replace("remote", "local") == out + err


def test_evaluate_gives_the_same_figures_across_folds(vidrec, dask, tmp_path):
    data, model = tmp_path / "data", tmp_path / "model"
    for number in (1, 2):
        write_stills(carton(number), data / "carton" / str(number))
    write_stills(can(), data / "can/1")
    vidrec("train", data, "-o", model, "--preset", "paper")

    def figures(*options):
        vidrec("evaluate", model, data, "-o", tmp_path, "--folds", 2, "--boxes", *options)
        return json.loads((tmp_path / "report.json").read_text())["figures"]

    there = figures("--scheduler", dask.address)
    assert there == figures("--jobs", 1)
    assert there["frames"] > 0


def test_recognize_gives_the_same_table_though_a_worker_dies(
    vidrec, dask, model_path, carton_bag, tmp_path, monkeypatch
):
    def kill_a_busy_worker():
        address = until(lambda: [name for name, keys in dask.client.processing().items() if "perform" in str(keys)])[0]
        os.kill(pids[address], signal.SIGKILL)

    monkeypatch.chdir(carton_bag.parent)
    command, pids = ["recognize", model_path, *[carton_bag.name] * 2], dask.client.run(os.getpid)
    with ThreadPoolExecutor(1) as thread:
        killed = thread.submit(kill_a_busy_worker)
        vidrec(*command, "-o", tmp_path / "there.csv", "--scheduler", dask.address)
    killed.result()
    vidrec(*command, "-o", tmp_path / "here.csv", "--jobs", 1)
    assert (tmp_path / "there.csv").read_text() == (tmp_path / "here.csv").read_text()
    assert (tmp_path / "there.csv").read_text().count(",carton,") == 60


def test_a_job_that_kills_every_worker_is_given_up_alone(dask, tmp_path):
    def note_progress(share, step):
        until(lambda: "perform" not in str(dict(dask.client.has_what())))  # no worker holds a result any more
        (tmp_path / "has a result").touch()

    tasks = [(name, partial(note_and_maybe_die, name)) for name in ("first", "deadly", "last")]
    with cluster_at(dask.address) as cluster:
        first, lost, last = Schedule(progress=note_progress, cluster=cluster).attempt(tmp_path, tasks, until=1.0)
    assert (first, type(lost), last) == ("first", JobLost, "last")
    assert str(lost).startswith("deadly: each worker that took it died")
    runs = Counter((tmp_path / "diary").read_text().split())
    assert (runs["first"], runs["deadly"]) == (1, 4)  # twice among the others, and twice alone


def test_a_path_that_workers_cannot_see_is_named(vidrec, dask, model_path, carton_bag, tmp_path, monkeypatch):
    monkeypatch.chdir(carton_bag.parents[1])
    data = Path("/proc/self/cwd")  # another folder in each process, as a local disk is on each machine
    for command in (["train", data], ["evaluate", model_path, data], ["recognize", model_path, data / "carton/arc"]):
        error = vidrec(*command, "-o", tmp_path / "out", "--scheduler", dask.address, fails=True).err
        assert error.startswith(f"vidrec: {data}/carton/arc/")
        assert "cannot read it" in error
    assert not list(tmp_path.iterdir())


def test_a_worker_with_another_version_is_named_also_if_it_joins_late(bare_dask, tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "vidrec_ros")
    (copy / "newer.py").write_text("FEATURE = 1\n")
    bare_dask.add_workers(1, "--no-nanny", first_on_path=[tmp_path])
    with cluster_at(bare_dask.address) as cluster:
        with pytest.raises(VidrecError, match=r"^the worker tcp://127\.0\.0\.1:\d+ has another version of vidrec_ros"):
            cluster.check([])
        with pytest.raises(VidrecError, match="has another version of vidrec_ros"):
            list(cluster.run(-1, [("job", abs)]))


def test_a_worker_without_this_version_is_refused(bare_dask, tmp_path):
    (tmp_path / "vidrec_ros").mkdir()
    (tmp_path / "vidrec_ros/__init__.py").write_text("raise ModuleNotFoundError('No module named vidrec_ros')")
    bare_dask.add_workers(1, "--no-nanny", first_on_path=[tmp_path])
    with cluster_at(bare_dask.address) as cluster, pytest.raises(VidrecError, match=r"the worker .* cannot load"):
        cluster.check([])


def test_having_no_worker_or_losing_the_scheduler_ends_the_work(bare_dask, monkeypatch):
    monkeypatch.setattr(scheduler, "WORKER_TIMEOUT", 0.2)
    monkeypatch.setattr(scheduler, "CONNECT_TIMEOUT", 2.0)
    with cluster_at(bare_dask.address) as cluster:
        with pytest.raises(VidrecError, match="has had no worker"):
            cluster.check([])
        bare_dask.client.close()
        end(bare_dask.scheduler)
        with pytest.raises(VidrecError, match="the work there broke off"):
            list(cluster.run(-1, [("job", abs)]))


def test_no_scheduler_no_dask_and_a_video_are_explained(vidrec, model_path, carton_bag, tmp_path, monkeypatch):
    monkeypatch.setattr(scheduler, "CONNECT_TIMEOUT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        command = ["recognize", model_path, carton_bag, "-o", tmp_path / "out.csv", "--scheduler", address]
        assert f"{address}: no Dask scheduler answers" in vidrec(*command, fails=True).err
        assert "--video" in vidrec(*command, "--video", tmp_path / "out.mp4", fails=True).err
        monkeypatch.delitem(sys.modules, scheduler.__name__)
        monkeypatch.setitem(sys.modules, "dask", None)
        assert "pip install '.[dask]'" in vidrec(*command, fails=True).err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("address", ["", "8786", "tcp://127.0.0.1"])
def test_an_address_needs_a_host_and_a_port(vidrec, capsys, address):
    with pytest.raises(SystemExit):
        vidrec("train", "data", "-o", "model", "--scheduler", address)
    assert "is not an address with a port" in capsys.readouterr().err
