"""What `kdbg check` records on a real driver, with the real PyTorch."""

import json
import sys

import numpy
import pytest
from conftest import PROGRAMS, Session, kdbg

FRESH, READ = 5, 6


@pytest.fixture
def check(tmp_path):
    def run(*scene, status=0):
        path = tmp_path / "run.kdbgsession"
        command = [sys.executable, PROGRAMS / "checked.py", *scene]
        return Session(path, kdbg("check", "--json", "-o", path, "--", *command, status=status))

    return run


def rows(session, sql):
    answer = json.loads(kdbg("query", "--json", session.path, sql).stdout)
    return [tuple(row) for row in answer["rows"]]


def kinds(session):
    return {finding["kind"] for finding in session.summary["findings"] if finding["severity"] != "advice"}


def outputs(session, column):
    """By the number that each launch's `count` gives it."""
    sql = f"""SELECT count.value / 16, out.{column} FROM arguments count JOIN arguments out USING (call)
        WHERE count.name = 'count' AND out.name = 'out'"""
    return dict(rows(session, sql))


def test_only_memory_that_nothing_has_written_is_fresh(check):
    session = check("freshness", status=1)
    writes = outputs(session, "earlier_writes")
    assert len(writes) == 23
    assert writes == {number: 0 if number <= FRESH else None for number in writes}


def test_only_a_read_of_the_whole_tensor_counts(check):
    readers = outputs(check("readers", status=1), "next_reader")
    assert [bool(reader) for _, reader in sorted(readers.items())] == [True] * READ + [False] * 5


def test_a_late_index_is_found(check):
    session = check("late_index", status=1)
    assert "out_of_bounds" in kinds(session)
    assert rows(session, "SELECT sum(count) FROM calls") == [(60,)]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_late_nan_is_kept_but_not_the_launch_that_inherits_it(check, dtype):
    session = check("late_nan", dtype, status=1)
    assert rows(session, "SELECT name, number FROM launches WHERE marks LIKE '%wrote_nan%'") == [("root", 5801)]
    assert rows(session, "SELECT count(*) FROM calls") == [(3,)]
    assert "nan" in kinds(session)


@pytest.mark.parametrize("scene", [("compiled", "default"), ("graph_trees",), ("streams",)])
def test_every_launch_has_a_call_and_no_alarm_is_raised(check, scene):
    session = check(*scene)
    triton = "(name = 'scale' OR name LIKE 'triton%') AND NOT autotune_trial"
    ((launches, described),) = rows(session, f"SELECT count(*), count(call) FROM launches WHERE {triton}")
    assert described == launches >= 20
    assert kinds(session) == set()
    assert rows(session, "SELECT count(*) FROM launches WHERE name LIKE 'kdbg%'") == [(0,)]


@pytest.mark.parametrize(
    ("comparison", "steps", "status"),
    [("assert_close", 10, 1), ("assert_close", 2000, 1), ("assert_allclose", 10, 1), ("allclose", 10, 0)],
)
def test_a_failed_comparison_has_the_launch_that_wrote_its_tensor(check, comparison, steps, status):
    session = check("failing", comparison, steps, status=status)
    (actual,) = session.tensors("actual")
    sql = "SELECT id FROM tensors WHERE name = 'out' AND source = 'after' ORDER BY launch DESC LIMIT 1"
    ((last,),) = rows(session, sql)
    written = session.values({"id": last})
    assert numpy.array_equal(session.values(actual), written)
    assert numpy.array_equal(written, 3 * numpy.minimum(2 * (numpy.arange(4096) + steps - 1), 5000))
