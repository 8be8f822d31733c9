"""Replies of Rays other than the installed one: fields may be missing, null, new, or of another type."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raywright.dashboard.records import read_job, read_serve_status
from raywright.report.ray_records import as_json, job_details, job_outcome, jobs_table, serve_table

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["a", "state"]), inner, max_size=2),
    max_leaves=4,
)
JOB_FIELDS = "submission_id job_id status entrypoint message error_type start_time end_time metadata runtime_env new"


def records(fields, **nested):
    return st.fixed_dictionaries({}, optional={**dict.fromkeys(fields.split(), VALUES), **nested})


def named(values):
    return VALUES | st.dictionaries(st.text("ab\x1b", max_size=2), VALUES | values, max_size=2)


@pytest.mark.slow
@given(records(JOB_FIELDS + " driver_exit_code"))
def test_any_job_record_is_shown_and_kept_whole(raw):
    job = read_job(raw)
    assert json.loads(as_json(job.raw)) == raw
    assert len(jobs_table([job]).split("\n")) == 3
    assert "\x1b" not in job_details(job) + job_outcome(job)


DEPLOYMENTS = records("status message replicas target_num_replicas new")


@given(records("new", applications=named(records("status message route_prefix new", deployments=named(DEPLOYMENTS)))))
def test_any_serve_status_is_shown_and_kept_whole(raw):
    status = read_serve_status(raw)
    assert json.loads(as_json(status.raw)) == raw
    assert "\x1b" not in serve_table(status)


def test_a_job_is_laid_out():
    job = read_job(
        {
            "submission_id": "train",
            "job_id": "02000000",
            "status": "FAILED",
            "entrypoint": "python train.py\n  --lr " + "1" * 60,
            "message": "Job entrypoint command failed with exit code 1, last available logs:\n\x1b[31mboom\n",
            "start_time": 1767225600000,
            "end_time": 1767229500000,
            "driver_exit_code": 1,
            "metadata": {"team": "é"},
            "runtime_env": None,
        }
    )
    assert (job.start_time, job.runtime_env, job.ended) == (datetime(2026, 1, 1, tzinfo=UTC), {}, True)
    assert jobs_table([job]) == (
        "ID      STATUS   STARTED                DURATION   ENTRYPOINT\n"
        f"train   FAILED   2026-01-01T00:00:00Z   1h5m       python train.py --lr {'1' * 36}...\n"
    )
    assert job_details(job).splitlines()[3:] == [
        "started:    2026-01-01T00:00:00Z",
        "ended:      2026-01-01T01:05:00Z",
        "exit code:  1",
        'metadata:   {"team": "é"}',
        "message:    Job entrypoint command failed with exit code 1, last available logs:",
        "            boom",
    ]


@pytest.mark.parametrize(
    ("raw", "ended"),
    [
        ({"status": "STOPPED"}, True),
        ({"status": "RUNNING", "end_time": 0}, False),
        ({"status": "QUEUED"}, False),
        ({"status": "CANCELLED", "end_time": 1}, True),
    ],
)
def test_an_unknown_status_ends_a_job_only_with_an_end_time(raw, ended):
    assert (read_job(raw).ended, read_job(raw).succeeded) == (ended, False)


def test_a_tracebacks_cause_comes_first_and_without_colours():
    message = (
        "Failed 3 times. Error:\n\x1b[36mray::Replica.init()\x1b[39m\n"
        '  File "replica.py", line 1, in init\n    raise RuntimeError(text)\n'
        "RuntimeError: Traceback (most recent call last):\n"
        '  File "app.py", line 2, in __init__\n    load()\n    ^^^^^^\n'
        "app.NoWeights: none at https://me:hunter2@example.com\nsee the manual\n"
    )
    application = {"message": "Failed to update", "deployments": {"D": {"message": message}}}
    shown = serve_table(read_serve_status({"applications": {"a": application}}))
    assert shown.splitlines()[4:10] == [
        "a:",
        "  Failed to update",
        "",
        "a/D: app.NoWeights: none at https://***@example.com",
        "  Failed 3 times. Error:",
        "  ray::Replica.init()",
    ]
