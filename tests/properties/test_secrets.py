"""A secret, in any place and any quoting, reaches no output but `render`'s and the specs that `import` writes."""

import base64
import json
import random
import re
import shlex

import pytest
import yaml

BASE = {"name": "a", "image": "rayproject/ray:2.56.0"}
JOB = BASE | {"kind": "job", "entrypoint": "python a.py"}
FORMS_OF_JOB = [{}, {"image": "rayproject/ray:2.52.0"}, {"submissionMode": "HTTPMode"}, {"renderAs": "Job"}]
# Each half must stay hidden by itself, since a quote or a blank may part them.
HALVES = ("Zq7xK2vb", "Wm4Jt9Rd")
JOINTS = ["", " ", "'", '"', "/", "@", ",", "\\", "$", "#", ": ", "=", "&", ";", "}", "`"]


def shell_word(secret, rng):
    double = '"' + re.sub(r'([\\"$`])', r"\\\1", secret) + '"'
    return rng.choice([shlex.quote(secret), double, re.sub(r"(\W)", r"\\\1", secret)])


def command(secret, rng):
    word = shell_word(secret, rng)
    text = rng.choice(
        [
            f"python a.py --token {word}",
            f"cd x && python a.py --password={word} $HOME",
            f"HF_TOKEN={word} python a.py",
            f"export API_KEY={word}\npython a.py",
            f"python a.py {shell_word('--api-key=' + secret, rng)}",
            f"python a.py --config {shell_word(json.dumps({'password': secret}), rng)}",
            f"curl -H {shell_word('Authorization: Basic ' + secret, rng)} x",
        ]
    )
    return rng.choice([text, f"bash -c {shell_word(text, rng)}"])


def words(secret, rng):
    return rng.choice([["a", "--token", secret], ["a", f"--token={secret}"], ["sh", "-c", command(secret, rng)]])


def variables(secret, rng):
    return rng.choice(
        [
            {"HF_TOKEN": secret},
            {"DB": f"postgres://u:{rng.choice('/@:').join(HALVES)}@h/d"},
            {"HEADER": f"Authorization: Token {secret}"},
            {"INNOCENT": "hf_" + "".join(HALVES) * 2},
            {"OPTIONS": json.dumps({"api_key": secret})},
        ]
    )


def service(application, rng):
    serve = {"applications": [{"name": "a", "import_path": "a:b"} | application]}
    return BASE | {"kind": "service", "serve": serve} | rng.choice([{}, {"cluster": "c"}])


def sidecar(fields):
    return {"head": {"pod": {"containers": [{"name": "side", "image": "side:1"} | fields]}}}


def plain(kind, fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": "a"}} | fields


JOB_PLACES = {
    "entrypoint": lambda s, rng: {"entrypoint": command(s, rng)},
    "list entrypoint": lambda s, rng: {"entrypoint": words(s, rng)},
    "env": lambda s, rng: {"env": variables(s, rng)},
    "group env": lambda s, rng: {"workers": {"w": {"env": variables(s, rng)}}},
    "runtime env": lambda s, rng: {"runtimeEnv": {"env_vars": variables(s, rng)}},
    "metadata": lambda s, rng: {"metadata": variables(s, rng)},
    "annotations": lambda s, rng: {"annotations": variables(s, rng)},
    "variable": lambda s, rng: {"vars": {"a": s}, "env": {"DB_PASSWORD": "${vars.a}"}},
    "redis": lambda s, rng: {"faultTolerance": {"redis": "r:6379", "password": s}},
    "start params": lambda s, rng: {"head": {"rayStartParams": {"redis-password": shlex.quote(s)}}},
    "sidecar args": lambda s, rng: sidecar({"args": words(s, rng)}),
    "sidecar env": lambda s, rng: sidecar({"env": [{"name": n, "value": v} for n, v in variables(s, rng).items()]}),
}
OTHER_PLACES = {
    "serve args": lambda s, rng: service({"args": variables(s, rng)}, rng),
    "serve env": lambda s, rng: service({"runtime_env": {"env_vars": variables(s, rng)}}, rng),
    "secret": lambda s, rng: plain("Secret", {"stringData": {"a": s}}),
    "script": lambda s, rng: plain("ConfigMap", {"data": {"run.sh": command(s, rng)}}),
    "config file": lambda s, rng: plain("ConfigMap", {"data": {"a.yaml": as_text(variables(s, rng), rng)}}),
}


def as_text(document, rng):
    styles = [{}, {"default_flow_style": True}, {"default_style": '"'}, {"default_style": "'"}, {"width": 30}, None]
    style = rng.choice(styles)
    return (
        json.dumps(document) if style is None else yaml.safe_dump(document, sort_keys=False, **{"width": 999} | style)
    )


def holds_secret(text):
    runs = [run[shift:] for run in re.findall(r"[A-Za-z0-9+/]{12,}", text) for shift in range(4)]
    decoded = [base64.b64decode(run[: len(run) // 4 * 4]).decode("latin-1") for run in runs]
    return any(half in each for half in HALVES for each in (text, *decoded))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("place", JOB_PLACES | OTHER_PLACES)
@pytest.mark.slow
def test_a_planted_secret_is_never_printed(raywright, write, commit, place, seed):
    rng = random.Random(f"{place} {seed}")
    secret = rng.choice(JOINTS).join(HALVES)
    if place in JOB_PLACES:
        before = JOB | rng.choice(FORMS_OF_JOB)
        after = before | JOB_PLACES[place](secret, rng)
    else:
        after = OTHER_PLACES[place](secret, rng)
        before = json.loads(re.sub("|".join(HALVES), "other", json.dumps(after)).replace("TOKEN", "NAME"))
    write("raywright.yaml", "name: p")
    write("a.yaml", json.dumps(before))
    commit()
    text = as_text(after, rng)
    write("a.yaml", text.encode())
    rendered = raywright("render")
    assert rendered.code == 1 or holds_secret(rendered.stdout)

    results = [raywright("diff", "--against", "HEAD", "--format", form) for form in ("text", "json", "markdown")]
    results += [raywright("check", "--format", form) for form in ("text", "json", "sarif", "github")]
    results += [raywright("explain", "a", "--format", form) for form in ("text", "json")]
    manifests = rendered.stdout.partition("\n")[2]
    results.append(raywright("check", "-", stdin=manifests))
    outputs = [rendered.stderr, raywright("import", "-", stdin=manifests).stderr]
    outputs += [result.stdout + result.stderr for result in results]
    assert [output for output in outputs if holds_secret(output)] == [], text
