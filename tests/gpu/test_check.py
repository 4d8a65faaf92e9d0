"""Runs `kdbg check` on whole programs. The third-party test needs the packages in scripts/env/third_party.txt."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import KDBG, PROGRAMS, ROOT
from record_faults import FAULTY, PROGRAM_OF, SOUND

THIRD_PARTY = subprocess.check_output([sys.executable, PROGRAMS / "third_party.py", "--all"], text=True).split()
# The kinds of real fault in each scene.
THIRD_PARTY_FAULTS = {
    # On an H100, Triton 3.6's ptxas miscompiles a backward kernel of each. DISABLE_PTXAS_OPT=1 mends both.
    "awkward.fla.least_squares": {"gpu_mismatch", "gpu_fault"},
    "awkward.fla.path_attention": {"gpu_mismatch", "gpu_fault"},
    # The matmuls load their rows' scales with no mask.
    "torchao.blockwise": {"out_of_bounds"},
    # The masks of the per-group scales leave out the block's offset, and one output's row stride is fixed at 1.
    "torchao.experts": {"out_of_bounds", "race"},
}


def check(*arguments):
    run = subprocess.run([KDBG, "check", "--json", *arguments], cwd=PROGRAMS, capture_output=True, text=True)
    assert run.stdout, run.stderr[-3000:]
    return run, json.loads(run.stdout)


def faults_in(report):
    findings = [finding for finding in report["findings"] if finding["severity"] != "advice"]
    places = [(finding["kind"], finding["source"] or {"file": "", "line": 0}) for finding in findings]
    return {(kind, Path(source["file"]).name, source["line"]) for kind, source in places}


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_program_gives_the_findings_of_its_recording(name):
    """tests/cli/check_faults_test.cpp compares the recording's findings with the marks in the source."""
    expected, recorded = check(ROOT / f"tests/data/faults/{name}.kdbgsession.gz")
    run, report = check("--", sys.executable, *PROGRAM_OF[name])
    assert faults_in(report) == faults_in(recorded)
    assert run.returncode == expected.returncode


@pytest.mark.parametrize("name", [*SOUND, *(f"{name}.fixed" for name in FAULTY)])
def test_a_sound_or_mended_program_is_right_and_clean(name):
    run, report = check("--", sys.executable, *PROGRAM_OF[name])
    assert "OK" in run.stderr and "MISMATCH" not in run.stderr and "FAILED" not in run.stderr
    assert report["checked"] > 0
    assert faults_in(report) == set()
    assert run.returncode == 0


@pytest.mark.parametrize("scene", THIRD_PARTY)
def test_third_party_kernels_raise_no_false_alarm(scene):
    _, report = check("--", sys.executable, "third_party.py", scene)
    assert report["checked"] > 0
    assert {kind for kind, _, _ in faults_in(report)} <= THIRD_PARTY_FAULTS.get(scene, set())
