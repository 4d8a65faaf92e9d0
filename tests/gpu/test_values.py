import re

import numpy
from conftest import kdbg


def test_a_million_printed_values_all_arrive(capture):
    session = capture("scenes.py", "million_prints")
    assert session.output.count(") tile: ") == 1_048_576
    tiles = session.tensors("tile")
    assert (len(tiles), sum(tile["missing"] for tile in tiles)) == (64 * 4, 0)
    last = next(tile for tile in tiles if (tile["program"], tile["iteration"]) == ([63, 0, 0], 3))
    assert (session.values(last).ravel() == numpy.arange(1_048_576 - 4096, 1_048_576)).all()


def test_one_diff_finds_the_launch_and_tile_of_a_planted_bug(capture):
    good = capture("--snapshot", "*", "--", "chain.py", name="good")
    bad = capture("--snapshot", "*", "--", "chain.py", "bug", name="bug")
    difference = good.ask("diff", bad.path, status=1)
    assert difference["tensors"][0]["mismatches"] == 32 * 32
    assert difference["divergence"]["written_by"]["stores"][0]["program"] == [2, 1, 0]
    assert difference["first"]["index"] == [64, 32]
    text = kdbg("diff", good.path, bad.path, status=1).stdout
    print(text)
    assert "launch 2" in text.lower() and "squash" in text and "tile [2, 1]" in text


def test_a_saved_reference_matches_the_last_output(capture):
    session = capture("--snapshot", "scale", "--launches", "1:", "--", "chain.py")
    (expected,) = session.tensors("expected")
    before, after = session.tensors("out")
    assert numpy.isnan(session.values(before)).all()
    numpy.testing.assert_allclose(session.values(after), session.values(expected), rtol=1e-4)


def test_snapshots_keep_strides(capture):
    session = capture("--snapshot", "copy_rows", "--", "scenes.py", "strided")
    expected = numpy.arange(16 * 64).reshape(16, 64)[:, 16:48] % 251
    assert (session.values(session.tensors("source")[0]) == expected).all()
    assert (session.values(session.tensors("target")[1]) == expected).all()


def test_snapshots_leave_out_autotune_trials(capture):
    session = capture("--snapshot", "bump", "--launches", "1:3", "--", "scenes.py", "autotuned")
    assert [session.values(tensor)[0] for tensor in session.tensors("x")] == [1, 2, 2, 3]


def test_snapshots_of_every_kernel_do_not_disturb_a_model(capture):
    session = capture("--snapshot", "*", "--launches", "0", "--budget", "8G", "--", "scenes.py", "model")
    assert session.summary["warnings"] == []
    assert session.summary["tensors"] > 100
    session.path.unlink()


def test_inspection_never_breaks_graph_capture(capture):
    session = capture("--snapshot", "*", "--check-nan", "--", "scenes.py", "variants_in_a_graph")
    assert session.count("bump") == 17
    assert len(session.summary["nan_check"]["unchecked"]) >= 15
    assert any("inside graphs: bump" in warning for warning in session.summary["warnings"])


def test_a_planted_nan_is_found_among_stale_ones(capture):
    session = capture("--check-nan", "--", "chain.py", "nan", name="nan")
    check = session.summary["nan_check"]
    assert (check["launch"], check["kernel"], check["unchecked"]) == (2, "squash", [])
    assert "1 in out, the first at [70, 40]" in check["verdict"]
    assert numpy.argwhere(numpy.isnan(session.values(session.tensors("out")[1]))).tolist() == [[70, 40]]


def test_stale_nans_and_a_mask_of_infinities_blame_nobody(capture):
    check = capture("--check-nan", "--", "chain.py").summary["nan_check"]
    assert (check["launch"], check["checked"], check["unchecked"]) == (None, 4, [])


def test_a_whole_model_is_checked(capture):
    clean = capture("--check-nan", "--", "scenes.py", "model", name="clean").summary
    assert clean["nan_check"]["launch"] is None
    # All but the two that fill memory with NaNs on purpose.
    assert clean["nan_check"]["checked"] == clean["launches"] - 2
    assert "aten::log" in capture("--check-nan", "--", "scenes.py", "model", "nan").summary["nan_check"]["verdict"]


def test_torch_compile_is_checked(capture):
    check = capture("--check-nan", "--", "scenes.py", "compiled").summary["nan_check"]
    assert check["kernel"].startswith("triton_poi_fused")
    assert "1,000 in out_ptr0" in check["verdict"]


def test_a_kernel_that_prints_only_when_it_fails_costs_nothing(capture):
    session = capture("scenes.py", "silent_printf")
    assert session.count("compute_cuda_kernel") == 20
    assert int(re.search(r"print buffer of (\d+) MiB", session.output)[1]) < 64
    assert session.ask("query", "SELECT count(*) FROM launches WHERE marks != ''")["rows"] == [[0]]


def test_the_nan_check_does_not_hide_an_illegal_address(capture):
    session = capture("--check-nan", "--", "scenes.py", "wrapped_offset", status=1)
    assert re.search("CUDA_ERROR_ILLEGAL_ADDRESS.*double_rows", " ".join(session.summary["warnings"]))


def test_autotune_trials_are_not_checked_and_hide_no_nan(capture):
    check = capture("--check-nan", "--", "scenes.py", "autotuned_nan").summary["nan_check"]
    assert (check["kernel"], check["checked"], check["unchecked"]) == ("root", 1, [])
    assert "256 in out" in check["verdict"]


def test_nans_in_inductors_trials_blame_nobody(capture, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "cache"))
    check = capture("--check-nan", "--", "scenes.py", "max_autotuned").summary["nan_check"]
    assert (check["launch"], check["unchecked"]) == (None, [])
    assert 1 <= check["checked"] <= 2


def test_raw_snapshots_are_whole_under_expandable_segments(capture, monkeypatch):
    monkeypatch.setenv("PYTORCH_ALLOC_CONF", "expandable_segments:True")
    session = capture("--snapshot", "*neg*", "--", "scenes.py", "large_negation")
    buffers = [session.values(it) for it in session.ask("tensors")["tensors"] if "+" in it["name"]]
    expected = numpy.arange(12 << 20, dtype="int32")
    for sign in (1, -1):
        assert any(numpy.array_equal(it[: 48 << 20].view("int32"), sign * expected) for it in buffers)
    session.path.unlink()
