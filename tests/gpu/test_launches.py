import json
import re
import shutil
import signal
import subprocess
import sys

import pytest
from conftest import KDBG, PROGRAMS, ROOT, kdbg


def test_doctor_finds_everything():
    report = json.loads(kdbg("doctor", "--json").stdout)
    assert report["can_capture_gpu"], report


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_plain_cuda_program(capture, tmp_path):
    program = tmp_path / "plain"
    subprocess.run(["nvcc", "-arch=native", "-lineinfo", "-o", program, PROGRAMS / "plain.cu"], check=True)
    session = capture("--snapshot", "scale", "--launches", "1", "--", program, status=7)
    program.unlink()

    assert (session.summary["launches"], session.count("scale"), session.count("announce")) == (6, 5, 1)
    assert session.output.count(" holds 2\n") == 1024 * 256
    before, after = (session.values(tensor).view("float32")[:1024] for tensor in session.tensors("arg0"))
    assert (before == 2).all() and (after == 4).all()
    assert session.ask("ir", "--kernel", "scale*")["ops"]


def test_child_processes(capture):
    session = capture("scenes.py", "children")
    assert session.summary["warnings"] == []
    assert [kernel["count"] for kernel in session.kernels("bump")] == [3 + 5 + 7 + 1]


def test_graph_nodes_keep_their_variants(capture):
    session = capture("scenes.py", "variants_in_a_graph")
    assert sorted(kernel["count"] for kernel in session.kernels("bump")) == [1 + 5, 1 + 10]


def test_pause_and_resume(capture):
    session = capture("--paused", "--", "scenes.py", "paused")
    assert session.summary["warnings"] == []
    assert session.count("bump") == 3 + 7


@pytest.mark.parametrize("blocking", ["0", "1"])
def test_a_fault_names_its_launch(capture, monkeypatch, blocking):
    monkeypatch.setenv("CUDA_LAUNCH_BLOCKING", blocking)
    session = capture("scenes.py", "fault", status=1)
    assert session.count("bump") == 3
    assert "In flight: store_wildly." in " ".join(session.summary["warnings"])


def test_a_fault_is_named_among_queued_launches_although_the_program_aborts(capture):
    session = capture("scenes.py", "fault_then_abort", status=128 + signal.SIGABRT)
    assert session.count("bump") == 3
    # Whether the two launches before it keep their times depends on the machine.
    assert re.search(
        "In flight: (store_wildly, bump|wait, bump, store_wildly)[.]", " ".join(session.summary["warnings"])
    )


def test_a_busy_program_that_is_killed_loses_less_than_a_second(capture):
    (kernel,) = capture("scenes.py", "killed_while_busy", status=128 + signal.SIGKILL).kernels("wait")
    assert kernel["count"] == 300
    assert kernel["total_ns"] > 2e9


def test_a_launch_that_hangs_is_named(capture):
    session = capture("scenes.py", "hangs", status=128 + signal.SIGKILL)
    assert "A launch of wait " in " ".join(session.summary["warnings"])


def test_a_range_limits_the_capture(capture):
    session = capture("--range", "step [12]", "--", "scenes.py", "ranges")
    assert session.summary["warnings"] == []
    assert (session.summary["launches"], session.count("wait"), session.count("bump")) == (4, 2, 2)
    assert session.kernels("wait")[0]["total_ns"] >= 40_000_000


def test_kernel_and_count_limit_the_capture(capture):
    session = capture("--kernel", "bump", "--count", 4, "--", "scenes.py", "ranges")
    assert (session.summary["launches"], session.count("bump")) == (4, 4)


def test_the_ranks_of_torchrun_land_in_one_session(capture):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    session = capture(*torchrun, "--nproc-per-node=2", PROGRAMS / "scenes.py", "rank")
    assert session.summary["warnings"] == []
    assert session.count("bump") == 3 + 4


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs mpirun")
def test_the_ranks_of_mpirun_land_in_one_session(capture, tmp_path, monkeypatch):
    for variable in ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"):
        monkeypatch.setenv(variable, "1")
    mpirun, program = ["mpirun", "-n", "2"], [sys.executable, PROGRAMS / "scenes.py", "rank"]
    assert capture(*mpirun, *program).count("bump") == 3 + 4

    each = tmp_path / "each.kdbgsession"
    subprocess.run([*mpirun, KDBG, "capture", "-o", each, "--", *program], check=True)
    assert json.loads(kdbg("report", "--json", each).stdout)["launches"] == 3 + 4


def test_a_compiled_training_step_has_ir_for_every_generated_kernel(capture):
    session = capture("--range", "step *", "--", ROOT / "resources/examples/transformer/transformer.py")
    assert session.summary["warnings"] == []
    generated = session.kernels("triton_")
    assert len(generated) > 5
    assert all(kernel["count"] % 3 == 0 for kernel in session.kernels(""))
    for kernel in generated:
        assert any(op["name"].startswith("tt.") for op in session.ask("ir", "--kernel", kernel["name"])["ops"])


def test_a_killed_program_keeps_its_launches(capture):
    session = capture("scenes.py", "killed", status=128 + signal.SIGKILL)
    assert session.count("bump") == 5
    assert session.kernels("bump")[0]["total_ns"] > 0


def test_an_updated_graph_shows_its_new_variant(capture):
    session = capture("scenes.py", "updated_graph")
    assert sorted(kernel["count"] for kernel in session.kernels("bump")) == [1 + 2, 1 + 5]


def test_passes_are_recorded_with_a_cold_and_a_warm_cache(capture, tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    monkeypatch.setenv("TRITON_CACHE_DIR", str(cache))
    for name in ("cold", "warm"):
        session = capture("--passes", "copy_*", "--", "scenes.py", "strided", name=name)
        assert session.summary["warnings"] == []
        assert len(list(cache.glob("*/copy_rows.cubin"))) == 1
    shutil.rmtree(cache)


def test_torch_compile_has_its_ir_with_a_cold_and_a_warm_cache(capture, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("cold", "warm"):
        session = capture("scenes.py", "compiled", name=name)
        assert session.summary["warnings"] == []
        assert session.count("triton_poi_fused") == 2
        assert "tt.store" in {
            op["name"] for op in session.ask("ir", "--launch", session.summary["launches"] - 1)["ops"]
        }
    shutil.rmtree(tmp_path / "cache")
