import pytest

from raywright.kube import connection
from tests.live.stage import Stage
from tests.support.fault_proxy import FaultProxy


@pytest.fixture
def stage(apiserver, namespace, raywright, write):
    return Stage(apiserver, namespace, raywright, write)


@pytest.fixture
def proxy(stage, monkeypatch):
    """Puts a proxy between the stage's commands and the server, and shortens the pauses between retries."""
    monkeypatch.setattr(connection, "PAUSES", (0.01,) * len(connection.PAUSES))
    with FaultProxy(stage.server) as running:
        stage.kubeconfig = running.kubeconfig(namespace=stage.namespace)
        yield running
