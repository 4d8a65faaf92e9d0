"""Runs clang-tidy over source files: tidy.py CLANG_TIDY BUILD_FOLDER CACHE_FOLDER FILE...

Run it from the repository's root. The sources that the build compiles as one unit are checked together, so that their
headers are parsed once. They are pasted into one file rather than included, because several checks look only at the
main file. Headers are checked through the sources that include them. A unit that has passed is not checked again until
a source of it, a header of ours that it reaches, its flags, the checks, the tool or this script change.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

OUR_INCLUDE = re.compile(r'^\s*#\s*include "(.+?)"', re.MULTILINE)
USING_DECLARATION = re.compile(r"^using [\w:]+::(\w+);", re.MULTILINE)

# A macro makes readability-duplicate-include forget the includes before it, which belong to another source.
SEPARATOR = "#define KDBG_NEXT_SOURCE\n#undef KDBG_NEXT_SOURCE\n"


@dataclass(frozen=True)
class Unit:
    sources: tuple[Path, ...]
    compiler_and_flags: tuple[str, ...]


@functools.cache
def content(path: Path) -> str:
    return path.read_text(encoding="utf-8").removesuffix("\n") + "\n"


def units_of(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(os.path.relpath(os.path.realpath(entry["file"])))
        is_generated = file.is_relative_to(build)
        if is_generated and file.parent.name != "Unity":
            continue
        named = [Path(name) for name in OUR_INCLUDE.findall(content(file))] if is_generated else [file]
        # What moc generates is named relative to the unit, and is not ours to check.
        sources = tuple(path for path in named if ".." not in path.parts and path.exists())
        words = shlex.split(entry["command"])
        units.append(Unit(sources, tuple(words[: words.index("-o")])))
    return units


def fingerprint(unit: Unit, clang_tidy: str) -> str:
    reached = [*unit.sources]
    for path in reached:
        for name in OUR_INCLUDE.findall(content(path)):
            reached += [
                header for header in (Path(name), path.parent / name) if header.exists() and header not in reached
            ]
    command = shlex.join([clang_tidy, *unit.compiler_and_flags]).replace(os.getcwd(), "")
    texts = [command, *map(content, [Path(__file__), Path(".clang-tidy"), *reached])]
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()


def with_real_places(messages: str, pasted: Path, sources: tuple[Path, ...]) -> str:
    """Rewrites each FILE:LINE in the pasted file, and the line numbers beside the code that is quoted from it."""
    places = [(source, line + 1) for source in sources for line in range((content(source) + SEPARATOR).count("\n"))]

    def real_place(found: re.Match[str]) -> str:
        source, line = places[int(found[1]) - 1]
        return f"{source.resolve()}:{line}"

    lines = []
    quotes_pasted = False
    for text in messages.splitlines(keepends=True):
        if re.match(r"\S.*?:\d+:\d+: ", text):
            quotes_pasted = text.startswith(f"{pasted}:")
        elif quotes_pasted and (quote := re.match(r" *\d+(?= \|)", text)):
            text = f"{places[int(quote[0]) - 1][1]:{quote.end()}}{text[quote.end() :]}"
        lines.append(re.sub(rf"{re.escape(str(pasted))}:(\d+)", real_place, text))
    return "".join(lines)


def unused_using_declarations(source: Path) -> str:
    """misc-unused-using-decls is content with a use anywhere in the unit, so each source is also searched by itself."""
    text = re.sub(r"#include.*|(^|\s)// .*", r"\1", content(source))
    messages = ""
    for found in USING_DECLARATION.finditer(text):
        if len(re.findall(rf"\b{found[1]}\b", text)) == 1:
            line = text.count("\n", 0, found.start()) + 1
            messages += f"{source.resolve()}:{line}:1: error: this file does not use '{found[1]}'\n"
    return messages


def complaints_about(unit: Unit, clang_tidy: str, scratch: Path) -> str:
    # A source by itself is checked in place, since Highway's include themselves by name.
    file = unit.sources[0].resolve()
    if len(unit.sources) > 1:
        file = (scratch / unit.sources[0]).resolve()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(content(source) + SEPARATOR for source in unit.sources), encoding="utf-8")
    compiler, *flags = unit.compiler_and_flags
    (database := scratch / unit.sources[0].with_suffix("")).mkdir(parents=True, exist_ok=True)
    entry = {"directory": os.getcwd(), "file": str(file), "arguments": [compiler, *flags, "-c", str(file)]}
    (database / "compile_commands.json").write_text(json.dumps([entry]))

    run = subprocess.run([clang_tidy, "--quiet", "-p", database, file], capture_output=True, text=True)
    messages = "".join(map(unused_using_declarations, unit.sources))
    if run.returncode != 0:
        messages += with_real_places(run.stdout, file, unit.sources) or f"clang-tidy failed on {file}\n{run.stderr}"
    return messages


def main(clang_tidy: str, build: Path, cache: Path, files: list[str]) -> int:
    unclaimed = {Path(name) for name in files if name.endswith(".cpp")}
    units = []
    # The largest go first, so that no core waits for one at the end.
    for unit in sorted(units_of(build), key=lambda unit: -sum(len(content(source)) for source in unit.sources)):
        if unclaimed.intersection(unit.sources):
            unclaimed.difference_update(unit.sources)
            units.append(unit)
    for source in sorted(unclaimed):
        print(f"{source}: no target builds this file, so it cannot be checked", flush=True)
    cache.mkdir(parents=True, exist_ok=True)

    def passes(unit: Unit) -> bool:
        passed = cache / fingerprint(unit, clang_tidy)
        if not passed.exists():
            if complaints := complaints_about(unit, clang_tidy, build / "tidy"):
                print(complaints, flush=True)
                return False
            passed.touch()
        return True

    with ThreadPoolExecutor(int(os.environ.get("KDBG_JOBS", len(os.sched_getaffinity(0))))) as pool:
        results = list(pool.map(passes, units))
    print(f"clang-tidy: {results.count(True)} of {len(results)} units clean")
    return 0 if all(results) and not unclaimed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:]))
