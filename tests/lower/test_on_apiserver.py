"""A real API server accepts every rendered form, with the CRDs of each KubeRay version that supports it."""

import pytest

from raywright.releases import KUBERAY_VERSIONS
from tests.support.apiserver import ApiServer
from tests.support.parts import CLUSTER, JOB, SERVICE
from tests.support.pod_templates import refusals
from tests.support.requirements import REPOSITORY

pytestmark = pytest.mark.server

POD_KEYS = """\
env: {A: 1, B: {secret: s, key: k}, C: {configMap: c, key: k}, D: {field: status.podIP}}
envFrom: [{secret: s}]
mounts: {/a: {pvc: p}, /b: {configMap: c}, /c: {secret: s}, /d: {emptyDir: {}}, /e: {files: app}}
tolerations: [{operator: Exists}]
podLabels: {a: b}
head: {ports: {debug: 5678}, cpu: 0.5}
workers: {gpu: {gpu: 1, hosts: 2, replicas: {max: 2}, rayResources: {a: 1}}}
"""
DRIVER = "runtimeEnv: {pip: [a]}\nmetadata: {a: b}\nentrypointNumCpus: 0.5\ntimeout: 1h\n"
BATCH = JOB + DRIVER + "renderAs: Job\nttl: 1h\n"
# Each form, with the first and the last version that can express it.
FORMS = [
    (CLUSTER + POD_KEYS + "suspend: true\nauth: disabled", "1.1", "1.7"),
    (CLUSTER + "faultTolerance: {redis: 'r:6379', username: u, password: {secret: s, key: k}}", "1.3", "1.7"),
    (CLUSTER + "auth: token", "1.5", "1.7"),
    (CLUSTER + "auth: {secret: s}\nupgradeStrategy: Recreate", "1.6", "1.7"),
    (JOB + POD_KEYS + DRIVER + "suspend: true\nttl: 1h\nrerun: onChange", "1.1", "1.7"),
    (JOB + "queue: q\nsubmitter: false", "1.1", "1.7"),
    (JOB + "backoffLimit: 1\nsubmitter: {backoffLimit: 1}", "1.2", "1.7"),
    (JOB + "cluster: other", "1.1", "1.7"),
    (JOB + DRIVER + "submissionMode: HTTPMode", "1.1", "1.7"),
    (JOB.partition("entrypoint")[0] + "submissionMode: UserMode", "1.2", "1.2"),
    (JOB.partition("entrypoint")[0] + "submissionMode: InteractiveMode", "1.3", "1.7"),
    (JOB + "submissionMode: SidecarMode", "1.5", "1.7"),
    (JOB + "schedule: '@daily'\nsuspend: true", "1.6", "1.7"),
    (JOB + "schedule: '@daily'\ntimeZone: Etc/UTC\ncluster: other", "1.7", "1.7"),
    (BATCH + POD_KEYS, "1.1", "1.7"),
    (BATCH + "cluster: other\nsuspend: true\njobId: a", "1.1", "1.7"),
    (BATCH + "cluster: other\nschedule: '@daily'\ntimeZone: Etc/UTC\nqueue: q", "1.1", "1.7"),
    (SERVICE + POD_KEYS, "1.1", "1.7"),
    (SERVICE + "upgradeStrategy: None", "1.3", "1.7"),
    (SERVICE + "suspend: true", "1.7", "1.7"),
    (SERVICE + "cluster: other", "1.1", "1.7"),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ApiServer(tmp_path_factory.mktemp("versions")) as running:
        yield running


@pytest.mark.parametrize("kuberay", KUBERAY_VERSIONS)
def test_every_form_is_accepted_where_it_is_supported_and_refused_by_us_elsewhere(raywright, write, server, kuberay):
    server.install_crds(kuberay)
    write("app/lib/main.py", "pass")
    for spec, first, last in FORMS:
        result = raywright("render", "-", "--kuberay", kuberay, "--feature-gates", "RayCronJob=true", stdin=spec)
        assert (result.code == 0) == (first <= kuberay <= last), f"{spec}\n{result.stderr}"
        if result.code == 0:
            assert [refusal for manifest in result.objects for refusal in refusals(server, manifest)] == []


@pytest.mark.parametrize(
    ("project", "environment"),
    [("examples/platform", "dev"), ("examples/platform", "prod"), ("tests/format1/project", "new")],
)
def test_whole_projects_are_accepted(raywright, apiserver, project, environment):
    for manifest in raywright("render", REPOSITORY / project, "-e", environment).objects:
        apiserver.create_namespace(manifest["metadata"].get("namespace", "default"))
        assert refusals(apiserver, manifest) == []
