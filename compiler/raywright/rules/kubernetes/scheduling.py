"""What steers a pod to a node: selectors, tolerations, affinity and spreading."""

from typing import Any

from raywright.diagnostic import quoted
from raywright.document import KeyPath
from raywright.objects.views import Pod
from raywright.rules.kubernetes import syntax
from raywright.rules.kubernetes.pod_parts import PODS, pod_fields
from raywright.rules.kubernetes.value_checks import all_of, at_most, between, each, fields, if_set, one_of
from raywright.rules.rule import Example, Finding, Findings

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


@PODS.rule(
    "pod-node-selector",
    why="A node selector holds labels, so a pod with any other text in it is refused.",
    example=Example("worker-pod", "nodeSelector: {gpu: NVIDIA L4}", "nodeSelector: {gpu: nvidia-l4}"),
).check(Pod, when=("*.nodeSelector",))
def _pod_node_selector(pod: Pod) -> Findings:
    return pod_fields(pod, nodeSelector=syntax.label_map)


def _toleration(toleration: dict[str, Any], path: KeyPath) -> Findings:
    matches_any = toleration.get("operator") == "Exists"
    if not toleration.get("key") and not matches_any:
        yield Finding((*path, "key"), "a toleration with no `key` needs `operator: Exists`", "add the one or the other")
    if matches_any and toleration.get("value"):
        yield Finding((*path, "value"), "`operator: Exists` takes no `value`", "remove it, or use `operator: Equal`")
    if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
        message = "`tolerationSeconds` needs `effect: NoExecute`"
        yield Finding((*path, "tolerationSeconds"), message, "remove it, or change the effect")


@PODS.rule(
    "pod-toleration",
    why="KubeRay's schema takes any text in a toleration, but a pod is refused unless the parts are valid and agree.",
    example=Example(
        "worker-pod",
        "tolerations: [{key: nvidia.com/gpu, operator: Exists, value: present}]",
        "tolerations: [{key: nvidia.com/gpu, operator: Exists}]",
    ),
).check(Pod, when=("*.tolerations",))
def _pod_toleration(pod: Pod) -> Findings:
    return pod_fields(
        pod,
        tolerations=each(
            fields(
                _toleration,
                key=if_set(syntax.label_key),
                value=syntax.label_value,
                operator=if_set(one_of("Equal", "Exists", newer=("Gt", "Lt"))),
                effect=if_set(one_of("NoSchedule", "PreferNoSchedule", "NoExecute")),
            )
        ),
    )


def _label_keys_beside_selector(term: dict[str, Any], path: KeyPath) -> Findings:
    for field in ("matchLabelKeys", "mismatchLabelKeys"):
        if term.get(field) and "labelSelector" not in term:
            yield Finding((*path, field), f"`{field}` needs a `labelSelector`", "add one, even `{}`")
    for key in sorted(set(term.get("matchLabelKeys", ())) & set(term.get("mismatchLabelKeys", ()))):
        yield Finding((*path, "mismatchLabelKeys"), f"{quoted(key)} must both match and not match", "keep one")


_node_term = fields(
    matchExpressions=each(
        fields(
            syntax.values_fit_operator, key=syntax.label_key, operator=one_of(*syntax.SELECTOR_OPERATORS, "Gt", "Lt")
        )
    ),
    matchFields=each(
        fields(
            needs="values",
            key=one_of("metadata.name"),
            operator=one_of("In", "NotIn"),
            values=all_of(at_most(1), each(syntax.dns_subdomain)),
        )
    ),
)
# Kubernetes holds only a required term's values to the form of labels.
_required_node_term = fields(_node_term, matchExpressions=each(fields(values=each(syntax.label_value))))
_pod_term = fields(
    _label_keys_beside_selector,
    topologyKey=syntax.label_key,
    labelSelector=syntax.label_selector,
    namespaceSelector=syntax.label_selector,
    namespaces=each(syntax.dns_label),
    matchLabelKeys=each(syntax.label_key),
    mismatchLabelKeys=each(syntax.label_key),
)
_weight = between(1, 100)
_pod_affinity = fields(
    needs="", **{_REQUIRED: each(_pod_term), _PREFERRED: each(fields(weight=_weight, podAffinityTerm=_pod_term))}
)


@PODS.rule(
    "pod-affinity",
    why="A pod is refused unless each term of its affinity has a known operator, values that suit it, and valid keys.",
    example=Example(
        "worker-pod",
        f"""
        affinity:
          nodeAffinity:
            {_REQUIRED}:
              nodeSelectorTerms: [matchExpressions: [{{key: pool, operator: Equals, values: [gpu]}}]]
        """,
        f"""
        affinity:
          nodeAffinity:
            {_REQUIRED}:
              nodeSelectorTerms: [matchExpressions: [{{key: pool, operator: In, values: [gpu]}}]]
        """,
    ),
).check(Pod, when=("*.affinity",))
def _pod_affinity_faults(pod: Pod) -> Findings:
    return pod_fields(
        pod,
        affinity=fields(
            nodeAffinity=fields(
                needs="",
                **{
                    _REQUIRED: fields(needs="nodeSelectorTerms", nodeSelectorTerms=each(_required_node_term)),
                    _PREFERRED: each(fields(weight=_weight, preference=_node_term)),
                },
            ),
            podAffinity=_pod_affinity,
            podAntiAffinity=_pod_affinity,
        ),
    )


def _min_domains(constraint: dict[str, Any], path: KeyPath) -> Findings:
    if "minDomains" in constraint and constraint.get("whenUnsatisfiable") == "ScheduleAnyway":
        yield Finding((*path, "minDomains"), "`minDomains` needs `whenUnsatisfiable: DoNotSchedule`", "remove it")


_inclusion_policy = one_of("Honor", "Ignore")


@PODS.rule(
    "pod-topology-spread",
    why="A pod is refused unless each spread constraint has a positive skew, a topology key and a known policy.",
    example=Example(
        "worker-pod",
        "topologySpreadConstraints: [{maxSkew: 0, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]",
        "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]",
    ),
).check(Pod, when=("*.topologySpreadConstraints",))
def _pod_topology_spread(pod: Pod) -> Findings:
    return pod_fields(
        pod,
        topologySpreadConstraints=each(
            fields(
                _min_domains,
                _label_keys_beside_selector,
                needs="topologyKey",
                maxSkew=between(1),
                minDomains=between(1),
                whenUnsatisfiable=one_of("DoNotSchedule", "ScheduleAnyway"),
                nodeAffinityPolicy=_inclusion_policy,
                nodeTaintsPolicy=_inclusion_policy,
                labelSelector=syntax.label_selector,
                matchLabelKeys=each(syntax.label_key),
            )
        ),
    )
