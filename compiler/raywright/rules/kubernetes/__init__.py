"""What Kubernetes checks on a Pod but not inside a custom resource, and on the built-in kinds beside Ray's."""

from raywright.rules.kubernetes import (
    batch,  # noqa: F401
    config_data,  # noqa: F401
    container_env,  # noqa: F401
    container_resources,  # noqa: F401
    containers,  # noqa: F401
    metadata,  # noqa: F401
    pods,  # noqa: F401
    scheduling,  # noqa: F401
    security_context,  # noqa: F401
    services,  # noqa: F401
    volumes,  # noqa: F401
)
