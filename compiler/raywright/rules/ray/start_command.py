"""A Ray container's own `command` and `args`, and the `ray start` that the operator adds to them or leaves out."""

import re

from raywright.diagnostic import WARNING, listing, quoted
from raywright.objects.node import ACCELERATORS, GENERATED_COMMAND, OVERWRITE_ANNOTATION, Node
from raywright.objects.shell import is_plain, kubelet_expand, read_line, shell_script
from raywright.objects.views import Group, Head
from raywright.rules.rule import Example, Finding, Findings, Topic

topic = Topic("The Ray container's command")


def _overwriting(script: str, params: str = "{}") -> str:
    return f"""
    rayStartParams: {params}
    template:
      metadata:
        annotations: {{{OVERWRITE_ANNOTATION}: "true"}}
      spec:
        containers:
        - name: ray-head
          command: [bash, -c, '{script}']
    """


_EVAL = f'eval "${GENERATED_COMMAND}"'
_RESOURCES = """{resources: "'{\\"disk\\": 1}'"}"""

BEFORE_RAY = topic.rule(
    "command-before-ray",
    why="The operator runs a Ray container's command first, and `ray start` only when that has ended.",
    example=Example("head-container", "command: [serve, start]", "args: [pip install pandas]"),
    severity=WARNING,
)
LOSES_QUOTING = topic.rule(
    "command-loses-quoting",
    why="The operator joins a Ray container's `command` and `args` with blanks, so `bash -c` gets only one word.",
    example=Example("head-container", "command: [bash, -c, pip install pandas]", "args: [pip install pandas]"),
    severity=WARNING,
)
NEEDS_EVAL = topic.rule(
    "command-needs-eval",
    why=f"A shell does not undo the quotes in a variable, so `${GENERATED_COMMAND}` passes them on to `ray start`.",
    example=Example("head", _overwriting(f"${GENERATED_COMMAND}", _RESOURCES), _overwriting(_EVAL, _RESOURCES)),
)
NO_RAY = topic.rule(
    "command-without-ray",
    why="A command that replaces the operator's has to start Ray and keep running.",
    example=Example("head", _overwriting("ray start --head"), _overwriting(_EVAL)),
    severity=WARNING,
)
PARAMS_IGNORED = topic.rule(
    "start-params-ignored",
    why="The operator leaves a command with its own `ray start` alone, so `rayStartParams` do not reach it.",
    example=Example(
        "head",
        _overwriting("ray start --head --block", '{num-cpus: "0"}'),
        _overwriting("ray start --head --block --num-cpus=0"),
    ),
    severity=WARNING,
)

_NEEDS_RAY = r"\b(?:serve +(?:start|run|deploy|status)|ray +(?:job|status|health-check|list))\b|ray\.init\("
_NEVER_ENDS = (
    r"\b(?:sleep +(?:inf(?:inity)?|[0-9]{4,}|[0-9]+[hd])|tail +-[fF]|while +(?:true|:)|jupyter[ -](?:lab|notebook)"
    r"|uvicorn +[\w.]+:\w+|vllm +serve)(?!\w)"
)
_WAITS = r"\b(?:until|while|for|sleep)\b"
_IN_BACKGROUND = r"(?<![&>])&(?![&>])"
_AS_COMMAND = rf"(?:^|[;&|\n]|\bexec) *\$\{{?{GENERATED_COMMAND}"
_POST_START = "run it in the background, in a sidecar, or in a `postStart` hook that waits for Ray"


@BEFORE_RAY.check(Group, when=("*.command", "*.args", "*.annotations"))
def _command(group: Group) -> Findings:
    node = group.node
    if node is None or not (node.argv or node.overwritten):
        return
    path = node.ray.at("args" if node.ray.data.get("args") else "command")
    found = _own_command(node) if node.overwritten or node.starts_ray else _prefixed_command(node)
    for finding in found:
        yield finding._replace(path=finding.path or path)


@BEFORE_RAY.check(Group, when=("*.initContainers",))
def _init_containers(group: Group) -> Findings:
    for container in group.pod.init_containers if isinstance(group, Head) else ():
        command = " ".join((*container.data.get("command", ()), *container.data.get("args", ())))
        if "restartPolicy" not in container.data and (match := re.search(_NEEDS_RAY, command)):
            message = f"{quoted(match[0])} runs in an init container, before the head's Ray, so it finds no cluster"
            yield Finding(container.path, message, _POST_START, rule=BEFORE_RAY)


