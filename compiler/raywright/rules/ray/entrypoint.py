"""Follows an entrypoint through the kubelet, the submitter and the Ray CLI to the shell that runs it."""

import re
import shlex
from collections import Counter
from collections.abc import Callable

from raywright.diagnostic import ERROR, WARNING, Severity, quoted
from raywright.masking import mask_text
from raywright.objects.shell import Line, go_split, is_plain, kubelet_expand, read_line, shell_script, variable_name
from raywright.objects.views import Job
from raywright.releases.ray import LITERAL_ARGUMENTS
from raywright.rules.ray.fit import driver_hosts
from raywright.rules.ray.submission_route import Submitter, mount_holding, submitter_of
from raywright.rules.rule import Example, Finding, Findings, Topic

topic = Topic("Entrypoints")

SYNTAX = topic.rule(
    "entrypoint-syntax",
    why="""From KubeRay 1.3 the entrypoint is pasted into the middle of a bash script, where an open quote, a comment
    or a final `;` is a syntax error. On the cluster it runs under `/bin/sh`, which is not bash.""",
    example=Example("job", "entrypoint: 'python main.py # nightly'", "entrypoint: python main.py"),
)
SPLIT = topic.rule(
    "entrypoint-split",
    why="""From KubeRay 1.3 the submitter's bash takes `&&`, `;`, pipes, redirections and line breaks for itself. Only
    what stands before the first of them is sent to Ray.""",
    example=Example("job", "entrypoint: cd /app && python main.py", "entrypoint: bash -c 'cd /app && python main.py'"),
)
REWRITTEN = topic.rule(
    "entrypoint-rewritten",
    why="""The kubelet and the submitter's bash expand variables with the submitter's environment. The Ray CLI then
    quotes the words again: up to Ray 2.55 too weakly, and from 2.56 so that the cluster's shell expands nothing.""",
    example=Example(
        "job", "entrypoint: python main.py --data $DATA", "entrypoint: bash -c 'python main.py --data $DATA'"
    ),
    severity=WARNING,
)

_PATH = ("entrypoint",)
_USE_HTTP = "set `submissionMode: HTTPMode`, which sends it as written"
_WRAP = f"put the whole command in `bash -c '...'`, or {_USE_HTTP}"
_SEPARATORS = (";", "&&", "||", "&", "\n")
OPENERS = {"'": "single quote", '"': "double quote", "`": "backtick"}
_ONLY_BASH = {"source", "[[", "pushd", "popd", "declare", "shopt", "<(", "<<<", "&>"}
_ANY_POD = {":", "true", "false", "exit", "echo", "sleep", "touch", "curl", "wget", "kill", "pkill", "ray", "kubectl"}
_PIPEFAIL = ("set", "pipefail")
_ASSIGNMENT = r"[A-Za-z_]\w*="


@SYNTAX.check(Job, when=("entrypoint",))
def _entrypoint(job: Job) -> Findings:
    text = job.data["entrypoint"].strip()
    if is_plain(text.replace(" ", "")) and text.partition(" ")[0] not in _ONLY_BASH:
        return
    submitter = submitter_of(job)
    found: list[Finding] = []
    if job.mode == "HTTPMode":
        found = list(_on_cluster(read_line(text)))
    elif submitter and text:
        route = _through_bash if submitter.has_shell else _through_operator
        found = list(route(text, submitter)) or list(_halved_dollars(text))
    for finding in found:
        if finding.rule is REWRITTEN and mask_text(text) != text:
            # The piece at fault could be part of the secret.
            finding = finding._replace(message="quotes or a `$` in it do not reach the cluster's shell as written")
        yield finding._replace(path=job.path + finding.path)


def _on_cluster(line: Line) -> Findings:
    if line.unclosed:
        yield Finding(
            _PATH, f"the {OPENERS[line.unclosed]} is left open, so the job fails", "close or escape it", rule=SYNTAX
        )
        return
    program, starts_command = "", True
    for token in line.tokens:
        program = token.text if starts_command else program
        if (
            program in _ONLY_BASH
            or (token.is_operator and token.text in _ONLY_BASH)
            or (program, token.text) == _PIPEFAIL
        ):
            message = f"`{token.text}` is bash, but Ray runs the entrypoint with `/bin/sh`"
            yield Finding(_PATH, message, "put the whole command in `bash -c '...'`", severity=WARNING, rule=SYNTAX)
            return
        starts_command = token.is_operator


