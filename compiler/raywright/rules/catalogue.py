"""Every rule. Importing a topic's module defines its rules."""

from raywright.rules import (
    gitops,  # noqa: F401
    kubernetes,  # noqa: F401
    kueue,  # noqa: F401
    neighbours,  # noqa: F401
    ray,  # noqa: F401
    schema_check,  # noqa: F401
    stage_rules,  # noqa: F401
)
from raywright.rules.kuberay import (
    autoscaler,  # noqa: F401
    cluster_spec,  # noqa: F401
    cron_job,  # noqa: F401
    deletion,  # noqa: F401
    fault_tolerance,  # noqa: F401
    gates,  # noqa: F401
    history,  # noqa: F401
    inheritance,  # noqa: F401
    job_spec,  # noqa: F401
    names,  # noqa: F401
    operator_security,  # noqa: F401
    reserved,  # noqa: F401
    service_ports,  # noqa: F401
    service_spec,  # noqa: F401
    submitter_template,  # noqa: F401
)
from raywright.rules.rule import RULES

__all__ = ["RULES"]
