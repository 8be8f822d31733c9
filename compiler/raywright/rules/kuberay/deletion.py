"""What a finished RayJob deletes: `deletionPolicy` in KubeRay 1.3 and 1.4, then `deletionStrategy`."""

from collections.abc import Iterator
from itertools import pairwise

from raywright.diagnostic import WARNING, listing, quoted
from raywright.document import KeyPath
from raywright.objects.views import Job
from raywright.rules.rule import Example, Finding, Findings, Topic

topic = Topic("KubeRay: cleaning up after jobs")

_STRATEGY = "deletionStrategy"
_RULES = (_STRATEGY, "deletionRules")
_OUTCOMES = ("onSuccess", "onFailure")
_STATUS_KEYS = ("jobStatus", "jobDeploymentStatus")
_IN_ORDER = ("DeleteWorkers", "DeleteCluster", "DeleteSelf")
_POLICIES = (*_IN_ORDER, "DeleteNone")


def deletion_policies(job: Job) -> Iterator[tuple[KeyPath, str]]:
    """Every policy that the job names, in any of the three styles."""
    if "deletionPolicy" in job.data:
        yield job.at("deletionPolicy"), job.data["deletionPolicy"]
    if _STRATEGY in job.data:
        owners: list[KeyPath] = [(_STRATEGY, outcome) for outcome in _OUTCOMES]
        for owner in owners + [(*_RULES, index) for index in range(len(job.get(*_RULES) or ()))]:
            if policy := job.get(*owner, "policy"):
                yield job.at(*owner, "policy"), policy


def _rules_example(*rules: str) -> str:
    lines = "".join(f"\n    - {rule}" for rule in rules)
    return f"shutdownAfterJobFinishes: false\n{_STRATEGY}:\n  deletionRules:{lines}"


@topic.rule(
    "deletion-policy-value",
    since="1.3",
    until="1.4",
    why="The API server accepts only the four policies that the operator knows.",
    example=Example(
        "job",
        bad="deletionPolicy: DeleteAll",
        good="deletionPolicy: DeleteCluster",
        kuberay="1.4",
        gates={"RayJobDeletionPolicy": True},
    ),
).check(Job, when=("deletionPolicy",))
def _deletion_policy_value(job: Job) -> Findings:
    if (policy := job.data["deletionPolicy"]) not in _POLICIES:
        hint = f"use {listing(_POLICIES)}"
        yield Finding(job.at("deletionPolicy"), f"the API server refuses the policy {quoted(policy)}", hint)


@topic.rule(
    "deletion-strategy-shape",
    since="1.5",
    why="A `deletionStrategy` has either `deletionRules`, or both `onSuccess` and `onFailure`, each with a `policy`. "
    "A rule's condition names exactly one of `jobStatus` and `jobDeploymentStatus`. Anything else is refused.",
    example=Example(
        "job",
        bad=f"{_STRATEGY}:\n  onSuccess: {{policy: DeleteCluster}}",
        good=f"{_STRATEGY}:\n  onSuccess: {{policy: DeleteCluster}}\n  onFailure: {{policy: DeleteCluster}}",
    ),
).check(Job, when=(_STRATEGY,))
def _deletion_strategy_shape(job: Job) -> Findings:
    strategy = job.data[_STRATEGY]
    outcomes = [outcome for outcome in _OUTCOMES if outcome in strategy]
    if outcomes and "deletionRules" in strategy:
        message = f"the API server refuses {listing(outcomes, 'and')} beside `deletionRules`"
        yield Finding(job.at(_STRATEGY, outcomes[0]), message, "write every case as a rule")
    elif not strategy.get("deletionRules") and len(outcomes) < 2 and job.intact(_STRATEGY):
        fault = f"has only `{outcomes[0]}`" if outcomes else "is empty"
        hint = "give both `onSuccess` and `onFailure`, or `deletionRules`"
        yield Finding(job.at(_STRATEGY), f"`{_STRATEGY}` {fault}, which the API server refuses", hint)
    for outcome in outcomes:
        if "policy" not in strategy[outcome]:
            message = f"`{outcome}` has no `policy`, which the operator refuses"
            yield Finding(job.at(_STRATEGY, outcome, "policy"), message, f"set it to {listing(_POLICIES)}")
    for index, rule in enumerate(strategy.get("deletionRules", ())):
        statuses = sum(key in rule.get("condition", ()) for key in _STATUS_KEYS)
        if statuses != 1 and job.intact(*_RULES, index, "condition"):
            fault = "both `jobStatus` and" if statuses else "neither `jobStatus` nor"
            message = f"the condition has {fault} `jobDeploymentStatus`, which the API server refuses"
            yield Finding(job.at(*_RULES, index, "condition"), message, "give each rule exactly one of them")


