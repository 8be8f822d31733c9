"""One environment's folder in a project's `output`, read as a GitOps tool would read it."""

from functools import cached_property

from raywright.diagnostic import InputError
from raywright.document import Source
from raywright.language.project import Project
from raywright.objects.rendered import Rendered
from raywright.report.rendered_files import is_kustomization_of
from raywright.sources.discovery import KUSTOMIZATIONS
from raywright.sources.files import Files
from raywright.sources.recognition import is_manifest
from raywright.yamlio import parse


class RenderedFolder:
    def __init__(self, project: Project, environment: str | None) -> None:
        self._project, self._environment = project, environment
        self.path = (project.output or project.root) / (environment or "")

    @cached_property
    def texts(self) -> dict[str, str]:
        paths = self.path.glob("*.yaml") if self._project.output else ()
        return {path.name: path.read_text("utf-8-sig", "replace") for path in paths if path.is_file()}

    @property
    def is_as_rendered(self) -> bool:
        """Whether the kustomization is ours, and does no more than list files of the folder."""
        if not isinstance(listed := self._kustomization.get("resources"), list):
            return False
        only_lists = self._kustomization.keys() <= {"apiVersion", "kind", "resources"}
        return only_lists and all(isinstance(name, str) and "/" not in name for name in listed)

    def objects(self, files: Files) -> list[Rendered] | None:
        """None if the environment is not rendered here. Raises InputError."""
        if not isinstance(listed := self._kustomization.get("resources"), list):
            return None
        found = []
        for name in (name for name in map(str, listed) if name in self.texts):
            documents, faults = parse(files.source(self.path / name))
            if faults:
                raise InputError(*faults)
            found += [Rendered(*each) for each in documents if is_manifest(each.value)]
        return found

    @cached_property
    def _kustomization(self) -> dict[str, object]:
        text = self.texts.get(KUSTOMIZATIONS[0], "")
        if not is_kustomization_of(text, self._project, self._environment):
            return {}
        documents, faults = parse(Source("", text))
        return dict(documents[0].value) if not faults and isinstance(documents[0].value, dict) else {}
