"""A job or service spec as a request to a running Ray cluster."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from raywright.diagnostic import ERROR, Diagnostic, InputError, RaywrightError, diagnose, listing, quoted
from raywright.document import Traced
from raywright.language.environment import choose_environments
from raywright.language.layers import check_steering_keys, in_environment
from raywright.language.options import Options
from raywright.lower import batch_job
from raywright.pipeline import stages
from raywright.pipeline.batch_checks import check_batch_job
from raywright.pipeline.whole_build import unit_diagnostics
from raywright.sources.workspace import Workspace, single_project_file

# The caller reads local paths in these keys and uploads what they name.
_READ_LOCALLY = ("working_dir", "py_modules")
_REQUIREMENTS = ("pip", "uv", "conda")


class Request(NamedTuple):
    """Paths in `body` start at `folder` and must lie in `root`. `context` is the environment's kube context.

    `left_out` has the spec's keys that cannot reach a running cluster.
    """

    name: str | None
    namespace: str | None
    cluster: str | None
    context: str | None
    folder: Path
    root: Path
    body: dict[str, Any]
    timeout: int | None = None
    left_out: tuple[str, ...] = ()
    environment: str | None = None


def job_request(path: str, options: Options) -> Request:
    """`body` is for Ray's `POST /api/jobs/`. Raises InputError for faults in the spec."""
    spec, request = _load(path, options, "job", "entrypoint")
    body = batch_job.job_request(spec).value
    if job_id := spec.value.get("jobId"):
        body["submission_id"] = job_id
    return request._replace(body=body, timeout=spec.value.get("timeout"))


def serve_request(path: str, options: Options) -> Request:
    """`body` is the Serve config. Raises InputError for faults in the spec."""
    spec, request = _load(path, options, "service", "serve")
    return request._replace(body=spec.value["serve"])


def _load(path: str, options: Options, kind: str, required: str) -> tuple[Traced, Request]:
    cwd = Path.cwd()
    workspace = Workspace(single_project_file([path], cwd), [path], options, cwd)
    project, inputs = workspace.project, workspace.inputs
    [environment] = choose_environments(project, options, every=False)
    _raise_errors([*workspace.project_diagnostics, *inputs.diagnostics])
    specs = [d for d in inputs.documents if d.is_spec and d.data.value["kind"].lower() == kind]
    specs = [document for document in specs if in_environment(document.data, environment)]
    if len(specs) != 1:
        names = f": {listing((d.data.value.get('name') for d in specs), 'and')}" if specs else ""
        raise RaywrightError(
            f"{quoted(path)} has {len(specs) or 'no'} {kind} specs{names}", "name a file with exactly one"
        )
    unit = stages.start(specs[0], environment, workspace.files)
    unit.diagnostics += check_steering_keys(specs[0].data, project.environment_names)
    if unit.spec:
        unit.add_findings(unit.spec.data, check_batch_job(_without_local_paths(unit.spec.data), None))
    _raise_errors(list(unit_diagnostics(unit, project)))
    spec = unit.spec.data if unit.spec else specs[0].data
    if spec.written(required) is None:
        raise InputError(diagnose("missing-key", spec.origin, f"the {kind} has no `{required}`", "add it"))
    folder = source.parent if (source := spec.origin.source.path) else cwd
    root = project.root if project.file else folder
    name, namespace, cluster = map(unit.value, ("name", "namespace", "cluster"))
    left_out = tuple(key for key in ("env", "envFrom", "mounts") if spec.value.get(key))
    return spec, Request(
        name, namespace, cluster, environment.context, folder, root, {}, left_out=left_out, environment=environment.name
    )


def _raise_errors(diagnostics: list[Diagnostic]) -> None:
    if errors := [diagnostic for diagnostic in diagnostics if diagnostic.severity == ERROR]:
        raise InputError(*errors)


def _without_local_paths(spec: Traced) -> Traced:
    env = spec.written("runtimeEnv")
    if env is None:
        return spec
    local = {*_READ_LOCALLY, *(key for key in _REQUIREMENTS if isinstance(env.value.get(key), str))}
    return spec.updated({"runtimeEnv": env.select(env.value.keys() - local)})