def _through_bash(text: str, submitter: Submitter) -> Findings:
    # The script goes on with a blank, which a final backslash makes an argument.
    line = read_line(kubelet_expand(text, submitter.defines) + " ")
    operators = line.operators
    foreign = [part for part in line.expansions if not ((name := variable_name(part)) and submitter.defines(name))]
    if cause := _script_breaker(line):
        yield Finding(_PATH, f"{cause} breaks the submitter's script, so no job is submitted", _WRAP, rule=SYNTAX)
    elif separator := next((operator for operator in operators if operator in _SEPARATORS), None):
        name = "the line break" if separator == "\n" else f"`{separator}`"
        message = f"what follows {name} runs in the submitter pod, not on the cluster"
        yield Finding(_PATH, message, _WRAP, severity=WARNING if _rest_suits_submitter(line) else ERROR, rule=SPLIT)
    elif operators:
        message = f"`{operators[0]}` acts on `ray job submit` in the submitter pod, not on the job"
        yield Finding(_PATH, message, _WRAP, severity=WARNING, rule=SPLIT)
    elif foreign:
        what = "is read" if variable_name(foreign[0]) else "is evaluated"
        message = f"{quoted(foreign[0])} {what} in the submitter pod, which has none of the cluster's environment"
        yield Finding(_PATH, message, _WRAP, rule=REWRITTEN)
    elif text.endswith("\\") and line.words[-1].endswith(" "):
        yield Finding(_PATH, "the final backslash adds a blank to the arguments", "remove it", rule=REWRITTEN)
    elif not line.expansions:
        yield from _through_cli(line, line.words, submitter)


def _rest_suits_submitter(line: Line) -> bool:
    """Whether the commands after the first work in any pod, and so may be meant for the submitter."""
    pairs = zip(line.tokens, line.tokens[1:], strict=False)
    starts = [after for before, after in pairs if before.is_operator and before.text in _SEPARATORS]
    return all(token.is_operator or token.text in _ANY_POD for token in starts)


def _script_breaker(line: Line) -> str | None:
    if line.unclosed:
        return f"the open {OPENERS[line.unclosed]}"
    if "<<" in line.operators:
        return "the here-document"
    if line.comment:
        return "the comment at the end"
    if line.tokens and line.tokens[-1].is_operator and line.tokens[-1].text != ")":
        return f"the final {quoted(line.tokens[-1].text)}"
    return "the unquoted `(`" if line.operators[:1] == ["("] else None


def _through_operator(text: str, submitter: Submitter) -> Findings:
    words = go_split(text)
    if words is None:
        yield Finding(
            _PATH, "a quote is left open, so the operator makes no submitter", "close or escape it", rule=SYNTAX
        )
        return
    written = read_line(kubelet_expand(text, submitter.defines))
    yield from _through_cli(written, [kubelet_expand(word, submitter.defines) for word in words], submitter)


def _through_cli(written: Line, words: list[str], submitter: Submitter) -> Findings:
    """Compares what `written` means to a shell with what the Ray CLI makes of `words`."""
    if len(words) == 1 and " " in words[0]:
        message = f"the quotes make {quoted(words[0])} the name of one program, which is not found"
        yield Finding(_PATH, message, "put `bash -c` in front, or drop the quotes", severity=ERROR, rule=REWRITTEN)
        return
    joins: list[Callable[[list[str]], str]]
    if submitter.version:
        joins = [_weak_join if submitter.version < LITERAL_ARGUMENTS else shlex.join]
    else:
        # A script for `bash -c` is the right form on a new Ray, and there is no telling which this is.
        joins = [shlex.join] if shell_script(words) else [_weak_join, shlex.join]
    for join in joins:
        if difference := _difference(written, join(words), words):
            cause, severity = difference
            release = "up to Ray 2.55" if join is _weak_join else "from Ray 2.56"
            message = f"{release} the Ray CLI quotes the words anew, so {cause}"
            hint = _USE_HTTP if shell_script(words) or join is _weak_join else _WRAP
            yield Finding(_PATH, message, hint, severity=severity if submitter.version else WARNING, rule=REWRITTEN)
            return
    yield from _on_cluster(written)


