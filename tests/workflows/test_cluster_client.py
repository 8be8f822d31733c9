"""The Python client's jobs. Its Serve calls are in test_serve.py."""

from datetime import UTC, datetime

import pytest

from raywright import AccessError, ClusterClient, ConflictError, NotFoundError, UnavailableError
from tests.support.ray_jobs import RAY, SERVICE, let_ray_see_the_end, output_of, wait_until


def test_the_life_of_a_job(client):
    job_id = client.submit_job("echo $WHO; sleep 600", runtime_env={"env_vars": {"WHO": "me"}}, metadata={"a": "b"})
    wait_until(lambda: output_of(client.job_logs(job_id)) == ["me"])
    with pytest.raises(TimeoutError, match="is still RUNNING"):
        client.wait_for_job(job_id, timeout=0)
    for conflicting in (client.delete_job, lambda taken: client.submit_job("true", job_id=taken)):
        with pytest.raises(ConflictError):
            conflicting(job_id)

    assert client.stop_job(job_id) is True
    job = client.wait_for_job(job_id)
    assert (job.id, job.status, job.ended, job.succeeded, job.metadata) == (job_id, "STOPPED", True, False, {"a": "b"})
    assert job.start_time <= job.end_time <= datetime.now(UTC)
    assert client.list_jobs()[-1] == job and "WHO" not in repr(job)
    assert client.stop_job(job_id) is False

    let_ray_see_the_end()
    client.delete_job(job_id)
    for call in (client.get_job, client.job_logs, client.follow_job_logs, client.wait_for_job, client.stop_job):
        with pytest.raises(NotFoundError):
            call(job_id)


def test_arguments_beat_the_environment(operator, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "wrong")
    place = {"kubeconfig": operator.server.kubeconfig(context="c"), "context": "c", "namespace": operator.namespace}
    assert isinstance(ClusterClient("dev", token=operator.head.token, **place).list_jobs(), list)
    with pytest.raises(AccessError, match="refused the token in the `token` argument"):
        ClusterClient("dev", token="also-wrong", **place).list_jobs()


def test_a_client_outlives_its_errors(operator):
    client = ClusterClient("late")
    with pytest.raises(NotFoundError):
        client.list_jobs()
    operator.add_cluster("late", spec={"suspend": True})
    with pytest.raises(UnavailableError):
        client.list_jobs()
    operator.patch(RAY, "RayCluster", "late", {"spec": {"suspend": False}})
    operator.add_token("late", "stale")
    with pytest.raises(AccessError):
        client.list_jobs()
    operator.delete("v1", "Secret", "late")
    operator.add_token("late")
    assert isinstance(client.list_jobs(), list)


def test_a_client_of_a_service_moves_on_to_its_next_cluster(operator):
    operator.add(RAY, "RayService", "llm", spec=SERVICE, status={"activeServiceStatus": {"rayClusterName": "dev"}})
    client = ClusterClient("rayservice/llm")
    client.list_jobs()
    operator.add_cluster("next")
    operator.add_token("next")
    operator.patch(RAY, "RayService", "llm/status", {"status": {"activeServiceStatus": {"rayClusterName": "next"}}})
    operator.delete(RAY, "RayCluster", "dev")
    operator.delete("v1", "Service", "dev-head-svc")
    with pytest.raises(NotFoundError, match="`dev`"):
        client.list_jobs()
    assert isinstance(client.list_jobs(), list)
