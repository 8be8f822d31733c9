"""The Jobs that deploy a Serve config. Each replaces what the one before it deployed, so only the last counts."""

from collections.abc import Iterable
from typing import Any

from raywright.document import Manifest, dig
from raywright.objects.addresses import deploy_address
from raywright.plan.normal_form import MARK_PREFIX

# Creation times count in seconds, so this orders the deploys within one.
DEPLOY_NUMBER = f"{MARK_PREFIX}deploy"
DEPLOYS = "It deploys a Serve config, which replaces every application on that cluster."


def deploy_number(job: Manifest | None) -> int:
    text = str(dig(job, "metadata", "annotations", DEPLOY_NUMBER))
    return int(text) if text.isdecimal() else 0


def deploy_order(job: Manifest) -> tuple[Any, int]:
    return job["metadata"]["creationTimestamp"], deploy_number(job)


def last_deploy(jobs: Iterable[Manifest], address: str) -> Manifest | None:
    return max((job for job in jobs if deploy_address(job) == address), key=deploy_order, default=None)
