"""The Python client."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from raywright.dashboard import jobs, serve_api
from raywright.dashboard.head import Head
from raywright.dashboard.job_log import read_log
from raywright.dashboard.records import Job, ServeStatus
from raywright.diagnostic import listing, quoted
from raywright.kube.errors import ConflictError
from raywright.workflows.places import Place, reach
from raywright.workflows.ray_jobs import command_submission, submit


class ClusterClient:
    """Jobs and Serve applications on a running Ray cluster, reached through the Kubernetes API server.

    `cluster` is a RayCluster's name, `rayjob/NAME` or `rayservice/NAME`. `namespace`, `context` and `kubeconfig` are
    kubectl's. `token` is Ray's, and defaults to RAY_AUTH_TOKEN and then to the cluster's Secret. `request_timeout`
    is in seconds. Nothing is sent before the first call.
    """

    def __init__(
        self,
        cluster: str,
        *,
        namespace: str | None = None,
        context: str | None = None,
        kubeconfig: str | os.PathLike[str] | None = None,
        token: str | None = None,
        request_timeout: float = 30,
    ) -> None:
        place = Place(os.fspath(kubeconfig) if kubeconfig else None, context, namespace)
        self._head = Head(reach(place), cluster, token, request_timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes idle connections. Jobs and applications keep running."""
        self._head.client.connection.pool.clear()

    def submit_job(
        self,
        entrypoint: str | Sequence[str],
        *,
        job_id: str | None = None,
        working_dir: str | os.PathLike[str] | None = None,
        runtime_env: Mapping[str, Any] | None = None,
        metadata: Mapping[str, str] | None = None,
        entrypoint_num_cpus: float | None = None,
        entrypoint_num_gpus: float | None = None,
        entrypoint_resources: Mapping[str, float] | None = None,
    ) -> str:
        """Starts a bash command or a list of arguments, at most once, and returns the job's id.

        Local paths in `working_dir` and `runtime_env` are uploaded. Raises ConflictError if the id is taken.
        """
        submission = command_submission(
            lambda: self._head,
            entrypoint,
            metadata=metadata and dict(metadata),
            entrypoint_num_cpus=entrypoint_num_cpus,
            entrypoint_num_gpus=entrypoint_num_gpus,
            entrypoint_resources=entrypoint_resources and dict(entrypoint_resources),
            runtime_env=runtime_env,
        )
        return submit(submission, job_id, working_dir)

    def list_jobs(self) -> list[Job]:
        """Every job that the cluster remembers, oldest first."""
        return jobs.list_jobs(self._head)

    def get_job(self, job_id: str) -> Job:
        """Raises NotFoundError for an unknown id, as all calls that take one do."""
        return jobs.get_job(self._head, job_id)

    def job_logs(self, job_id: str) -> str:
        """The whole log so far."""
        return "".join(read_log(self._head, job_id, follow=False))

    def follow_job_logs(self, job_id: str) -> Iterator[str]:
        """The log from its top until the job ends, in pieces that need not be lines. Survives dropped connections."""
        return read_log(self._head, job_id, follow=True)

    def wait_for_job(self, job_id: str, *, timeout: float | None = None) -> Job:
        """The job once it has ended, however it did. After `timeout` seconds raises TimeoutError; the job goes on."""
        job = jobs.wait_for_job(self._head, job_id, timeout)
        if not job.ended:
            raise TimeoutError(f"job {quoted(job_id)} is still {job.status}")
        return job

    def stop_job(self, job_id: str) -> bool:
        """Asks Ray to stop the job, which takes a moment. Returns False if it had already ended."""
        return jobs.stop_job(self._head, job_id)

    def delete_job(self, job_id: str) -> None:
        """Deletes the record of a job. Raises ConflictError unless it has ended."""
        jobs.delete_job(self._head, job_id)

    def deploy_serve(self, config: Mapping[str, Any], *, allow_removal: bool = False) -> list[str]:
        """Hands Serve its whole config, and returns the names of the applications that this removes.

        Raises ConflictError if there are any, unless `allow_removal`, and on a cluster that a RayService owns.
        """

        def confirm(removed: list[str]) -> None:
            if not allow_removal:
                message = f"this deploy would remove {listing(removed, 'and')} from cluster {self._head.name}"
                raise ConflictError(message, "add them to the config, or pass allow_removal=True")

        return serve_api.deploy(self._head, config, confirm)

    def serve_status(self) -> ServeStatus:
        """The applications, of which there are none while Serve is not up."""
        return serve_api.serve_status(self._head)

    def wait_for_serve(self, *, timeout: float | None = None) -> ServeStatus:
        """The status once all applications run or one has failed to deploy. After `timeout` raises TimeoutError."""
        status = serve_api.wait_until_settled(self._head, None, timeout)
        if not serve_api.is_settled(status, None):
            raise TimeoutError(f"the applications on cluster {self._head.name} do not all run yet")
        return status

    def delete_serve(self) -> None:
        """Shuts Serve down, with all its applications. Raises ConflictError on a cluster that a RayService owns."""
        serve_api.shut_down(self._head)
