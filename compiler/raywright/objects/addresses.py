"""Where a cluster's dashboard is reached, and which cluster a workload or a submitter talks to."""

from raywright.document import Manifest, dig
from raywright.objects.identity import name_of
from raywright.objects.kinds import group_and_kind, operators_name
from raywright.objects.views import ADDRESS_VARIABLE, Head, Workload, head_container
from raywright.releases.kuberay import DASHBOARD_PORT

# The variable in which a rendered Job holds the Serve config that it deploys.
SERVE_CONFIG_VARIABLE = "RAYWRIGHT_SERVE_CONFIG"


def head_service(cluster_name: str, head: Head | None, *, cut: bool) -> str:
    """The head Service's name. Older operators `cut` a long one."""
    derived = f"{cluster_name}-head-svc"
    return (head and head.get("headService", "metadata", "name")) or (operators_name(derived) if cut else derived)


def dashboard_port(head: Head | None) -> int:
    """The number of the head Service's port `dashboard`. The start param `dashboard-port` does not move it."""
    lists = (head.ray and head.ray.get("ports"), head.get("headService", "spec", "ports")) if head else ()
    ports = (port for ports in lists if isinstance(ports, list) for port in ports if dig(port, "name") == "dashboard")
    numbers: list[int] = [port.get("containerPort") or port.get("port") for port in ports]
    return numbers[-1] if numbers else DASHBOARD_PORT


def live_dashboard(cluster: Manifest) -> str:
    """SERVICE:PORT of a running RayCluster, as the API server's proxy takes it."""
    head, reported = Workload(cluster).head, dig(cluster, "status", "head")
    # KubeRay 1.1 reports a head without its Service, whose name it cuts.
    service = dig(reported, "serviceName") or head_service(name_of(cluster), head, cut=bool(reported))
    ports = head_container(cluster).get("ports") or []
    declared = {port.get("name"): str(port.get("containerPort")) for port in ports}
    number = (head and head.start_params.get("dashboard-port")) or str(DASHBOARD_PORT)
    # The proxy also reaches a port that the head declares under another name, which the operator cannot use.
    return f"{service}:{number if 'dashboard' not in declared and number in declared.values() else 'dashboard'}"


def cluster_name(live: Manifest) -> str | None:
    """The RayCluster that a Ray object runs on now."""
    job, status = Workload(live).job, live.get("status")
    reports = (dig(status, "activeServiceStatus"), dig(status, "pendingServiceStatus"), status)
    names = (job.selected_name if job else "", *(dig(report, "rayClusterName") for report in reports))
    return name_of(live) if live["kind"] == "RayCluster" else next(filter(None, names), None)


def submits_to_ray(manifest: Manifest) -> bool:
    """Whether this is a batch Job or CronJob that is given a dashboard's address."""
    return any(pod.first and pod.first.env(ADDRESS_VARIABLE) for pod in Workload(manifest).pods if pod.role == "batch")


def deploy_address(manifest: Manifest) -> str | None:
    """The dashboard that this object deploys a Serve config to, if it is the Job of a service spec with `cluster`."""
    pods = Workload(manifest).pods if group_and_kind(manifest) == ("batch", "Job") else []
    deploying = (pod.first for pod in pods if pod.first and pod.first.env(SERVE_CONFIG_VARIABLE))
    return next((dig(container.env(ADDRESS_VARIABLE), "value") for container in deploying), None)
