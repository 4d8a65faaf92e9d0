"""Watches, probes and samples, against what PyTorch computes."""

import json
import re
import subprocess
import sys

import numpy
import pytest
from conftest import PROGRAMS, TRITON, kdbg, needs_block_pointers, needs_descriptors
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def watch(capture, tmp_path):
    """watch("fp8", "k:a k:b", *options) returns the session, and the values that the scene expects."""

    def run(scene, watches, *options):
        flags = [f"--watch={value}" for value in watches.split()]
        session = capture(*flags, *options, "--", "watch_scenes.py", scene, tmp_path / "expected.npz")
        assert not [warning for warning in session.summary["warnings"] if "unedited" in warning or "cannot" in warning]
        assert all("its result is the same" in cost for cost in session.summary["instruments"])
        return session, numpy.load(tmp_path / "expected.npz")

    return run


def series(session, name):
    tensors = session.tensors(name)
    assert [tensor["iteration"] for tensor in tensors] == list(range(len(tensors)))
    return numpy.stack([session.values(tensor) for tensor in tensors])


def windows(session, name):
    return next(track for track in session.ask("windows")["windows"] if track["name"] == name and track["recorded"])


def test_values_of_the_fp8_kernel(watch):
    session, expected = watch("fp8", "fp8*:partial fp8*:scale fp8*:acc")
    # Hopper adds fp8 products with about 14 bits.
    assert_allclose(series(session, "partial"), expected["partial"], atol=0.1)
    assert_array_equal(series(session, "scale"), expected["scale"])
    assert_allclose(series(session, "acc"), expected["acc"], atol=1)
    assert_allclose(series(session, "acc")[-1], expected["c"], rtol=2**-8)
    assert session.count("fp8_blockwise") == 1
    assert len(session.kernels("fp8_blockwise")) == 1


@needs_block_pointers
def test_scores_and_block_pointers_of_attention(watch):
    values = "attention:score attention:new_top attention:pk attention:pv"
    session, expected = watch("attention", values, "--programs=1,2")
    for name in ("score", "new_top"):
        assert_allclose(series(session, name), expected[name], atol=1e-4)
    for name in ("pk", "pv"):
        assert_array_equal(series(session, name), expected[name])
    steps = windows(session, "pk")["steps"]
    assert [step["offsets"] for step in steps] == [[0, start] for start in range(0, 2048, 64)]
    assert {(step["argument"], step["origin"], *step["shape"], *step["strides"]) for step in steps} == {
        ("k" if TRITON >= (3, 5) else "arg1", 2 * 2048 * 64, 64, 2048, 1, 64)
    }


@pytest.mark.parametrize("scene", ["matmul", "guarded", pytest.param("tma", marks=needs_descriptors)])
def test_an_accumulator_that_stays_in_flight(watch, scene):
    session, expected = watch(scene, "*:acc")
    assert_allclose(series(session, "acc"), expected["acc"], atol=0.02)


@needs_descriptors
def test_a_descriptor_made_in_the_kernel(watch):
    session, expected = watch("tma", "matmul_tma:da")
    assert_array_equal(series(session, "da"), expected["da"])
    assert [(step["shape"], step["strides"], step["offsets"]) for step in windows(session, "da")["steps"]] == [
        ([1024, 1024], [1024, 1], [0, start]) for start in range(0, 1024, 64)
    ]


@needs_descriptors
def test_a_descriptor_made_on_the_host(watch):
    session, expected = watch("host_descriptor", "add_rows:source add_rows:total")
    assert_array_equal(series(session, "source"), expected["source"])
    assert_allclose(series(session, "total"), expected["total"], atol=1e-5)
    assert [step["outside"] for step in windows(session, "source")["steps"]] == [256, 256, 640]


@needs_descriptors
def test_each_partition_of_a_specialised_kernel(watch):
    session, expected = watch("specialised", "matmul_tma:acc matmul_tma:da", "--probe=matmul_tma")
    assert_array_equal(numpy.concatenate([series(session, f"da.{copy}") for copy in range(2)], axis=1), expected["da"])
    halves = [series(session, f"acc.{copy}") for copy in range(2)]
    assert_allclose(numpy.concatenate(halves, axis=1), expected["acc"], atol=0.02)


def test_awkward_control_flow(watch):
    values = "ragged:got ragged:positive ragged:odd collatz:number gathered:picked gathered:left"
    session, expected = watch("awkward", values)
    for name in ("got", "positive", "number", "picked", "left"):
        assert_array_equal(series(session, name), expected[name], name)
    assert [tensor["iteration"] for tensor in session.tensors("odd")] == [2, 4, 7, 9]
    assert_array_equal([session.values(tensor) for tensor in session.tensors("odd")], expected["odd"])


@needs_block_pointers
def test_a_block_pointer_at_the_edge_and_an_unrolled_statement(watch):
    session, expected = watch("edges", "edges:block edges:scaled")
    assert_array_equal(series(session, "block"), expected["block"])
    assert_allclose(series(session, "scaled"), expected["scaled"], atol=1e-5)
    assert [step["outside"] for step in windows(session, "block")["steps"]] == [64, 64, 160]


def test_tuple_assignments_and_a_pipelined_scalar(watch):
    in_loops = ["scale", "whole", "half", "top", "where", "raised", "scaled", "both", "chain", "same", "stepped"]
    once = ["first", "largest", "summed", "even", "odd", "picked"]
    session, expected = watch("named", " ".join(f"named:{name}" for name in in_loops + once))
    for name in in_loops:
        assert_allclose(series(session, name), expected[name], rtol=1e-4, atol=1e-3, err_msg=name)
    for name in once:
        assert_allclose(session.values(*session.tensors(name)), expected[name], rtol=1e-4, atol=1e-3, err_msg=name)


