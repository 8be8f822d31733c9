"""Rendered containers' commands, run against a real Ray head with token auth."""

import json
import signal
import subprocess
import time
import uuid
import zipfile

import pytest

from tests.support.containers import kubelet_launch, operator_submitter

CLUSTER = "kind: cluster\nname: shared\nimage: rayproject/ray:2.61.0\nhead: {rayResources: {slot: 2}}\n---\n"
AWKWARD = (
    "cd /usr && pwd | tr a-z A-Z\n"
    "echo \"$ON_CLUSTER\" '$literal' `echo tick` $(echo sub) # a comment\n"
    'test $$ = $BASHPID && printf "%s\\n" "it\'s é 😀" "$GREETING";'
)
AWKWARD_OUTPUT = "/USR\nyes $literal tick sub\nit's é 😀\n"


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return result


def own_output(log, record):
    """Ray writes its heading after it has started the command, so that may land anywhere in the log."""
    return log.replace(f"Running entrypoint for job {record['submission_id']}: {record['entrypoint']}\n", "")


class BatchJob:
    """One Job object. Each `run` or `start` is one of its pods."""

    def __init__(self, head, manifest):
        self._head = head
        spec = manifest["spec"]["jobTemplate"]["spec"] if manifest["kind"] == "CronJob" else manifest["spec"]
        self.command, self.env = kubelet_launch(
            spec["template"]["spec"]["containers"][0],
            secrets={("shared", "auth_token"): head.token},
            job_uid=uuid.uuid4().hex,
            overrides={"RAY_DASHBOARD_ADDRESS": head.address},
        )

    def run(self, **env):
        return self._head.run(self.command, env=self.env | env)

    def start(self):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return self._head.popen(self.command, env=self.env, **output)

    def evict(self, pod):
        self._head.sandbox.signal(pod, signal.SIGTERM)
        pod.communicate(timeout=60)
        assert pod.returncode == 143

    @property
    def record(self):
        status, record = self._head.request("GET", f"/api/jobs/{self.env['RAY_JOB_SUBMISSION_ID']}")
        return record if status == 200 else {"status": None}


@pytest.fixture
def batch_job(raywright, ray_head):
    def render(**keys):
        spec = {"kind": "job", "name": "batch", "cluster": "shared", "renderAs": "Job"} | keys
        spec = {key: value for key, value in spec.items() if value is not None}
        return BatchJob(
            ray_head, raywright("render", "-", stdin=CLUSTER + json.dumps(spec, ensure_ascii=False)).objects[-1]
        )

    return render


def test_a_job_runs_as_written_and_once_for_each_job_object(batch_job, tmp_path):
    runs = tmp_path / "runs"
    keys = {
        "entrypoint": f"echo run >> {runs}; {AWKWARD}",
        "runtimeEnv": {"env_vars": {"ON_CLUSTER": "yes", "GREETING": "pa$word $$ $(RAY_AUTH_MODE) `id`"}},
        "metadata": {"note": "$$ $(RAY_AUTH_TOKEN) <é>"},
        "entrypointNumCpus": 0.5,
        "entrypointResources": {"slot": 1},
    }
    job = batch_job(**keys)
    for pod in (job.run(), job.run()):
        assert pod.returncode == 0, pod.stderr
        assert own_output(pod.stdout, job.record).count(AWKWARD_OUTPUT + "pa$word $$ $(RAY_AUTH_MODE) `id`\n") == 1
    assert runs.read_text() == "run\n"
    assert job.record["metadata"] == keys["metadata"]
    assert batch_job(**keys).run().returncode == 0
    assert runs.read_text() == "run\nrun\n"


def test_a_failed_ray_job_fails_every_pod_of_the_job(batch_job):
    job = batch_job(entrypoint="echo oops; exit 3")
    for pod in (job.run(), job.run()):
        assert (pod.returncode, "oops\n" in pod.stdout, "FAILED" in pod.stderr) == (1, True, True)


