import os
from types import SimpleNamespace

import pytest

from vidrec_ros.cli.main import main


@pytest.fixture
def vidrec(capsys, monkeypatch):
    """Runs the command in this process, and checks its exit code, and that a failure is one line."""
    monkeypatch.setattr(os, "environ", os.environ.copy())  # the command's thread limits are not for other tests

    def run(*arguments, fails=False):
        code = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert code == int(fails), err
        assert not fails or (err.startswith("vidrec: ") and err.count("\n") == 1)
        return SimpleNamespace(out=out, err=err)

    return run
