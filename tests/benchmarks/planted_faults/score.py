"""Asks `kdbg explain` about the first wrong cell of each fault's result, as a failing test would. It needs no GPU.

score.py FOLDER [--held-out]
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from faults import FAULTS, HELD_OUT

KDBG = os.environ.get("KDBG", "kdbg")


def ask(*arguments):
    result = subprocess.run([KDBG, *arguments, "--json"], capture_output=True, text=True)
    failure = {"steps": [], "other_loads": [], "difference": {"source": None, "message": result.stderr.strip()}}
    return json.loads(result.stdout) if result.stdout else failure


def is_fault(source, fault):
    return source is not None and source["file"].endswith(fault.file) and source["line"] == fault.line


def lines_to_see(guided, fault):
    """The faulty line, and the access that it sends to another element, if there is one."""
    accesses = [step for step in guided["steps"] if step["reads"] or step["writes"]]
    misdirected = [step["source"] for step in accesses[-1:] if step["good"] and is_elsewhere(step)]
    return [(Path(fault.file).name, fault.line)] + [(Path(it["file"]).name, it["line"]) for it in misdirected]


def is_in_json(chain, lines):
    sources = [step["source"] for step in chain["steps"] + chain["other_loads"] if step["source"]]
    return any((Path(it["file"]).name, it["line"]) in lines for it in sources)


def is_elsewhere(step):
    good = step["good"]["element"]
    own = [step["writes"]] if step["writes"] else step["reads"]
    return good is not None and all((it["offset"], it["masked"]) != (good["offset"], good["masked"]) for it in own)


def score(folder, fault):
    bad, good = (str(Path(folder, f"{name}.kdbgsession")) for name in (fault.name, f"good_{fault.scene}"))
    first = ask("diff", f"{bad}:result", f"{good}:result", "--rtol", "1e-3", "--atol", "1e-5")["first"]
    question = ["explain", bad, "--tensor", "result", "--cell", ",".join(map(str, first["index"]))]
    guided = ask(*question, "--against", good)
    difference = guided["difference"] or {"source": None, "message": "no difference"}
    lines = lines_to_see(guided, fault)
    text = subprocess.run([KDBG, *question], capture_output=True, text=True).stdout
    on_screen = any(re.search(rf"\b{file}:{line}\b", text) for file, line in lines)
    marks = [is_fault(difference["source"], fault), on_screen, is_in_json(ask(*question), lines)]
    print(f"{fault.name:20} line {fault.line:<4}", *("yes" if mark else "NO " for mark in marks), difference["message"])
    return marks


if __name__ == "__main__":
    faults = HELD_OUT if "--held-out" in sys.argv else FAULTS
    scores = [score(sys.argv[1], fault) for fault in faults if Path(sys.argv[1], f"{fault.name}.kdbgsession").exists()]
    named, on_screen, in_json = map(sum, zip(*scores))
    print(f"Of {len(scores)}: {named} named with a good session; without, {on_screen} on screen and {in_json} in JSON")
