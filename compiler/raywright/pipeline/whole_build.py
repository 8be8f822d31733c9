"""Building a project, or some paths, for the chosen environments."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from raywright.diagnostic import ERROR, Diagnostic, InputError, listing
from raywright.language.environment import check_inherited_keys, choose_environments
from raywright.language.layers import check_steering_keys
from raywright.language.likely_mistakes import near_references, unused_variables
from raywright.language.options import Options
from raywright.language.project import Project
from raywright.pipeline.clusters import compile_environment
from raywright.pipeline.findings import Unit
from raywright.pipeline.ignores import unsilenced
from raywright.pipeline.results import Build, EnvironmentBuild, Rendered
from raywright.sources.discovery import by_project
from raywright.sources.workspace import Workspace, single_project_file


def build(paths: Sequence[str], options: Options, *, every_environment: bool = False, cwd: Path | None = None) -> Build:
    """Faults in the files come back as diagnostics. Raises RaywrightError for a wrong path or option."""
    cwd = cwd or Path.cwd()
    project_file = single_project_file(paths, cwd)
    try:
        return build_workspace(Workspace(project_file, paths, options, cwd), every_environment)
    except InputError as error:
        return _unusable(project_file, cwd, error)


def check_paths(paths: Sequence[str], options: Options, cwd: Path | None = None) -> list[Build]:
    """A build for each project in or under `paths`, for every environment, passing over what is not ours."""
    cwd = cwd or Path.cwd()
    builds = []
    for project_file, own_paths in by_project(paths, cwd).items():
        try:
            workspace = Workspace(project_file, own_paths, options, cwd, tolerant=True)
        except InputError as error:
            builds.append(_unusable(project_file, cwd, error))
            continue
        others = workspace.selection.other_projects
        if workspace.selection.files or project_file or not others:
            builds.append(build_workspace(workspace, every_environment=True))
        if others and (own_paths or project_file is None):
            builds += check_paths([str(folder) for folder in others], options, cwd)
    return builds


def build_workspace(workspace: Workspace, every_environment: bool) -> Build:
    project = workspace.project
    environments = choose_environments(project, workspace.options, every_environment)
    inputs = workspace.inputs
    common = [*workspace.project_diagnostics, *inputs.diagnostics]
    for document in inputs.documents:
        if document.is_spec:
            common += check_steering_keys(document.data, project.environment_names)
    found: dict[Diagnostic, set[str | None]] = {}
    builds = []
    for environment in environments:
        units = compile_environment(workspace, environment)
        for unit in units:
            unit.diagnostics += _ignored_variables(unit, workspace)
        own = [diagnostic for unit in units for diagnostic in unit_diagnostics(unit, project)]
        for diagnostic in (
            *own,
            *unsilenced((*common, *_unreported(check_inherited_keys(environment), own)), project.settings),
        ):
            found.setdefault(diagnostic, set()).add(environment.name)
        objects = [Rendered(*manifest, unit.value("name")) for unit in units for manifest, _ in unit.objects]
        builds.append(EnvironmentBuild(environment.name, environment.target, environment.context, objects))
    if workspace.selection.whole_project or project.file is None:
        sources = {document.data.origin.source for document in inputs.documents} | workspace.shared_sources
        for diagnostic in unsilenced(unused_variables(environments[0].chosen_variables, sources), project.settings):
            found[diagnostic] = {environment.name for environment in environments}
    diagnostics = [_naming(diagnostic, names, len(environments)) for diagnostic, names in found.items()]
    diagnostics.sort(key=lambda diagnostic: (diagnostic.file, diagnostic.line, diagnostic.column))
    return Build(project, builds, diagnostics, inputs.skipped, workspace.selection.whole_project, len(inputs.documents))


def unit_diagnostics(unit: Unit, project: Project) -> Iterator[Diagnostic]:
    if unit.diagnostics or unit.value("ignore"):
        yield from unsilenced(unit.diagnostics, project.settings, unit.spec and unit.spec.data)
    for cause in unit.causes:
        yield from (diagnostic for diagnostic in unit_diagnostics(cause, project) if diagnostic.severity == ERROR)


def _ignored_variables(unit: Unit, workspace: Workspace) -> Iterator[Diagnostic]:
    data = unit.document.data
    if unit.document.is_spec and data.origin.source.mentions("var"):
        yield from near_references(data)
        for override in overrides.entries().values() if (overrides := data.written("overrides")) else ():
            if variables := override.written("vars"):
                yield from unused_variables(variables, {data.origin.source, *workspace.shared_sources})


def _unreported(diagnostics: Iterator[Diagnostic], reported: list[Diagnostic]) -> list[Diagnostic]:
    places = {(diagnostic.rule, diagnostic.file, diagnostic.path) for diagnostic in reported}
    return [d for d in diagnostics if (d.rule, d.file, d.path) not in places]


def _naming(diagnostic: Diagnostic, names: set[str | None], environments: int) -> Diagnostic:
    """A finding that holds in only some environments says which."""
    if len(names) == environments:
        return diagnostic
    which = listing(sorted(map(str, names)), "and")
    return dataclasses.replace(diagnostic, message=f"{diagnostic.message} (in {which})")


def _unusable(project_file: Path | None, cwd: Path, error: InputError) -> Build:
    return Build(
        Project(project_file.parent if project_file else cwd, project_file), [], list(error.diagnostics), [], False
    )
