"""What the masker hides in text, and what it leaves readable."""

import base64
import json
import shlex

import pytest

from raywright.masking import mask_message, mask_text, mask_value

# Put together here, so that no scanner takes this file for a leak.
FORMS = [
    "hf_" + "aB3" * 11,
    "AKIA" + "IOSFODNN7EXAMPLE",
    "ghp_" + "aB3" * 12,
    "sk-proj-" + "aB3" * 12,
    "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
]
COMMANDS = [
    'python a.py --token "hush hush" --epochs 3',
    "cd x && python a.py --password 'hush hush' --epochs 3",
    "python a.py --api-key='hush hush' --epochs 3",
    "python a.py '--api-key=hush hush' --epochs 3",
    "python a.py '--token' 'hush hush' --epochs 3",
    "python a.py --token hush\\ hush --epochs 3",
    "python a.py --token 'hush'\"'\"'hush' --epochs 3",
    'python a.py --token "hush\\" hush" --epochs 3',
    "python a.py --token \\\n  hush --epochs 3",
    "python a.py -password hush --epochs 3",
    "python a.py db.password=hush --epochs 3",
    "HF_TOKEN='hush hush' python a.py --epochs 3",
    'HF_TOKEN="hush" python a.py --epochs 3',
    "HF_TOKEN=hush python a.py --epochs 3",
    "export HF_TOKEN=hush; python a.py --epochs 3",
    "env 'HF_TOKEN=hush hush' python a.py --epochs 3",
    "X=hush; python a.py --token $X --epochs 3",
    "python a.py --token ${X:-hush} --epochs 3",
    """python a.py --cfg '{"api_key": "hush hush", "a": 1}' --epochs 3""",
    "curl -H 'Authorization: Basic hush' x && python a.py --epochs 3",
    "curl -u me:hush x && python a.py --epochs 3",
    "wandb login hush && python a.py --epochs 3",
    "python a.py --db postgres://u:hush/hush@h/d --epochs 3",
    "python a.py --url 'https://h/a?sig=hush&b=1' --epochs 3",
]
WRAPPERS = {
    "bare": lambda command: command,
    "bash": lambda command: "bash -c " + shlex.quote(command),
    "twice": lambda command: "sh -c " + shlex.quote("bash -c " + shlex.quote(command)),
    "json": lambda command: json.dumps({"entrypoint": "bash -c " + shlex.quote(command.replace("\\\n", ""))}),
    "yaml": lambda command: "entrypoint: '" + command.replace("'", "''") + "'",
    "prose": lambda command: f"it doesn't run: {command}",
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_loses_its_secret_and_nothing_else(command, wrapper):
    shown = mask_text(WRAPPERS[wrapper](command))
    assert "hush" not in shown
    assert "python a.py" in shown and "--epochs 3" in shown


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("postgres://u:hush/x@h/d", "postgres://***@h/d"),
        ("postgres://u:p@hush@h/d", "postgres://***@h/d"),
        ("redis://:hush@h:6379", "redis://***@h:6379"),
        ("git+https://u:hush@example.com/a.git@v1", "git+https://***@example.com/a.git@v1"),
        ("https://token:hush@example.com/a", "https://***@example.com/a"),
        ("Authorization: Basic hush", "Authorization: ***"),
        ('Proxy-Authorization: Digest a="hush", b="hush"', "Proxy-Authorization: ***"),
        ("a:\n  password: |\n    hush\n    hush\n  user: me", "a:\n  password: ***\n  user: me"),
        ("- name: HF_TOKEN\n  value: hush\n- name: A", "- name: HF_TOKEN\n  value: ***\n- name: A"),
        ("{value: hush, name: HF_TOKEN}", "{value: ***, name: HF_TOKEN}"),
        ('run(["--token", "hush hush", "-v"])', 'run(["--token", ***, "-v"])'),
        ('os.environ["HF_TOKEN"] = "hush"', 'os.environ["HF_TOKEN"] = ***'),
        ('token = """hush\nhush"""\nx = 1', "token = ***\nx = 1"),
        ('# a 5" disk\ntoken = "hush hush"', '# a 5" disk\ntoken = ***'),
        ("- --token\n- hush hush\n- --api-key=hush hush\n- a", "- --token\n- ***\n- --api-key=***\n- a"),
        ("[a, --token, hush hush, --api-key=hush hush, b]", "[a, --token, ***, --api-key=***, b]"),
        ('--token "hush hush', "--token ***"),
        *((f"use {form} here", "use *** here") for form in FORMS),
    ],
)
def test_a_secret_is_masked(text, shown):
    assert mask_text(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "python a.py --max-tokens 5 --tokenizer x --eos-token '</s>' --token-file /a --no-auth a.txt",
        'python a.py --token $HF_TOKEN --password "${PASSWORD}" --api-key=$(KEY) --secret "$(cat /run/key)"',
        "python a.py --use-token --epochs 3",
        'curl -H "Authorization: Bearer $TOKEN" postgres://u:$(PASSWORD)@h/d',
        "{secret: name, key: token}",
        "git+https://example.com/a.git@v1 ssh://git@example.com/a http://h:8080/a@b",
        'token = os.environ["HF_TOKEN"]\nif token == other:\n    login(token=args.token)\ntoken = next(stream)',
        "sk-learn-is-a-package-with-a-long-name hf_hub_download",
    ],
)
def test_what_is_no_secret_stays(text):
    assert mask_text(text) == text


