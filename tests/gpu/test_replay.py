"""Replay and tune on a Hopper GPU. With -s, the tests print what they measure."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
from conftest import PROGRAMS, ROOT, TRITON, kdbg, needs_block_pointers, needs_descriptors

PROGRAM = [sys.executable, PROGRAMS / "replayed.py"]
CORPUS = Path(os.environ.get("KDBG_CORPUS", ROOT.parent / "shared/corpus"))


def ask(command, *options, status=0):
    answer = json.loads(kdbg(command, "--json", "--python", sys.executable, *options, status=status).stdout)
    print(f"\n{answer['kernel']}, {answer['device']}: {answer.get('conclusion', '')}", *answer["warnings"])
    for variant in answer["variants"]:
        keys = ("median_ns", "lower_quartile_ns", "upper_quartile_ns", "registers", "spills", "matches", "error")
        print(" ", variant["name"], *(variant[key] for key in keys))
    return answer


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "run.kdbgsession"
    names = ["fp8_blockwise", "matmul*", "attention", "add_rows", "copy_tiles"]
    scenes = ["fp8_blockwise", "matmul", "aliased"]
    scenes += ["attention"] * (TRITON < (3, 9)) + ["descriptors"] * (TRITON >= (3, 4))
    kdbg("capture", "-o", path, *(f"--snapshot={name}" for name in names), "--", *PROGRAM, *scenes)
    return path


def test_tune_speeds_up_the_fp8_kernel_and_its_line_of_python_works(session, tmp_path):
    file = tmp_path / "best.ttgir"
    answer = ask("tune", session, "--kernel", "fp8_blockwise", "-o", file)
    assert all(variant["identical"] for variant in answer["variants"])
    assert f'ir_override="{file}"' in answer["best"]["python"]
    printed = subprocess.run([*PROGRAM, f"overridden={file}"], capture_output=True, text=True, check=True).stdout
    print("with ir_override:", printed)
    assert printed.split()[0] == "True"
    assert answer["best"]["speedup"] >= 1.15
    assert float(printed.split()[1]) >= 1.1


@pytest.mark.parametrize("kernel", ["matmul", pytest.param("attention", marks=needs_block_pointers)])
def test_every_proposed_order_gives_the_same_bits(session, tmp_path, kernel):
    answer = ask("tune", session, "--kernel", kernel, "-o", tmp_path / "best.ttgir")
    assert all(variant["identical"] for variant in answer["variants"])


@pytest.mark.skipif(TRITON < (3, 7), reason="round_f32_to_tf32 came with Triton 3.7")
def test_a_descriptor_that_rounds_replays_as_recorded(capture):
    session = capture("--snapshot=copy_tiles", "--", "replayed.py", "rounded")
    assert ask("replay", session.path, "--runs", 2)["variants"][0]["identical"]


@needs_descriptors
@pytest.mark.parametrize("kernel", ["matmul_tma", "copy_tiles", "add_rows"])
def test_descriptors_and_aliased_arguments_replay_as_recorded(session, kernel):
    answer = ask("replay", session, "--kernel", kernel, "--runs", 5)
    assert answer["variants"][0]["identical"]
    assert not answer["warnings"]


def test_other_stages_and_warps(session):
    answer = ask("replay", session, "--kernel", "matmul", "--num-stages", "1,3,9", "--num-warps", 4, status=2)
    original, one, three, nine = answer["variants"]
    assert one["matches"] and one["median_ns"] > 1.1 * original["median_ns"]
    assert three["median_ns"] == pytest.approx(original["median_ns"], rel=0.03)
    assert "shared memory" in nine["error"]


def test_a_wrong_and_a_faulting_edit_leave_the_others_measured(session, tmp_path):
    folder = tmp_path / "reproducer"
    kdbg("replay", session, "--kernel", "add_rows", "--reproducer", folder)
    printed = subprocess.run([sys.executable, folder / "reproduce.py"], capture_output=True, text=True, check=True)
    assert " us, the reference" in printed.stdout

    text = (folder / "kernels/0.ttgir").read_text()
    (tmp_path / "wrong.ttgir").write_text(text.replace("arith.addf", "arith.subf"))
    (tmp_path / "wild.ttgir").write_text(text.replace("arith.constant 128 :", "arith.constant -2000000000 :"))
    edits = [tmp_path / "wild.ttgir", tmp_path / "wrong.ttgir"]
    original, wild, wrong = ask("replay", session, "--kernel", "add_rows", "--ir", *edits, status=2)["variants"]
    assert original["matches"] and original["median_ns"]
    assert "illegal" in wild["error"]
    assert wrong["matches"] is False and wrong["differences"][0]["mismatches"] == 256


def test_a_replay_with_a_watch_sums_to_the_recorded_output(session, tmp_path):
    path = tmp_path / "watched.kdbgsession"
    answer = ask("replay", session, "--kernel", "matmul", "--watch", "acc", "--programs", "1,2", "-o", path)
    assert all(variant["identical"] for variant in answer["variants"])
    tensors = json.loads(kdbg("tensors", "--json", path, "--kernel", "matmul").stdout)["tensors"]
    last = max((tensor for tensor in tensors if tensor["name"] == "acc"), key=lambda tensor: tensor["iteration"])
    kdbg("export", path, "--tensor", last["id"], "-o", tmp_path / "acc.npy")
    kdbg("export", path, "--tensor", "matmul:c@after", "-o", tmp_path / "c.npy")
    tile = numpy.load(tmp_path / "c.npy")[128:256, 256:384]
    assert (numpy.load(tmp_path / "acc.npy").astype("f2") == tile).all()


def test_loose_ttgir_ptx_and_cubin_agree():
    stem = ROOT / "tests/data/hopper/compiled/fp8_blockwise_s3/fp8_blockwise"
    values = ["a=random:1024x1024", "b=random:1024x1024", "c=zeros:1024x1024", "sa=random:8x8", "sb=random:8x8"]
    arguments = [f"--arg={value}" for value in [*values, "M=1024", "N=1024", "K=1024"]]
    answer = ask("replay", *(stem.with_suffix(kind) for kind in (".ttgir", ".ptx", ".cubin")), "--grid=8,8", *arguments)
    assert [variant["identical"] for variant in answer["variants"]] == [None, True, True]
    assert not answer["warnings"]


@pytest.mark.skipif(not (CORPUS / "triton/base.ptx").exists(), reason="the corpus is absent")
def test_ptx_of_an_older_triton_is_timed_side_by_side():
    names = ["base", "manual-fix-on-top-of-comp-swp", "manual-decomp-and-swp"]
    tiles, scales = "random:4096x4096xf8E4M3FN", "random:33x32xf32"
    values = [tiles, tiles, "zeros:4096x4096xbf16", *[4096] * 6, scales, scales, 4096, 4096, 4096, 32, 32]
    arguments = [f"--arg={position}={value}" for position, value in enumerate(values)]
    files = [CORPUS / f"triton/{name}.ptx" for name in names]
    answer = ask("replay", *files, "--grid=1024", "--shared=128KiB", *arguments)
    print([variant["differences"] for variant in answer["variants"]])
    assert all(variant["median_ns"] > 50_000 for variant in answer["variants"])


def test_autotuned_and_compiled_kernels_with_warm_caches_leave_them_clean(tmp_path, monkeypatch):
    caches = tmp_path / "caches"
    monkeypatch.setenv("TRITON_CACHE_DIR", str(caches / "triton"))
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(caches / "inductor"))
    monkeypatch.setenv("TORCHINDUCTOR_COMPILE_THREADS", "1")
    subprocess.run([*PROGRAM, "cached"], check=True)
    path = tmp_path / "warm.kdbgsession"
    kdbg("capture", "-o", path, "--snapshot=matmul", "--snapshot=triton_*", "--", *PROGRAM, "cached")

    def contents():
        return {file: hashlib.sha256(file.read_bytes()).digest() for file in caches.rglob("*") if file.is_file()}

    before = contents()
    names = {kernel["name"] for kernel in json.loads(kdbg("report", "--json", path).stdout)["kernels"]}
    compiled = sorted(name for name in names if name.startswith("triton_"))
    assert compiled
    for kernel in ("matmul", *compiled):
        answer = ask("replay", path, "--kernel", kernel, "--num-stages", 4, "--runs", 5)
        assert all(variant["identical"] for variant in answer["variants"])
    ask("tune", path, "--kernel", "matmul", "--limit", 2, "-o", tmp_path / "best.ttgir")
    assert contents() == before