@BEFORE_RAY.check(Head, when=("*.lifecycle",))
def _post_start(head: Head) -> Findings:
    if head.ray is None or "lifecycle" not in head.ray.data:
        return
    keys = ("lifecycle", "postStart", "exec", "command")
    script = " ".join(head.ray.get(*keys) or ())
    if (match := re.search(_NEEDS_RAY, script)) and not re.search(_WAITS, script):
        message = f"the hook runs {quoted(match[0])} while Ray is still starting, and its failure kills the container"
        yield Finding(
            head.ray.at(*keys), message, "first wait in a loop until `ray health-check` passes", rule=BEFORE_RAY
        )


def _prefixed_command(node: Node) -> Findings:
    script = shell_script(node.argv)
    if not re.search(_IN_BACKGROUND, node.command):
        if match := re.search(_NEEDS_RAY, node.command):
            message = f"{quoted(match[0])} runs before `ray start`, so it finds no cluster"
            yield Finding((), message, _POST_START, rule=BEFORE_RAY)
            return
        if match := re.search(_NEVER_ENDS, node.command):
            message = f"{quoted(match[0])} runs before `ray start` and does not end, so Ray never starts"
            yield Finding((), message, _POST_START, rule=BEFORE_RAY)
            return
    if re.fullmatch(r"\S*sh(?: -\w+)* -\w*c(?: --)?", node.command):
        message = "the operator runs this before `ray start`, not as its shell, so `-c` gets no script"
        yield Finding((), message, f"remove it, or use the annotation `{OVERWRITE_ANNOTATION}`", rule=LOSES_QUOTING)
    follows_flag = [word for flag, word in zip(node.argv, node.argv[1:], strict=False) if flag == "-c"]
    for word in [script] if script else follows_flag:
        line = read_line(word)
        if len(line.tokens) > 1 and not line.tokens[1].is_operator:
            message = f"the operator drops the quoting, so `-c` gets only {quoted(line.words[0])}"
            hint = "give the script as the only item of `args`, with no `command`; bash runs it before `ray start`"
            yield Finding((), message, hint, rule=LOSES_QUOTING)


def _own_command(node: Node) -> Findings:
    script = kubelet_expand(shell_script(node.argv) or node.command, lambda name: name == GENERATED_COMMAND)
    if node.uses_params:
        if re.search(_AS_COMMAND, script) and (key := _needs_shell(node)):
            message = f"without `eval` the quotes or variables in `{key}` reach `ray start` as they are, so it exits"
            yield Finding((), message, f"write `{_EVAL}`", rule=NEEDS_EVAL)
        return
    if not node.starts_ray:
        if not node.argv or re.match(_NEVER_ENDS, script):
            message = f"`{OVERWRITE_ANNOTATION}` keeps the operator from starting Ray, and this container does not"
            yield Finding((), message, f"end its command with `{_EVAL}`, or remove the annotation", rule=NO_RAY)
        return
    start = script[script.rfind("ray start") :].strip()
    if "--block" not in script and not read_line(start).operators:
        message = "`ray start` returns at once without `--block`, so the container exits"
        yield Finding((), message, "add `--block`", rule=NO_RAY)
    if ignored := [key for key in node.group.start_params if f"--{key}" not in node.command]:
        message = f"the container runs its own `ray start`, which does not get {listing(ignored[:4])}"
        hint = f"add the options to the command, or run `{_EVAL}` under the annotation `{OVERWRITE_ANNOTATION}`"
        yield Finding(node.group.at("rayStartParams"), message, hint, rule=PARAMS_IGNORED)


def _needs_shell(node: Node) -> str | None:
    """An option of the generated command that is right only once a shell has read it."""
    for key, value in node.params.items():
        if not is_plain(value) and re.search(r"""['"\\`]|\$(?!\()""", value):
            return key
    derived = node.group.target.at_least("1.3") and any(node.ray.limit(key) for key in ACCELERATORS)
    custom = any(key.lower() not in ("cpu", "memory") and not key.lower().endswith("gpu") for key in node.declared)
    return "resources" if derived or custom else None