@topic.rule(
    "deletion-conflict",
    since="1.3",
    why="The operator refuses to delete an existing cluster or its workers, to delete workers under the autoscaler, "
    "and `DeleteNone` or `deletionRules` beside `shutdownAfterJobFinishes`. On an existing cluster it ignores "
    "`DeleteSelf`, which is a warning.",
    example=Example(
        "job",
        bad=f"""
        shutdownAfterJobFinishes: true
        {_STRATEGY}: {{onSuccess: {{policy: DeleteCluster}}, onFailure: {{policy: DeleteNone}}}}
        """,
        good=f"""
        shutdownAfterJobFinishes: false
        {_STRATEGY}: {{onSuccess: {{policy: DeleteCluster}}, onFailure: {{policy: DeleteNone}}}}
        """,
    ),
).check(Job)
def _deletion_conflict(job: Job) -> Findings:
    has_rules = job.get(*_RULES)
    remove_shutdown = "remove `shutdownAfterJobFinishes`", "set `shutdownAfterJobFinishes: false`"
    if has_rules and job.shutdown:
        message = "the operator refuses `deletionRules` beside `shutdownAfterJobFinishes`"
        yield Finding(job.at(*_RULES), message, *remove_shutdown)
    for path, policy in deletion_policies(job):
        refusal = f"the operator refuses {quoted(policy)}"
        if job.selector and policy in ("DeleteCluster", "DeleteWorkers"):
            yield Finding(path, f"{refusal} on an existing cluster", "remove it")
        elif job.selector and policy == "DeleteSelf":
            yield Finding(path, "`DeleteSelf` does nothing on an existing cluster", "remove it", severity=WARNING)
        elif policy == "DeleteWorkers" and job.cluster and job.cluster.autoscaling:
            yield Finding(path, f"{refusal} under the autoscaler", "use `DeleteCluster`, or turn autoscaling off")
        elif policy == "DeleteNone" and job.shutdown and not has_rules:
            yield Finding(path, f"{refusal} beside `shutdownAfterJobFinishes`", *remove_shutdown)


def _conditions(job: Job) -> Iterator[tuple[int, tuple[str, str], str, int]]:
    """The index, status, policy and delay of each sound rule. The two status fields are counted apart."""
    for index, rule in enumerate(job.get(*_RULES) or ()):
        condition = rule.get("condition", {})
        statuses = [(key, condition[key]) for key in _STATUS_KEYS if key in condition]
        if len(statuses) == 1 and "policy" in rule and job.intact(*_RULES, index):
            yield index, statuses[0], rule["policy"], condition.get("ttlSeconds", 0)


@topic.rule(
    "deletion-rule-duplicate",
    since="1.5",
    why="The operator refuses two rules with the same policy and status, whatever their delays.",
    example=Example(
        "job",
        bad=_rules_example(
            "{policy: DeleteCluster, condition: {jobStatus: FAILED}}",
            "{policy: DeleteCluster, condition: {jobStatus: FAILED, ttlSeconds: 600}}",
        ),
        good=_rules_example(
            "{policy: DeleteCluster, condition: {jobStatus: SUCCEEDED}}",
            "{policy: DeleteCluster, condition: {jobStatus: FAILED, ttlSeconds: 600}}",
        ),
    ),
).check(Job, when=(_STRATEGY,))
def _deletion_rule_duplicate(job: Job) -> Findings:
    seen = set()
    for index, status, policy, _ in _conditions(job):
        if (status, policy) in seen:
            message = f"the operator refuses a second {quoted(policy)} rule for {quoted(status[1])}"
            yield Finding(job.at(*_RULES, index), message, "remove one of them")
        seen.add((status, policy))


@topic.rule(
    "deletion-rule-order",
    since="1.5",
    why="For one status, workers must go no later than the cluster, and the cluster no later than the job itself. "
    "The operator refuses any other order of `ttlSeconds`.",
    example=Example(
        "job",
        bad=_rules_example(
            "{policy: DeleteWorkers, condition: {jobStatus: FAILED, ttlSeconds: 600}}",
            "{policy: DeleteCluster, condition: {jobStatus: FAILED, ttlSeconds: 60}}",
        ),
        good=_rules_example(
            "{policy: DeleteWorkers, condition: {jobStatus: FAILED, ttlSeconds: 60}}",
            "{policy: DeleteCluster, condition: {jobStatus: FAILED, ttlSeconds: 600}}",
        ),
    ),
).check(Job, when=(_STRATEGY,))
def _deletion_rule_order(job: Job) -> Findings:
    delays: dict[tuple[str, str], dict[str, tuple[int, int]]] = {}
    for index, status, policy, seconds in _conditions(job):
        delays.setdefault(status, {}).setdefault(policy, (index, seconds))
    for by_policy in delays.values():
        for first, second in pairwise(policy for policy in _IN_ORDER if policy in by_policy):
            (_, least), (index, seconds) = by_policy[first], by_policy[second]
            if seconds < least:
                yield Finding(
                    job.at(*_RULES, index, "condition", "ttlSeconds"),
                    f"`{second}` after {seconds} s comes before `{first}` after {least} s, which the operator refuses",
                    f"use a `ttlSeconds` of {least} or more",
                )
