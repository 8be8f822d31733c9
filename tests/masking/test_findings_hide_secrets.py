"""No format of `check` repeats a secret, however YAML misreads the line."""

import pytest

from tests.support.parts import JOB

SLIPS = [
    "env: {HF_TOKEN:S3CRET}",
    "env: {A: b, HF_TOKEN:S3CRET, C: d}",
    "env:\n  HF_TOKEN:S3CRET",
    "env:\n  HF_TOKEN=S3CRET",
    "env: {DB_PASSWORD: ab,S3CRET}",
    "env: {DB_PASSWORD: ab, S3CRET}",
    "env: {DB_PASSWORD: ab,S3CRET" + "x" * 100 + "}",
    "env: {DB_PASSWORD: {S3CRET}}",
    "auth: S3CRET",
    "auth: {token: S3CRET}",
    "vars: {a: S3CRET}\nauth: ${vars.a}",
    "vars: {a: S3CRET, b: [1]}\nenv: {HF_TOKEN: '${vars.a}'}",
    *(f"env:\n  DB_PASSWORD: {sign}S3CRET" for sign in "*{>|[@%`'\""),
    "env:\n  DB_PASSWORD: !S3CRET\n  DB_PASSWORD: !S3CRET",
    "env:\n  DB_PASSWORD: !a!S3CRET",
    "env:\n  DB_PASSWORD: ab\n    S3CRET: x",
    "env:\n  DB_PASSWORD:\n    - S3CRET",
    "container:\n  args:\n  - --token\n  - *S3CRET",
    "container:\n  args:\n  - '--token'\n  - 'S3CRET'",
    "container:\n  env:\n  - value: *S3CRET\n    name: HF_TOKEN",
    "notes: python a.py --token\n  S3CRET: x",
    "hf_S3CRET" + "a" * 28 + ": 1",
]


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_reported_without_its_secret(raywright, slip):
    for form in ("text", "json", "sarif", "github"):
        result = raywright("check", "-", "--strict", "--format", form, stdin=JOB + slip)
        assert result.code == 1
        assert "S3CRET" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("faultTolerance: {redis: 'r:1', password: hush, extra: 1}", "unknown key `extra`"),
        ("faultTolerance: {redis: 'r:1', password: hush, extra: 1}", "password: ***, extra: 1}"),
        ("env: {HF_TOKEN: {secret: hf, kye: token}}", "| env: {HF_TOKEN: {secret: hf, kye: token}}"),
        ("env: {HF_TOKEN: secret}", "`{secret: NAME, key: KEY}`"),
        ("workers:\n  token:\n    memory: 8GB", "memory: 8GB"),
    ],
)
def test_the_rest_of_a_finding_stays_readable(raywright, keys, words):
    assert words in raywright("check", "-", stdin=JOB + keys).stdout


def test_githubs_format_escapes_what_a_log_would_act_on(raywright, write):
    write("a\x1b[2J\u202e\u200f.yaml", JOB + 'workers: {"\\u202e": {replicas: -1}}')
    shown = raywright("check", "--format", "github").stdout
    assert "file=a\\x1b[2J\\u202e\\u200f.yaml," in shown
    assert shown.replace("\n", "").isprintable()
