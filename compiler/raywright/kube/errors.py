"""The failures that a caller may want to tell apart. Any other is a plain RaywrightError."""

from raywright.diagnostic import RaywrightError


class NotFoundError(RaywrightError):
    """The cluster, the workload or the job does not exist."""


class ConflictError(RaywrightError):
    """The request does not fit what is on the cluster: an id is taken, a job still runs, an object has changed."""


class AccessError(RaywrightError):
    """A Kubernetes right is missing, or Ray's token is missing or wrong."""


class UnavailableError(RaywrightError):
    """The cluster cannot be reached, or its head is not ready. A later try may work."""


class Unreachable(UnavailableError):
    """No answer came. If `sent`, the server may have acted on the request all the same."""

    def __init__(self, message: str, hint: str, *, sent: bool) -> None:
        super().__init__(message, hint)
        self.sent = sent
