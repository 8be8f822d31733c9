"""The ids that reading the sources reports under, where the fault is in the checkout and not in any one file."""

from raywright.diagnostic import WARNING
from raywright.rules.rule import Example, Topic

_topic = Topic("The checkout")

SOURCE_NOT_READ = _topic.rule(
    "source-not-read",
    why="""Something among the sources may hold workloads and was not read: JSON that does not parse, a part that is
    not checked out, a link that leads nowhere, a folder with its own project file, or a manifest in a shipped folder.
    Its objects would seem removed, so `--prune`, `render -o` and `diff --against` stop, even if this is silenced.""",
    example=Example("checkout", "sources: [.]  # and teams/ads/raywright.yaml exists", "exclude: [teams/ads/]"),
    severity=WARNING,
)
IGNORED_FILE_SHIPPED = _topic.rule(
    "ignored-file-shipped",
    why="""`files` leaves out what git ignores and does not track. Outside a repository it cannot tell what is tracked,
    so it ships a file that a `.gitignore` names, which may hold credentials.""",
    example=Example("checkout", "defaults: {mounts: {/app: {files: .}}}", "defaults: {mounts: {/app: {files: src}}}"),
    severity=WARNING,
)
