"""A program's own profiler must see under capture what it sees without kdbg, and kdbg must see everything."""

import json
import subprocess
import sys

import pytest
from conftest import PROGRAMS


@pytest.fixture
def profiled(capture, tmp_path):
    def run(scene, *arguments):
        path = tmp_path / "captured"
        return capture("profiled.py", scene, path, *arguments), json.loads(path.read_text())

    return run


@pytest.fixture
def alone(tmp_path):
    def run(scene):
        subprocess.run([sys.executable, PROGRAMS / "profiled.py", scene, tmp_path / "alone"], check=True)
        return json.loads((tmp_path / "alone").read_text())

    return run


def test_torch_profiler(profiled, alone):
    session, seen = profiled("torch_profiler")
    assert session.summary["warnings"] == []
    assert session.count("wait") == 11
    assert 11e6 < session.kernels("wait")[0]["total_ns"] < 11.5e6

    expected = alone("torch_profiler")
    print([{**it, "kernels": sum(it["kernels"].values())} for it in seen + expected], session.summary["launches"])
    assert [len(it["waits_us"]) for it in seen] == [2, 3]
    for got, wanted in zip(seen, expected):
        assert [got[key] for key in ("kernels", "copies", "with_op")] == [
            wanted[key] for key in ("kernels", "copies", "with_op")
        ]
        assert got["waits_us"] == pytest.approx(wanted["waits_us"], rel=0.02)
        assert got["least_delay_us"] == pytest.approx(wanted["least_delay_us"], abs=100)


def test_torch_profiler_that_tears_cupti_down(profiled, monkeypatch):
    monkeypatch.setenv("TEARDOWN_CUPTI", "1")
    session, seen = profiled("torch_profiler")
    assert (session.summary["warnings"], session.count("wait")) == ([], 11)
    assert [len(it["waits_us"]) for it in seen] == [2, 3]


def test_proton(profiled, alone):
    session, seen = profiled("proton")
    assert (session.summary["warnings"], session.count("wait")) == ([], 5)
    assert seen["step/wait"]["time (ns)"] == pytest.approx(3e6, rel=0.02)
    counts = [{name: metrics["count"] for name, metrics in it.items()} for it in (seen, alone("proton"))]
    print(sum(counts[0].values()), session.summary["launches"])
    assert counts[0] == counts[1]


def test_proton_with_pc_sampling(profiled):
    session, seen = profiled("proton", "pcsampling")
    assert (seen["step/wait"]["count"], session.count("wait")) == (3, 5)


def test_a_profiler_that_needs_cupti_for_itself(profiled):
    session, callbacks = profiled("exclusive")
    assert callbacks >= 2 * 3
    assert session.count("bump") == 2 + 4
    assert ["gave way" in warning for warning in session.summary["warnings"]] == [True]
    assert len(session.ask("report")["losses"]) == 1


def test_jax_profiler(profiled, monkeypatch):
    pytest.importorskip("jax")
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    session, kernels = profiled("jax_profiler")
    assert kernels == 3
    assert (session.summary["warnings"], session.count("multiply")) == ([], 1 + 3 + 5)
