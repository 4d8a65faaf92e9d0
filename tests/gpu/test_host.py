"""What `kdbg profile` records of the host: each launch's op, module and line, and the causes of pauses."""

import json
import sqlite3
import sys

import pytest
from conftest import PROGRAMS, kdbg

SITES = """
CREATE TEMP VIEW place AS
SELECT host_frame.id, path AS file, line FROM host_frame JOIN host_file ON host_file.id = file;
CREATE TEMP VIEW site AS
SELECT site.id, op.kind, op.name AS op, op.inputs, module.path AS module, place.file, place.line, site.fusion,
       backward, captured, site.id IN (SELECT site FROM setup_site) AS launches
FROM host_site AS site LEFT JOIN host_op AS op ON op.id = site.op
LEFT JOIN host_module AS module ON module.id = site.module LEFT JOIN place ON place.id = site.source;
"""


class Profiled:
    def __init__(self, folder, program, *arguments, launcher=()):
        self.program, self.path = PROGRAMS / program, folder / "run.kdbgsession"
        run = kdbg("profile", "--json", "-o", self.path, "--", sys.executable, *launcher, self.program, *arguments)
        self.answer = json.loads(run.stdout)
        self.database = sqlite3.connect(self.path)
        self.database.row_factory = sqlite3.Row
        self.database.executescript(SITES)

    def rows(self, query, *values):
        return self.database.execute(query, values).fetchall()

    def line(self, comment):
        (line,) = (
            n for n, text in enumerate(self.program.read_text().splitlines(), 1) if text.endswith(f"# {comment}")
        )
        return line

    def launches(self, comment):
        """The sites of the launches that are tied to the line that ends in this comment."""
        return self.rows(
            "SELECT * FROM site WHERE launches AND file = ? AND line = ?", str(self.program), self.line(comment)
        )

    def idle(self, cause, comment):
        source = {"file": str(self.program), "line": self.line(comment)}
        whole = json.loads(kdbg("profile", "--json", "--whole-run", self.path).stdout)
        return sum(row["total_ns"] for row in whole["idle"] if row["cause"] == cause and row["source"] == source)


@pytest.fixture(scope="module")
def eager(tmp_path_factory):
    return Profiled(tmp_path_factory.mktemp("eager"), "host_scenes.py", "eager")


def test_every_launch_has_an_op_and_a_line(eager):
    assert eager.answer["warnings"] == []
    assert eager.answer["launches"]["with_both"] == eager.answer["launches"]["count"]


def test_shapes_and_modules(eager):
    forward = [site for site in eager.launches("conv") if "convolution" in site["op"] and not site["backward"]]
    assert {site["module"] for site in forward} == {"Model.blocks.0.conv", "Block.conv"}
    assert any(
        site["inputs"].startswith("float32[1,8,33,33]8712,1089,33,1;float32[16,4,3,3]36,9,3,1;") for site in forward
    )


def test_backward_launches_have_their_forward_line(eager):
    assert "aten::convolution_backward" in {site["op"] for site in eager.launches("conv") if site["backward"]}
    assert ("triton", "double") in {
        (site["kind"], site["op"]) for site in eager.launches("function") if site["backward"]
    }
    assert {"aten::cosh", "aten::mm"} <= {site["op"] for site in eager.launches("checkpointed") if site["backward"]}


def test_graph_nodes_have_the_line_of_their_capture(eager):
    assert [(site["op"], site["captured"]) for site in eager.launches("captured")] == [("aten::cos", 1)]
    assert [(site["op"], site["captured"]) for site in eager.launches("captured copy")] == [("aten::copy_", 1)]


def test_the_programs_own_profiler_changes_nothing(eager):
    assert [site["op"] for site in eager.launches("profiled")] == ["aten::tan"]


@pytest.mark.parametrize(
    ("cause", "comment"),
    [
        ("host_work", "loader"),
        ("pageable_copy", "upload"),
        ("host_sync", "item"),
        ("allocation", "allocate"),
        ("allocation", "free"),
        ("compilation", "triton"),
    ],
)
def test_causes_of_idle_time(eager, cause, comment):
    assert eager.idle(cause, comment) > (150e6 if comment == "loader" else 0)


