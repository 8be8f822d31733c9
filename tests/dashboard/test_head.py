"""Finding a cluster's head and its token, and what is said when that fails."""

import pytest

from tests.support.fault_proxy import Fault, FaultProxy
from tests.support.ray_jobs import CLUSTER, RAY, TOKEN_AUTH, failure

PROXY_RIGHTS = ("", "services/proxy", "get")
CLUSTER_RIGHTS = ("ray.io", "rayclusters", "get")


@pytest.fixture
def jobs_of(raywright):
    return lambda cluster, *flags: raywright("job", "list", "--format", "json", "--cluster", cluster, *flags)


def head_with(**container):
    containers = [{"name": "ray-head", "image": "ray", **container}]
    return {"headGroupSpec": {"rayStartParams": {}, "template": {"spec": {"containers": containers}}}}


class TestClusters:
    @pytest.mark.parametrize("reference", ["raycluster/dev", "RayCluster/dev", "rayclusters.ray.io/dev", "cluster/dev"])
    def test_a_cluster_may_be_named_with_its_kind(self, operator, jobs_of, reference):
        assert jobs_of(reference).code == 0

    @pytest.mark.parametrize(
        ("kind", "spec", "status"),
        [
            ("RayJob", {"rayClusterSpec": CLUSTER}, {"rayClusterName": "dev"}),
            ("RayJob", {"clusterSelector": {"ray.io/cluster": "dev"}}, None),
            ("RayService", {"rayClusterConfig": CLUSTER}, {"pendingServiceStatus": {"rayClusterName": "dev"}}),
            (
                "RayService",
                {"rayClusterConfig": CLUSTER},
                {"activeServiceStatus": {"rayClusterName": "dev"}, "pendingServiceStatus": {"rayClusterName": "next"}},
            ),
        ],
    )
    def test_a_workload_names_the_cluster_behind_it(self, operator, jobs_of, kind, spec, status):
        operator.add(RAY, kind, "w", spec=spec, status=status)
        assert jobs_of(f"{kind.lower()}/w").code == 0

    def test_the_service_and_the_port_may_have_other_names(self, operator, jobs_of):
        spec = head_with(ports=[{"name": "ui", "containerPort": 8265}])
        operator.add_cluster("odd", spec=spec, service="front", port_name="ui")
        operator.add_token("odd")
        assert jobs_of("odd").code == 0

    def test_the_service_that_kuberay_1_1_cuts_and_does_not_report_is_found(self, open_operator, jobs_of):
        name = "a" * 10 + "-" + "b" * 40
        open_operator.add_cluster(name, service=f"r{'b' * 40}-head-svc")
        status = {"head": {"serviceName": None, "podIP": "10.0.0.1"}}
        open_operator.patch(RAY, "RayCluster", f"{name}/status", {"status": status})
        assert jobs_of(name).code == 0

    def test_what_is_missing_is_named(self, operator, jobs_of):
        operator.add(RAY, "RayJob", "new", spec={"rayClusterSpec": CLUSTER})
        operator.add(RAY, "RayJob", "old", spec={"rayClusterSpec": CLUSTER}, status={"rayClusterName": "old-x"})
        operator.add(RAY, "RayCluster", "bare", spec=CLUSTER)
        operator.add_cluster("asleep", spec={"suspend": True})
        operator.add_cluster("starting", ready=False)
        expected = {
            "nope": f"there is no RayCluster `nope` in namespace `{operator.namespace}`",
            "rayjob/nope": f"there is no RayJob `nope` in namespace `{operator.namespace}`",
            "rayjob/new": "rayjob/new has no cluster yet",
            "rayjob/old": "cluster `old-x` of rayjob/old is gone or not made yet",
            "asleep": "raycluster/asleep is suspended, so it has no head",
            "bare": 'the head of cluster `bare` is not ready: services "bare-head-svc" not found',
            "starting": "the head of cluster `starting` is not ready: "
            'no endpoints available for service "starting-head-svc:dashboard"',
            "pod/x": "`pod` is not a kind of workload",
            "rayjob/../x": "`../x` is not a Kubernetes name",
            "dev?x=1": "`dev?x=1` is not a Kubernetes name",
        }
        assert {reference: failure(jobs_of(reference)) for reference in expected} == expected
        assert failure(jobs_of("dev", "-n", "a/b")) == "`a/b` is not a Kubernetes name"

    def test_a_passing_fault_is_ridden_out(self, operator, jobs_of):
        with FaultProxy(operator.server) as proxy:
            proxy.inject(Fault(lambda request: request.path.endswith("/api/jobs/"), status=503, times=1))
            assert jobs_of("dev", "--kubeconfig", proxy.kubeconfig(namespace=operator.namespace)).code == 0


