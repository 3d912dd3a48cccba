"""A real Dask scheduler and its workers on loopback, and jobs for them that a worker can import."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
from distributed import Client

# Even without a dashboard, each process serves its metrics at this address.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
TIMEOUT = 90  # seconds; only a failing test waits this long


class DaskProcesses:
    """They run in `folder`, and so cannot follow the tests' relative paths."""

    def __init__(self, folder):
        self._folder, self._processes, about = folder, [], folder / "scheduler.json"
        self.scheduler = self._run("scheduler", "--port", "0", "--scheduler-file", about)
        until(lambda: about.exists() and about.read_text().rstrip().endswith("}"))
        self.address = json.loads(about.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def add_workers(self, count, *options, first_on_path=()):
        wanted = len(self.client.nthreads()) + count
        options = "--nworkers", str(count), "--nthreads", "1", "--memory-limit", "0", *options
        process = self._run("worker", self.address, *options, first_on_path=first_on_path)
        self.client.wait_for_workers(wanted, TIMEOUT)
        return process

    def hosts_listened_on(self):
        parents = [psutil.Process(process.pid) for process in self._processes if process.poll() is None]
        everyone = [one for parent in parents for one in (parent, *parent.children(recursive=True))]
        return {it.laddr.ip for one in everyone for it in one.net_connections() if it.status == psutil.CONN_LISTEN}

    def close(self):
        self.client.close()
        for process in self._processes:
            end(process)

    def _run(self, *arguments, first_on_path=()):
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, [*first_on_path, *sys.path])),
            "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",
            "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "5s",  # for which a dead worker is asked for its data
            "DASK_TEMPORARY_DIRECTORY": str(self._folder),
        }
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        self._processes.append(subprocess.Popen(command, cwd=self._folder, env=environment, start_new_session=True))
        return self._processes[-1]


def end(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def note_and_maybe_die(name, folder, work):
    with (folder / "diary").open("a") as file:
        print(name, file=file)
    if name == "deadly":
        until((folder / "has a result").exists)
        os.kill(os.getpid(), signal.SIGKILL)
    return name