def test_tritons_trials(eager):
    trials = eager.rows("SELECT * FROM tuning_trial WHERE tuning = 0")
    assert [trial["config"].split(",")[0] for trial in trials] == ["BLOCK=128", "BLOCK=1024"]
    assert [trial["time"] for trial in trials if trial["chosen"]] == [min(trial["time"] for trial in trials)]


def test_inductor(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "cache"))
    for cache in ("cold", "warm"):
        (tmp_path / cache).mkdir()
        run = Profiled(tmp_path / cache, "host_scenes.py", "compiled", "templates")
        assert run.answer["warnings"] == []
        matmuls = [site for site in run.launches("compiled matmul") if site["op"] == "aten::mm"]
        assert {(site["module"], site["backward"]) for site in matmuls} == {("Fused.linear", 0), ("Fused.linear", 1)}
        kernel = next(
            site for site in run.launches("fused last") if site["kind"] == "inductor" and not site["backward"]
        )
        fused = run.rows(
            "SELECT name, line FROM host_fused_op JOIN host_stack ON host_stack.id = stack "
            "JOIN place ON place.id = frame WHERE fusion = ?",
            kernel["fusion"],
        )
        assert {("aten.sin", run.line("fused first")), ("aten.sum", run.line("fused last"))} <= set(map(tuple, fused))
        again = run.rows("SELECT reason FROM compilation WHERE compiler = 'dynamo' AND name = 'forward'")[1]
        assert "expected 128, actual 192" in again["reason"]
        if cache == "cold":
            chosen = run.rows("SELECT name, config FROM tuning JOIN tuning_trial ON tuning = id WHERE chosen")
            assert any(name.startswith("triton_") and "XBLOCK=" in config for name, config in chosen)
            assert any(name.startswith("mm(") for name, _ in chosen)


def test_torchrun(tmp_path):
    run = Profiled(tmp_path, "host_scenes.py", "collective", launcher=("-m", "torch.distributed.run", "--standalone"))
    assert [gpu["rank"] for gpu in run.answer["gpus"]] == [0]
    assert "c10d::_allgather_base_" in {site["op"] for site in run.launches("collective")}


def test_xla(tmp_path, monkeypatch):
    pytest.importorskip("jax")
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    run = Profiled(tmp_path, "jax_steps.py")
    assert {site["kind"] for site in run.launches("matmul") + run.launches("softmax")} == {"hlo"}
    assert {site["backward"] for site in run.launches("matmul")} == {0, 1}
    batches = run.rows("SELECT value FROM compilation_key WHERE name = 'batch' ORDER BY owner")
    assert [row["value"] for row in batches] == ["f32[128, 512]", "f32[256, 512]"]


@pytest.mark.parametrize("mode", ["eager", "compiled", "graphs"])
@pytest.mark.parametrize("task", ["train", "decode"])
def test_llama(tmp_path, task, mode):
    pytest.importorskip("transformers")
    run = Profiled(tmp_path, "llama.py", task, mode, "--layers", "1")
    launches = run.answer["launches"]
    print(task, mode, launches)
    assert run.answer["warnings"] == []
    assert launches["with_both"] >= 0.99 * launches["count"]
    projections = [op for op in run.answer["ops"] if op["module"] == "LlamaForCausalLM.model.layers.0.mlp.down_proj"]
    assert any(op["name"] == "aten::mm" and op["innermost"]["file"].endswith("modeling_llama.py") for op in projections)
    if mode != "eager":
        rotations = [op for op in run.answer["ops"] if op["name"].startswith("triton_") and "_neg_" in op["name"]]
        assert rotations and all(op["module"].endswith("self_attn") for op in rotations if not op["backward"])
    assert bool(run.rows("SELECT id FROM site WHERE launches AND captured AND fusion")) == (mode == "graphs")