def test_base64_that_a_shell_decodes_is_masked_if_it_holds_a_secret():
    secret, plain = (f"echo {base64.b64encode(text).decode()} | base64 -d" for text in (b"TOKEN=hush a", b"echo $HOME"))
    assert (mask_text(secret), mask_text(plain)) == ("echo *** | base64 -d", plain)


def test_lists_are_read_as_words():
    words = ["a", "--token", "b c", "--api-key=d e", "--max-tokens", "5", "-c", "TOKEN=f python a.py"]
    assert mask_value(words) == [*words[:2], "***", "--api-key=***", *words[4:7], "TOKEN=*** python a.py"]


def test_a_variable_that_a_secret_is_made_of_is_masked():
    env = [{"name": "A", "value": "hush"}, {"name": "DB", "value": "postgres://u:$(A)@h"}]
    assert mask_value(env) == [{"name": "A", "value": "***"}, env[1]]


def test_a_server_does_not_repeat_a_secret_from_a_command():
    manifest = {"kind": "RayJob", "spec": {"entrypoint": "a --token 'hush \"x\" y'"}}
    assert mask_message('refused: "hush \\"x\\" y"', manifest) == 'refused: "***"'


@pytest.mark.parametrize(
    "unit",
    [
        *[
            "a",
            " ",
            "'",
            '"',
            '\\"',
            "\n ",
            "://",
            "://a:@",
            "--token ",
            "token: ",
            "{token:",
            "token=",
            "token:\n",
            "eyJ",
        ],
        *["sk-", "value: ", "token = a(", "'--token' ", "$(", "]", "curl -u ", 'token="a\\', "token: #", 'token="""'],
    ],
)
@pytest.mark.parametrize("start", ["", "{token: x"])
def test_a_secret_after_much_awkward_text(start, unit):
    assert FORMS[0] not in mask_text(f"{start}{unit * (6_000 // len(unit))}x base64 token {FORMS[0]}")


@pytest.mark.parametrize(
    "text",
    [
        'os.environ.setdefault("HF_TOKEN", "hush")',
        "os.getenv('DB_PASSWORD', default='hush')",
        'wandb.login(key="hush")',
        "<password>hush</password>",
        "https://hooks.slack.com/services/T000/B000/hushhushhushhush",
    ],
)
def test_a_secret_in_a_programs_own_file(text):
    assert "hush" not in mask_text(text)