def _weak_join(words: list[str]) -> str:
    """Ray's use of Windows' quoting rules: double quotes, and only around blanks."""
    from subprocess import list2cmdline

    return list2cmdline(words)


def _difference(written: Line, joined: str, words: list[str]) -> tuple[str, Severity] | None:
    arrived = read_line(joined)
    if arrived.unclosed or (arrived.operators[:1] == ["("] and "(" not in written.operators):
        return "the cluster's shell stops at a syntax error", ERROR
    if words and re.match(_ASSIGNMENT, words[0]) and joined[0] in "'\"":
        return f"the assignment to {quoted(words[0].partition('=')[0])} is taken for a program", ERROR
    if len(arrived.operators) < len(written.operators):
        lost = next(iter(Counter(written.operators) - Counter(arrived.operators)))
        return f"{quoted(lost)} no longer separates or redirects", ERROR
    if len(arrived.operators) > len(written.operators):
        return f"the cluster's shell acts on a quoted {quoted(arrived.operators[-1])}", WARNING
    script = shell_script(words)
    for before, after in zip(written.tokens, arrived.tokens, strict=False):
        gained = list((Counter(after.expansions) - Counter(before.expansions)).elements())
        if gained and not (before.text == script and _expands_alike(script, gained)):
            return f"the cluster's shell expands the quoted {quoted(gained[0])}", WARNING
        if before.expansions and not after.expansions:
            return f"{quoted(before.expansions[0])} is never expanded", WARNING
        if before.globs != after.globs:
            return f"the cluster's shell {'expands' if after.globs else 'never expands'} {quoted(before.text)}", WARNING
        if before.text != after.text:
            return f"{quoted(before.text)} arrives as {quoted(after.text)}", WARNING
    return ("a word is lost", WARNING) if len(arrived.tokens) < len(written.tokens) else None


def _expands_alike(script: str, expansions: list[str]) -> bool:
    """An environment variable that the script only reads comes out the same one shell earlier."""
    unquoted = read_line(script).expansions
    names = {variable_name(part) for part in expansions}
    set_here = set(re.findall(r"(?<![\w${])\w++", script)) | {None, "PWD"}
    return sorted(unquoted) == sorted(expansions) and not names & set_here


def _halved_dollars(text: str) -> Findings:
    # In a shell's script, doubling each `$` is the way to get it past the kubelet.
    if "$$" in text and not shell_script(read_line(text).words):
        yield Finding(_PATH, "the kubelet turns `$$` into `$`", _USE_HTTP, rule=REWRITTEN)


@topic.rule(
    "entrypoint-not-mounted",
    why="The driver runs on the head, or on a pod that has what it reserves. Its script has to be there.",
    example=Example(
        "job",
        """
        entrypoint: python /code/main.py
        rayClusterSpec:
          workerGroupSpecs:
          - groupName: cpu
            template:
              spec:
                containers: [{name: ray-worker, volumeMounts: [{name: code, mountPath: /code}]}]
                volumes: [{name: code, configMap: {name: code}}]
        """,
        """
        entrypoint: python /code/main.py
        rayClusterSpec:
          headGroupSpec:
            template:
              spec:
                containers: [{name: ray-head, volumeMounts: [{name: code, mountPath: /code}]}]
                volumes: [{name: code, configMap: {name: code}}]
        """,
    ),
    severity=WARNING,
).check(Job, when=("entrypoint",))
def _entrypoint_not_mounted(job: Job) -> Findings:
    words = job.data["entrypoint"].split()[:3]
    script = next((word for word in words if word.startswith("/") and word.endswith((".py", ".sh"))), None)
    if not script or not job.own_cluster:
        return
    elsewhere = [container for pod in job.workload.pods for container in pod.containers[:1]]
    if mount := next(filter(None, (mount_holding(container, script) for container in elsewhere)), None):
        for host in driver_hosts(job.data, job.own_cluster):
            if not mount_holding(host.ray, script):
                message = f"the driver can run on {host.group.title}, which lacks the mount {quoted(mount)}"
                yield Finding(job.at("entrypoint"), message, "mount it there too")
                return
