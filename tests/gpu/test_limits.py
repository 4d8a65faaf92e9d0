"""Each remedy that `kdbg profile` gives for a kernel is tried. With -s, the test prints the times and the estimates."""

import json
import sys

from conftest import PROGRAMS, ROOT, kdbg

KINDS = ["uncoalesced", "not_vectorised", "bank_conflicts", "atomic_contention", "no_tensor_cores", "not_pipelined"]
KINDS += ["spills", "low_occupancy", "small_grid", "tail_wave"]
LAUNCHES = 9


def profile(folder, *command):
    session = folder / "run.kdbgsession"
    kdbg("profile", "--force", "-o", session, "--", sys.executable, *command)
    return json.loads(kdbg("profile", "--json", "--whole-run", session).stdout)


def test_each_remedy_saves_about_what_was_estimated(tmp_path):
    answer = profile(tmp_path, PROGRAMS / "limits.py", "remedies", LAUNCHES)
    times = {kernel["name"]: kernel["total_ns"] / kernel["count"] for kernel in answer["kernels"]}
    gains = {(it["kernel"], it["kind"]): it["gain_ns"] / LAUNCHES for it in answer["findings"] if it["kind"] in KINDS}
    failed, tried = [], set()
    for pair in sorted(name.removesuffix("_before") for name in times if name.endswith("_before")):
        kind = next(kind for kind in KINDS if pair.startswith(kind))
        before, after = times[f"{pair}_before"], times[f"{pair}_after"]
        estimate = gains.get((f"{pair}_before", kind), 0)
        print(f"{pair:30} {before / 1e3:7.1f} to {after / 1e3:6.1f} us; estimated gain {estimate / 1e3:6.1f} us")
        tried.add(kind)
        if not 0.5 * estimate < before - after < 2 * estimate or (f"{pair}_after", kind) in gains:
            failed.append(pair)
    assert tried == set(KINDS)
    assert not failed


def test_a_depth_that_is_no_multiple_of_16_is_named(tmp_path):
    program = ROOT / "tests/data/limits/unknown_divisibility.py"
    fault = next(number for number, line in enumerate(program.read_text().splitlines(), 1) if "# FAULT" in line)
    (finding,) = (it for it in profile(tmp_path, program)["findings"] if it["kind"] in KINDS)
    assert (finding["kind"], finding["source"]["line"]) == ("not_vectorised", fault)
    assert "K = K // 8 * 8" in finding["remedy"]
    assert not [it for it in profile(tmp_path, program, "--fixed")["findings"] if it["kind"] in KINDS]