class TestRights:
    def test_each_missing_right_is_named(self, operator, jobs_of, raywright, monkeypatch):
        monkeypatch.setenv("KUBECONFIG", str(operator.server.kubeconfig("deployer", namespace=operator.namespace)))
        lacks, where = "user `deployer` lacks the right to", f"in namespace `{operator.namespace}`"
        assert (
            failure(jobs_of("dev"))
            == f"cannot read RayCluster {operator.namespace}/dev: {lacks} get rayclusters {where}"
        )
        operator.allow("deployer", CLUSTER_RIGHTS)
        assert failure(jobs_of("dev")) == f"cannot reach the head of cluster `dev`: {lacks} get services/proxy {where}"
        operator.allow("deployer", PROXY_RIGHTS)
        assert failure(jobs_of("dev")) == (
            "cluster `dev` asks for a token, but you lack the right to get secrets, which Secret `dev` needs"
        )
        monkeypatch.setenv("RAY_AUTH_TOKEN", operator.head.token)
        assert jobs_of("dev").code == 0
        assert failure(raywright("job", "submit", "--cluster", "dev", "--", "true")) == (
            f"cannot reach the head of cluster `dev`: {lacks} create services/proxy {where}"
        )


class TestTokens:
    def test_none_is_sent_to_a_cluster_that_does_not_ask(self, open_operator, jobs_of, monkeypatch):
        # This Ray would refuse the request if it carried one.
        monkeypatch.setenv("RAY_AUTH_TOKEN", "meant-for-another-cluster")
        open_operator.add_token("dev", "stale")
        assert jobs_of("dev").code == 0

    @pytest.mark.parametrize(
        ("name", "spec", "secret", "key"),
        [
            ("c", {"authOptions": {"mode": "token", "secretName": "mine"}}, "mine", "auth_token"),
            ("aa7" + "b" * 49, TOKEN_AUTH, "r" + "b" * 49, "auth_token"),
            (
                "c",
                head_with(
                    env=[{"name": "RAY_AUTH_TOKEN", "valueFrom": {"secretKeyRef": {"name": "mine", "key": "k"}}}]
                ),
                "mine",
                "k",
            ),
            (
                "c",
                head_with(envFrom=[{"secretRef": {"name": "mine"}}, {"secretRef": {"name": "x"}}]),
                "mine",
                "RAY_AUTH_TOKEN",
            ),
        ],
    )
    def test_the_secret_is_found(self, operator, jobs_of, name, spec, secret, key):
        operator.add_cluster(name, spec=spec)
        operator.add_token(secret, operator.head.token + "\n", key)
        assert jobs_of(name).code == 0

    def test_a_wrong_one_is_named_by_its_source_and_never_shown(self, operator, jobs_of, monkeypatch):
        operator.add_cluster("stale", spec=TOKEN_AUTH)
        operator.add_token("stale", "stale-token")
        assert jobs_of("stale").stderr == (
            "raywright: cluster `stale` refused the token in Secret `stale`\n"
            "  hint: a head keeps the token that it started with\n"
        )
        monkeypatch.setenv("RAY_AUTH_TOKEN", "wrong-token")
        assert jobs_of("dev").stderr == (
            "raywright: cluster `dev` refused the token in RAY_AUTH_TOKEN\n"
            "  hint: unset it to use the cluster's Secret\n"
        )
        monkeypatch.setenv("RAY_AUTH_TOKEN", "two\nlines")
        assert failure(jobs_of("dev")) == "the token in RAY_AUTH_TOKEN holds characters that HTTP cannot carry"

    def test_a_missing_one_is_explained(self, operator, jobs_of):
        operator.add_cluster("c", spec=TOKEN_AUTH)
        assert failure(jobs_of("c")) == "cluster `c` asks for a token, but there is no Secret `c`"
        operator.add_token("c", key="token")
        assert failure(jobs_of("c")) == "cluster `c` asks for a token, but Secret `c` has no key `auth_token`"
        operator.add_cluster("k8s", spec={"authOptions": {"mode": "token", "enableK8sTokenAuth": True}})
        assert failure(jobs_of("k8s")) == "cluster `k8s` asks for a token of Kubernetes"

    def test_a_job_that_prints_it_does_not_get_it_shown(self, operator, job):
        halves = "printf %s ${RAY_AUTH_TOKEN:0:20}; sleep 3; echo ${RAY_AUTH_TOKEN:20}"
        result = job("submit", "--id", "leaks", "--wait", "--", f"echo whole $RAY_AUTH_TOKEN; sleep 1; {halves}; false")
        assert "whole ***\n" in result.stdout and "\n***\n" in result.stdout
        shown = [result, job("logs", "leaks"), job("status", "leaks"), job("list", "--format", "json")]
        assert operator.head.token[20:] not in str(shown)