def test_a_log_that_ray_cannot_read_does_not_change_the_result(batch_job):
    assert batch_job(entrypoint=r"printf '\377\n'").run().returncode == 0


def test_a_wrong_token_fails_without_printing_it(batch_job):
    pod = batch_job(entrypoint="true").run(RAY_AUTH_TOKEN="hunter2")
    assert (pod.returncode, pod.stdout) == (1, "")
    assert pod.stderr == "raywright: the cluster refused this pod's token, or its lack of one; check `auth`\n"


def test_it_waits_for_the_dashboard_until_its_timeout(batch_job):
    pod = batch_job(entrypoint="true", timeout=3).run(RAY_DASHBOARD_ADDRESS="127.0.0.1:9")
    assert (pod.returncode, "waiting for Ray" in pod.stderr, "timed out" in pod.stderr) == (1, True, True)


def test_an_evicted_pod_leaves_the_job_running_and_the_next_reattaches(batch_job, tmp_path):
    job = batch_job(entrypoint=f"echo first; until test -e {tmp_path}/go; do sleep 0.2; done; echo last", timeout="1h")
    pod = job.start()
    wait_for(lambda: job.record["status"] == "RUNNING")
    job.evict(pod)
    assert job.record["status"] == "RUNNING"
    (tmp_path / "go").touch()
    again = job.run()
    assert (
        again.returncode,
        own_output(again.stdout, job.record).endswith("first\nlast\n"),
        "reattaching" in again.stderr,
    ) == (0, True, True)


def test_timeout_stops_the_ray_job(batch_job):
    job = batch_job(entrypoint="sleep 600", timeout=15)
    assert job.run().returncode == 1
    assert wait_for(lambda: job.record["status"] in ("STOPPED", "FAILED"))


def test_timeout_ends_the_ray_job_even_with_no_pod_left(batch_job, tmp_path):
    job = batch_job(entrypoint=f"while sleep 0.2; do date +%N > {tmp_path}/pulse; done | cat", timeout=20)
    pod = job.start()
    wait_for(lambda: job.record["status"])
    job.evict(pod)
    wait_for(lambda: job.record["status"] == "FAILED")
    assert job.record["driver_exit_code"] == 124

    def is_still():
        before = (tmp_path / "pulse").read_text()
        time.sleep(2)
        return (tmp_path / "pulse").read_text() == before

    wait_for(is_still)


def test_a_scheduled_run_waits_for_one_whose_pod_is_gone(batch_job, tmp_path):
    keys = {"name": "hourly", "schedule": "@hourly", "entrypoint": f"until test -e {tmp_path}/go; do sleep 0.2; done"}
    first, second = batch_job(**keys), batch_job(**keys)
    pod = first.start()
    wait_for(lambda: first.record["status"] == "RUNNING")
    first.evict(pod)
    pod = second.start()
    assert "waiting for the earlier run" in pod.stderr.readline()
    (tmp_path / "go").touch()
    pod.communicate(timeout=180)
    assert pod.returncode == 0
    assert second.record["start_time"] >= first.record["end_time"]


def test_with_a_fixed_id_a_new_job_object_is_still_a_new_run(batch_job, ray_head, tmp_path):
    job_id, runs = f"fixed-{uuid.uuid4().hex}", tmp_path / "runs"
    first, second = (batch_job(jobId=job_id, entrypoint=f"echo run >> {runs}") for _ in range(2))
    assert [job.run().returncode for job in (first, first, second)] == [0, 0, 0]
    assert runs.read_text() == "run\nrun\n"
    ray_head.request("POST", "/api/jobs/", {"entrypoint": "true", "submission_id": job_id + "-foreign"})
    pod = batch_job(jobId=job_id + "-foreign", entrypoint="true").run()
    assert (pod.returncode, "change `jobId`" in pod.stderr) == (1, True)


