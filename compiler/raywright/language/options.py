"""What the caller of a build may choose."""

from collections.abc import Mapping
from typing import NamedTuple


class Options(NamedTuple):
    """Each of these beats the project file. A variable's text is typed as a bare YAML scalar would be."""

    environment: str | None = None
    kuberay: str | None = None
    feature_gates: Mapping[str, bool] = {}
    variables: Mapping[str, str] = {}
