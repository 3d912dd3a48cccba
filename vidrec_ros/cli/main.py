"""The entry point. Each command is a module with `run(args)`, loaded only when it is asked for."""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from importlib import import_module

from vidrec_ros.cli.arguments import build_parser
from vidrec_ros.errors import VidrecError

# Work is spread over processes, so the libraries' own pools would only fight. They read these when they load.
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "OPENCV_LOG_LEVEL": "SILENT",
    "OPENCV_FFMPEG_LOGLEVEL": "-8",
}


def main(arguments: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(arguments)
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names may hold what the locale cannot show
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C: remove scratch files, and end the workers
    try:
        import_module(f"vidrec_ros.cli.{args.command}").run(args)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as under `| head`
        return 128 + signal.SIGPIPE
    except (VidrecError, OSError) as error:
        return _fail(str(error))
    except (MemoryError, BrokenExecutor):
        return _fail("ran out of memory, or a worker was killed; try --jobs 1")
    return 0


def _fail(message: str) -> int:
    print("vidrec:", *message.splitlines(), file=sys.stderr)
    return 1