def test_a_shell_builtin_runs_under_a_timeout_too(batch_job):
    pod = batch_job(entrypoint="exec echo built-in", timeout="1h").run()
    assert (pod.returncode, "built-in" in pod.stdout.splitlines()) == (0, True)


def test_the_serve_job_ends_only_when_the_application_answers(batch_job, ray_head, tmp_path):
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.writestr(
            "app/greeter.py",
            "import time\nfrom ray import serve\n"
            "@serve.deployment(ray_actor_options={'num_cpus': 0})\n"
            "class Greeter:\n"
            "    def __init__(self, text): time.sleep(3); self.text = text\n"
            "    def __call__(self, request): return self.text\n"
            "def build(args): return Greeter.bind(args['text'])\n",
        )

    def deploy(import_path):
        application = {"name": "greeter", "import_path": import_path, "args": {"text": "pa$$word $(RAY_AUTH_MODE)"}}
        application["runtime_env"] = {"working_dir": f"file://{tmp_path}/app.zip"}
        return batch_job(kind="service", renderAs=None, serve={"applications": [application]}).run()

    try:
        pod = deploy("greeter:build")
        assert pod.returncode == 0, pod.stderr
        assert ray_head.request("GET", "/", port=8000) == (200, "pa$$word $(RAY_AUTH_MODE)")
        pod = deploy("greeter:missing")
        assert (pod.returncode, "failed to deploy" in pod.stderr) == (1, True)
    finally:
        ray_head.request("DELETE", "/api/serve/applications/")


@pytest.mark.parametrize(("kuberay", "ray"), [("1.7", "2.61.0"), ("1.7", "2.52.0"), ("1.2", "2.56.0")])
def test_the_operators_command_runs_the_entrypoint_on_the_cluster(raywright, ray_head, kuberay, ray):
    spec = {
        "kind": "job",
        "name": "operated",
        "image": f"rayproject/ray:{ray}",
        "entrypoint": AWKWARD,
        "runtimeEnv": {"env_vars": {"ON_CLUSTER": "yes", "GREETING": 'say "5$" <&> \\'}},
        "metadata": {"note": "é 'quoted'"},
    }
    [job] = raywright("render", "-", "--kuberay", kuberay, stdin=json.dumps(spec, ensure_ascii=False)).objects
    submission_id = f"operated-{uuid.uuid4().hex}"
    command, env = kubelet_launch(operator_submitter(job["spec"], kuberay, ray_head.address, submission_id))
    pod = ray_head.run(command, env=env | ray_head.auth_env | {"ON_CLUSTER": "no"})
    assert pod.returncode == 0, pod.stderr
    record = ray_head.request("GET", f"/api/jobs/{submission_id}")[1]
    log = ray_head.request("GET", f"/api/jobs/{submission_id}/logs")[1]["logs"]
    assert AWKWARD_OUTPUT + 'say "5$" <&> \\\n' in own_output(log, record)
    assert (record["status"], record["metadata"]) == ("SUCCEEDED", spec["metadata"])


def test_http_mode_runs_the_entrypoint_as_written(raywright, ray_head):
    spec = {"kind": "job", "name": "a", "image": "rayproject/ray:2.61.0", "submissionMode": "HTTPMode"}
    [job] = raywright("render", "-", stdin=json.dumps(spec | {"entrypoint": AWKWARD}, ensure_ascii=False)).objects
    body = {"entrypoint": job["spec"]["entrypoint"], "runtime_env": {"env_vars": {"ON_CLUSTER": "yes"}}}
    path = "/api/jobs/" + ray_head.request("POST", "/api/jobs/", body)[1]["submission_id"]
    wait_for(lambda: ray_head.request("GET", path)[1]["status"] in ("SUCCEEDED", "FAILED"))
    log = ray_head.request("GET", f"{path}/logs")[1]["logs"]
    assert AWKWARD_OUTPUT in own_output(log, ray_head.request("GET", path)[1])
