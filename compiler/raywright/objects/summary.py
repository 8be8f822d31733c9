"""What checks across objects need to know of each: small, so that the objects themselves need not be kept."""

from typing import NamedTuple

from raywright.document import Origin
from raywright.objects.identity import Identity
from raywright.objects.views import Workload


class Summary(NamedTuple):
    """`origin` is that of its name. `claims` are the objects, made for it, that another kind could claim too."""

    identity: Identity
    origin: Origin
    claims: tuple[Identity, ...]


class Neighbours(NamedTuple):
    """The named objects of one environment. A finding's path is the index of the one at fault."""

    summaries: tuple[Summary, ...]


def summarise(workload: Workload, origin: Origin) -> Summary:
    identity, claims = Identity.of(workload.data), []
    job = workload.job if workload.kind == "RayJob" else None
    if (job and job.mode == "K8sJobMode") or (identity.group, identity.kind) == ("batch", "Job"):
        claims.append(identity._replace(group="batch", kind="Job"))
    if workload.kind == "RayCluster" and workload.cluster:
        has_service = not (workload.head and workload.head.get("headService", "metadata", "name"))
    else:
        has_service = bool(workload.service or (job and job.own_cluster and workload.target.at_least("1.5")))
    if has_service:
        claims.append(Identity("", "Service", identity.namespace, f"{identity.name}-head-svc"))
    return Summary(identity, origin.at("metadata", "name"), tuple(claims))
