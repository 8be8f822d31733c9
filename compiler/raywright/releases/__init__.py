"""What differs between versions of KubeRay and of Ray."""

from raywright.releases.kuberay import DEFAULT_KUBERAY, KUBERAY_VERSIONS, Target

__all__ = ["DEFAULT_KUBERAY", "KUBERAY_VERSIONS", "Target"]