def test_an_accumulator_that_a_helper_returns_with_others(watch):
    session, expected = watch("returned", "in_a_helper:product in_a_helper:largest")
    for name in ("product", "largest"):
        assert_allclose(session.values(*session.tensors(name)), expected[name], atol=0.02, err_msg=name)


def test_a_pipelined_loop_that_is_nested_and_sometimes_skipped(watch):
    session, expected = watch("nested", "triangle:left")
    assert_array_equal(series(session, "left"), expected["left"])


def test_a_tile_that_is_not_stored_in_rows(watch):
    session, expected = watch("layouts", "widened:wide")
    assert_array_equal(session.values(*session.tensors("wide")), expected["wide"])


def test_pipelined_values_are_numbered_by_their_own_iteration(watch):
    session, expected = watch("pipelined", "row_argmax:at row_argmax:got row_argmax:best matmul:pa")
    for name in ("at", "got", "best"):
        assert_array_equal(series(session, name), expected[name], name)
    assert_array_equal(series(session, "pa") % 2**20, expected["pa"])


@needs_block_pointers
def test_a_snapshot_replayed_with_a_watch(capture, tmp_path):
    session = capture("--snapshot=attention", "--", "watch_scenes.py", "attention", tmp_path / "expected.npz")
    watched = tmp_path / "watched.kdbgsession"
    kdbg("replay", session.path, "--python", sys.executable, "--watch=pk", "--programs=1,2", "-o", watched)
    session.path = watched
    assert_array_equal(series(session, "pk"), numpy.load(tmp_path / "expected.npz")["pk"])
    if TRITON < (3, 5):
        return  # Its IR names no window.
    recorded, from_ir = session.ask("windows", "--name=pk", "--program=1,2")["windows"]
    for field in ("origin", "shape", "strides", "offsets"):
        assert [step[field] for step in recorded["steps"]] == [step[field] for step in from_ir["steps"]]


def test_probes_add_up_to_the_kernels_time(watch):
    session, _ = watch("fp8", "", "--probe=fp8*")
    (cycles,) = [tensor for tensor in session.ask("tensors")["tensors"] if tensor["name"].startswith("cycles")]
    clocks = session.values(cycles).astype(int)
    assert clocks.shape[:2] == (32, 8)
    assert (numpy.diff(clocks.transpose(1, 0, 2).reshape(8, -1)) >= 0).all()
    # 1,024 programs take turns on about 130 multiprocessors, at 1 to 2 GHz.
    assert 0.05 < clocks.max() / session.kernels("fp8_blockwise")[0]["total_ns"] < 0.6
    assert re.search(r"Probing fp8_blockwise changed its time by [-+]\d", session.summary["instruments"][0])


@pytest.fixture
def warm_cache(tmp_path, monkeypatch):
    """warm_cache(scene) runs the scene, and returns a function that says whether the caches are as it left them."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache/triton"))
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "cache/inductor"))
    monkeypatch.setenv("TORCHINDUCTOR_COMPILE_THREADS", "1")

    def contents():
        kept = (".cubin", ".ttgir", ".ptx", ".so", ".py")
        return {path: path.read_bytes() for path in (tmp_path / "cache").rglob("*") if path.suffix in kept}

    def warm(scene):
        subprocess.run([sys.executable, PROGRAMS / "watch_scenes.py", scene, tmp_path / "cold.npz"], check=True)
        before = contents()
        return lambda: contents() == before

    return warm


def test_an_autotuned_kernel_with_a_warm_cache(watch, warm_cache):
    is_clean = warm_cache("autotuned")
    session, expected = watch("autotuned", "double*:doubled", "--probe=double*")
    assert_array_equal(series(session, "doubled"), expected["doubled"])
    assert is_clean()


def test_a_watch_that_uses_pytorch_and_not_the_driver(capture, tmp_path):
    session = capture("--watch=double*:doubled", "--", "watch_scenes.py", "without_cuda", tmp_path / "expected.npz")
    assert_array_equal(series(session, "doubled"), numpy.load(tmp_path / "expected.npz")["doubled"])


def test_a_kernel_of_torch_compile_with_a_warm_cache(watch, warm_cache, tmp_path):
    is_clean = warm_cache("compiled")
    session, expected = watch("compiled", "triton_red*:tmp0", "--probe=triton_red*")
    assert_array_equal(series(session, "tmp0")[:, 0].flatten(), expected["row"])
    assert any(tensor["name"].startswith("cycles") for tensor in session.ask("tensors")["tensors"])
    assert is_clean()


def test_samples_land_on_source_ttgir_and_sass(capture, tmp_path):
    session = capture("--sample=fp8*", "--", "watch_scenes.py", "fp8", tmp_path / "expected.npz")
    assert session.count("fp8_blockwise") == 1
    profiles = json.loads(kdbg("stalls", "--json", session.path).stdout)["profiles"]
    if not profiles and "NVreg_Restrict" in session.output:
        pytest.skip("this machine does not permit PC sampling")
    assert profiles[0]["samples"] > 100
    assert {text["stage"] for text in profiles[0]["texts"] if text["lines"]} == {"source_file", "ttgir", "sass"}


def test_one_short_launch_has_samples_and_long_ones_lose_none(capture):
    session = capture("--sample=bump", "--sample=wait", "--sample=double_rows", "--", "scenes.py", "short_launch")
    if "NVreg_Restrict" in session.output:
        pytest.skip("this machine does not permit PC sampling")
    profiles = session.ask("stalls")["profiles"]
    print([(profile["samples"], profile["dropped"]) for profile in profiles])
    assert [(profile["samples"] > 10, profile["dropped"]) for profile in profiles] == [(True, 0)] * 3
