"""Whether kdbg explain finds the bugs that programs/miscompiled plants in Triton."""

import json
import subprocess
import sys

import pytest
from conftest import PROGRAMS, TRITON, kdbg

FOLDER = PROGRAMS / "miscompiled"
FAULTY = FOLDER / "faulty_python"
LINES = (FOLDER / "kernels.py").read_text().splitlines()
# The stage, the pass, the statement and the setting that avoids it.
PLANTED = {
    "centre": ("ttir", "triton-reorder-broadcast", "centred = ", None),
    "product": ("ttgir", "tritongpu-pipeline", "left = ", "num_stages=1"),
    "rectify": ("ttgir", "tritongpu-coalesce", "positive = ", "num_warps=8"),
    "share": ("ptx", None, "total = tl.sum", "num_warps=8"),
    "decay": ("cubin", None, "size = ", "DISABLE_PTXAS_OPT=1"),
}

pytestmark = pytest.mark.skipif(TRITON != (3, 6), reason="the bugs are planted in the passes of Triton 3.6")


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("miscompiled")
    path = folder / "run.kdbgsession"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOUND_PYTHON", sys.executable)
        # Wrong code must never enter the user's cache.
        patch.setenv("TRITON_CACHE_DIR", str(folder / "cache"))
        kdbg("capture", "-o", path, *(f"--snapshot={name}" for name in PLANTED), "--", FAULTY, FOLDER / "kernels.py")
        yield path


def blame(session, kernel, python, folder):
    options = ["--kernel", kernel, "--gpu", "--python", python, "--reproducer", folder]
    return json.loads(kdbg("explain", "--json", session, *options, status=1).stdout)["blame"]


def reproduce(python, folder):
    assert json.loads((folder / "job.json").read_text())["grid"] == [1, 1, 1]
    run = subprocess.run([python, folder / "reproduce.py"], capture_output=True, text=True, timeout=300)
    assert run.returncode == 1, run.stdout + run.stderr
    return [line.split(": ")[:2] for line in run.stdout.splitlines()[1:]]


@pytest.mark.parametrize("kernel", PLANTED)
def test_planted_bug(session, kernel, tmp_path):
    stage, name_of_pass, statement, setting = PLANTED[kernel]
    found = blame(session, kernel, FAULTY, tmp_path)
    assert (found["culprit"], found["stage"], found["pass"]) == ("compiler", stage, name_of_pass)
    assert statement in LINES[found["op"]["source"]["line"] - 1]
    assert found["avoided_by"] == setting
    assert reproduce(FAULTY, tmp_path) == [["the same settings", "WRONG"]] + [[setting, "right"]] * bool(setting)


def test_code_that_this_triton_does_not_make(session, tmp_path):
    found = blame(session, "share", sys.executable, tmp_path)
    assert (found["stage"], found["op"]["evidence"], found["avoided_by"]) == ("ptx", "text", "compiling it again")
    assert reproduce(sys.executable, tmp_path) == [["the recorded ptx", "WRONG"], ["the same settings", "right"]]
