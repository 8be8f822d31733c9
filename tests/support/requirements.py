"""What tests need from outside the package. A missing piece skips the test, and fails it in CI."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SEARCH_PATH = os.pathsep.join([str(Path(sys.executable).parent), str(REPOSITORY / ".tools/bin"), os.environ["PATH"]])


def unavailable(reason):
    if os.environ.get("RAYWRIGHT_REQUIRE_SERVERS"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    """The path of a real program that a test drives."""
    return shutil.which(name, path=SEARCH_PATH) or unavailable(f"{name} is not installed: run `make servers`")


def kuberay_data(folder):
    """KubeRay's own `crds` or `samples`, which are not part of this repository."""
    chosen = os.environ.get("RAYWRIGHT_KUBERAY_DATA")
    roots = [Path(chosen)] if chosen else [REPOSITORY / ".kuberay", REPOSITORY.parent / "shared/data"]
    found = next((root / folder for root in roots if (root / folder).is_dir()), None)
    return found or unavailable(f"KubeRay's {folder} are absent: run `make kuberay-data`")


def sample_labels():
    """For each sample, what refuses it: `api-server` or `nothing`."""
    return json.loads((REPOSITORY / "tests/cases/kuberay-samples.json").read_text())
