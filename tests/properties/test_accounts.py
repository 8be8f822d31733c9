"""On a real API server: whatever a proxy does to the requests, what `apply` says agrees with the cluster."""

import random
import re

import pytest

from tests.support.fault_proxy import Fault, writing
from tests.support.stage import BATCH, config_map

GATEWAY_REPLIES = [(200, b"<html>Log in</html>"), (200, b"{}"), (201, b""), (302, b""), (404, b"no route"), (524, b"")]


def random_fault(dice, when):
    """The API server's own refusal never follows a write, though its own 5xx may."""
    status, body = dice.choice(GATEWAY_REPLIES)
    kinds = [
        {"status": dice.choice([401, 403, 409, 422, 429])},
        {"status": dice.choice([500, 503, 504]), "lands": dice.random() < 0.5},
        {"status": status, "body": body, "lands": dice.random() < 0.5},
        {"hang_up": dice.choice(["unsent", "answered"])},
    ]
    return Fault(when, times=dice.choice([1, 1, 2, 1000]), **dice.choice(kinds))


def claims(stderr, names):
    """For each name, whether it is said to be done, or not to be. What is said to be unknown is left out."""
    if "Nothing was applied." in stderr:
        return dict.fromkeys(names, False)
    if "\nDone: " in stderr:
        return dict.fromkeys(names, True)

    def named(line):
        return re.findall(r"/(\w+)", "".join(re.findall(line, stderr, re.MULTILINE)))

    done, undone, unclear = named("^Applied: (.*)"), named("^Not applied: (.*)"), named(r"^(\w+ \S+/\w+): ")
    assert sorted(done + undone + unclear) == sorted(names), stderr
    assert set(named(r"^\[\d/\d\] (.*)")) == set(done), stderr
    return dict.fromkeys(done, True) | dict.fromkeys(undone, False)


@pytest.mark.parametrize("seed", range(3))
def test_the_account_is_true(stage, proxy, seed):
    dice, seen = random.Random(seed), set()
    for _ in range(12):
        proxy.faults.clear()
        stage.apply(config_map("edited"), config_map("gone"), BATCH, flags=["--prune", "--replace"])
        old_job = stage.uid("Job", "b")
        proxy.requests.clear()
        stage.sources(config_map("edited", "2"), config_map("new"), BATCH | {"entrypoint": "python b.py"})
        names = ["edited", "new", "b", "gone"]
        target = writing(dice.choice(names))
        for _ in range(dice.randint(1, 3)):
            proxy.inject(
                random_fault(
                    dice, dice.choice([target] * 8 + [lambda request: request.method == "GET" and proxy.writes])
                )
            )
        result = stage.run("apply", "--yes", "--prune", "--replace")

        maps, job = stage.names("ConfigMap"), stage.uid("Job", "b") if stage.names("Job") else None
        is_done = {
            "edited": stage.get("ConfigMap", "edited")["data"] == {"key": "2"},
            "new": "new" in maps,
            "gone": "gone" not in maps,
            # Deleted and not created again is neither.
            "b": job and job != old_job,
        }
        said = claims(result.stderr, names)
        assert said == {name: is_done[name] for name in said}, (proxy.faults, result.stderr)
        assert (result.code == 0) == (said == dict.fromkeys(names, True)), result.stderr
        assert "internal error" not in result.stderr
        seen.add(len(said))
    assert seen == {3, 4}
