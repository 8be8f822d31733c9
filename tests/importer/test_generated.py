"""Generated manifests round-trip, alone and as a project, and broken ones never end in a traceback."""

import itertools

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from raywright.yamlio import dump, dump_all
from tests.importer.round_trip import IMAGE, assert_same, ray

pytestmark = pytest.mark.slow

folders = (f"out-{number}" for number in itertools.count())


def examples(count):
    # Shrinking takes many minutes at this cost per example.
    return settings(max_examples=count, phases=[Phase.generate], report_multiple_bugs=False)


def one_of(*values):
    return st.sampled_from(values)


def maybe(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


def few(items, most=3, **options):
    return st.lists(items, max_size=most, **options)


texts = one_of("a", "", "yes", "1.10", "${vars.x}", "$${vars.x}", "$(A)", "a: b", "x\n y\n\n", " é\t", "#", "[a, b]")
text_maps = st.dictionaries(one_of("a", "b/c", "n", "1"), texts, max_size=2)
names = one_of("data", "logs", "ray-logs", "tmp-ray")
amounts = st.dictionaries(
    one_of("cpu", "memory", "nvidia.com/gpu", "google.com/tpu"), one_of("1", 1, 2, "0", "500m", "4Gi", "01"), max_size=3
)
references = maybe({"name": names, "key": names}, optional=st.booleans())
sources = st.one_of(
    maybe({"secretKeyRef": references}),
    maybe({"configMapKeyRef": references}),
    maybe({"fieldRef": maybe({"fieldPath": one_of("status.podIP")}, apiVersion=one_of("v1"))}),
    one_of({"resourceFieldRef": {"resource": "limits.cpu"}}),
)
variable = {"name": one_of("A", "B", "C", "RAY_AUTH_MODE")}
env = few(maybe(variable, value=texts | one_of("disabled")) | maybe(variable | {"valueFrom": sources}))
port = maybe(
    {"containerPort": one_of(6379, 6380, 8265, 8000, 9000)},
    name=one_of("gcs-server", "dashboard", "serve", "extra"),
    protocol=one_of("TCP", "UDP"),
    hostPort=one_of(80),
)
mount = maybe(
    {"name": names, "mountPath": one_of("/data", "/tmp/ray", "/ray-logs", "/${vars.x}")},
    readOnly=st.booleans(),
    subPath=one_of("", "x"),
    mountPropagation=one_of("None"),
)
volume_sources = one_of(
    {},
    {"emptyDir": {}},
    {"emptyDir": {"medium": "Memory"}},
    {"persistentVolumeClaim": {"claimName": "c"}},
    {"persistentVolumeClaim": {"claimName": "c", "readOnly": True}},
    {"configMap": {"name": "m", "defaultMode": 511}},
    {"secret": {"secretName": "s"}},
)
security = one_of({}, {"runAsUser": 0}, {"runAsUser": 1000, "runAsNonRoot": True})
containers = maybe(
    {
        "name": one_of("ray-head", "ray-worker", "main"),
        "image": one_of(IMAGE, "rayproject/ray:2.61.0", "example.com/ml:1"),
    },
    imagePullPolicy=one_of("Always", "IfNotPresent"),
    env=env,
    envFrom=few(maybe({"secretRef": maybe({"name": names}, optional=st.booleans())}, prefix=one_of("", "P_")), 2),
    resources=maybe(requests=amounts, limits=amounts),
    ports=few(port),
    volumeMounts=few(mount),
    args=few(texts),
    securityContext=security,
)
templates = maybe(
    {
        "spec": maybe(
            {"containers": st.lists(containers, min_size=1, max_size=2)},
            volumes=few(st.builds(lambda name, source: {"name": name} | source, names, volume_sources)),
            nodeSelector=text_maps,
            tolerations=few(one_of({"operator": "Exists"}, {"key": "a", "effect": "NoSchedule"}, {})),
            imagePullSecrets=few(maybe(name=names), 2),
            serviceAccountName=one_of("", "ray"),
            restartPolicy=one_of("Never", "Always"),
            securityContext=security,
        )
    },
    metadata=maybe(labels=text_maps, annotations=text_maps, name=names),
)
params = st.dictionaries(
    one_of("num-cpus", "port", "resources"), one_of("0", "6380", "'{\"a\":1}'", '"{\\"a\\": 1}"', "'{\"a\":-1}'")
)
counts = one_of(0, 1, 2, 5)


@st.composite
def clusters(draw):
    # Groups that start from one template have something to lift to the top.
    pods = st.just(draw(templates)) | templates
    group = maybe(
        {"groupName": one_of("a", "b", "1", "gpu"), "template": pods},
        **dict.fromkeys(("replicas", "minReplicas", "maxReplicas", "numOfHosts"), counts),
        rayStartParams=params,
        labels=text_maps,
    )
    return draw(
        maybe(
            {"headGroupSpec": maybe({"template": pods}, rayStartParams=params, serviceType=one_of("NodePort"))},
            workerGroupSpecs=few(group),
            rayVersion=one_of("2.52.0", "2.61.0", "2.5", "nightly", ""),
            enableInTreeAutoscaling=st.booleans(),
            autoscalerOptions=maybe(env=env, version=one_of("v2"), securityContext=security),
            authOptions=maybe(mode=one_of("token", "disabled"), secretName=names),
            gcsFaultToleranceOptions=maybe(redisAddress=one_of("r:1"), redisPassword=maybe(value=texts)),
            suspend=st.booleans(),
        )
    )


embedded = one_of("", "# none\n", "a: [", "a: 1\n---\nb: 2\n", "- a\n", "env_vars: {A: 1, B: no}\n", "a: null\n", "{}")
embedded |= st.builds(lambda variables: dump({"env_vars": variables, "pip": ["x"], "n": 1.0}), text_maps)
jobs = maybe(
    entrypoint=one_of("python a.py", "a && b", "bash -c 'a && b'", "bash -c 'echo $$A'", "python a.py\n", " ") | texts,
    runtimeEnvYAML=embedded,
    rayClusterSpec=clusters(),
    clusterSelector=one_of({"ray.io/cluster": "a"}, {"ray.io/cluster": "a", "b": "c"}, {"other": "a"}),
    submissionMode=one_of("K8sJobMode", "HTTPMode", "SidecarMode", "InteractiveMode", "Other"),
    submitterPodTemplate=templates,
    submitterConfig=maybe(backoffLimit=counts),
    metadata=text_maps,
    entrypointNumGpus=one_of(0, 0.5, 1),
    entrypointResources=one_of('{"a": 1}', '{"a":1}', '{"a": NaN}', "x"),
    **dict.fromkeys(("activeDeadlineSeconds", "ttlSecondsAfterFinished"), one_of(-60, 0, 59, 5400, 90061)),
    **dict.fromkeys(("shutdownAfterJobFinishes", "suspend"), st.booleans()),
    backoffLimit=counts,
).filter(lambda job: "rayClusterSpec" in job or "ray.io/cluster" in job.get("clusterSelector", {}))
specs = {
    "RayCluster": clusters(),
    "RayJob": jobs,
    "RayCronJob": maybe({"schedule": one_of("0 2 * * *"), "jobTemplate": jobs}, suspend=st.booleans()),
    "RayService": maybe(
        {"rayClusterConfig": clusters()}, serveConfigV2=embedded, upgradeStrategy=maybe(type=one_of("None"))
    ),
}
metadata = maybe(
    namespace=one_of("x", "y"), annotations=text_maps, labels=text_maps | one_of({"kueue.x-k8s.io/queue-name": "q"})
)
manifests = st.one_of(
    st.builds(lambda name, spec, rest, kind=kind: ray(kind, name, spec, **rest), one_of("a", "b"), spec, metadata)
    for kind, spec in specs.items()
)


@examples(150)
@given(st.lists(manifests, min_size=1, max_size=3))
def test_manifests_round_trip(raywright, originals):
    folder = next(folders)
    result = raywright("import", "-", "-o", folder, stdin=dump_all(originals))
    assert result.code == 0, result.stderr
    assert_same(raywright("render", folder).objects, originals)


@examples(40)
@given(manifests)
def test_tidied_specs_pass_check(raywright, original):
    folder = next(folders)
    result = raywright("import", "-", "-o", folder, "--tidy", stdin=dump(original))
    assert result.code == 0, result.stderr
    assert raywright("check", folder, "--strict").code == 0


@examples(150)
@given(manifests, st.randoms(use_true_random=False), one_of(None, 1.5, True, "x", [], {}, [None], [[1]], {"x": None}))
def test_a_value_of_the_wrong_shape_is_kept_or_refused(raywright, original, random, wrong):
    def damaged(value):
        if not (isinstance(value, dict | list) and value) or random.random() < 0.15:
            return wrong
        if isinstance(value, list):
            return [damaged(value[0]), *value[1:]]
        key = random.choice(list(value))
        return value | {key: damaged(value[key])}

    key = random.choice(["metadata", "spec", "spec", "spec"])
    flags = random.choice([(), ("--tidy",)])
    result = raywright("import", "-", *flags, stdin=dump(original | {key: damaged(original[key])}))
    assert (result.code, bool(result.stdout)) in ((0, True), (1, False)), result.stderr


@examples(60)
@given(manifests)
def test_manifests_round_trip_under_a_projects_defaults(raywright, write, original):
    folder = next(folders)
    project = """
        featureGates: {RayCronJob: true}
        vars: {tag: v1}
        compute: {big: {cpu: 16, gpu: 1, env: {B: b}, tolerations: [{operator: Exists}]}}
        defaults:
          image: example.com/ml:${vars.tag}
          rayVersion: "2.61.0"
          queue: q
          labels: {a: a}
          env: {B: a, A: {field: status.podIP}}
          mounts: {/data: {pvc: c}}
          container: {securityContext: {runAsUser: 0}}
          autoscaler: {version: v2}
          head: {compute: big, memory: {limit: 1Gi}, ports: {extra: 9000}}
          workers: {a: {compute: big, replicas: {max: 3}}}
          runtimeEnv: {pip: [y]}
          submitter: {backoffLimit: 5}
          timeout: 1h
          patch: {metadata: {annotations: {a: a}}}
        """
    write(f"{folder}/raywright.yaml", project)
    result = raywright("import", "-", "-o", folder, stdin=dump(original))
    assert result.code == 0, result.stderr
    assert_same(raywright("render", folder).objects, [original])
