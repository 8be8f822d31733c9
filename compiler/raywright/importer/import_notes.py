"""What the user should know or do once the specs are written."""

from collections.abc import Iterator

from raywright.diagnostic import listing, quoted
from raywright.document import KeyPath, format_path
from raywright.importer.destination import Destination, File
from raywright.importer.entries import Imported
from raywright.importer.pod_keys import Keys
from raywright.language.options import Options
from raywright.objects.kinds import OLD_RAY_API, RAY_API


def advice(
    imported: list[Imported], project_file: File | None, destination: Destination, options: Options
) -> list[str]:
    """`options` are the user's own."""
    warnings = []
    for entry, file, compiled, _ in imported:
        title = entry.original.identity
        if entry.is_secret and destination.folder:
            warnings.append(f"{file.name} holds {title}, unencrypted: keep it out of the repository")
        if entry.spec is None and entry.original.is_ray(OLD_RAY_API):
            warnings.append(f"{title} stays a manifest, as specs render {RAY_API} only: --tidy converts it")
        if rules := [diagnostic.rule for diagnostic in compiled.diagnostics]:
            warnings.append(f"{title} has faults that could not be silenced: {listing(dict.fromkeys(rules), 'and')}")
    project, folder = destination.project, destination.folder
    if folder is None and destination.flags:
        warnings.append(f"these specs need `{destination.flags}` to render; with -o, a project file holds that")
    elif destination.options.feature_gates != options.feature_gates and project_file:
        warnings.append(f"{project_file.name} turns the gate RayCronJob on: check that the operator has it on too")
    if project_file and (strangers := destination.strangers()):
        warnings.append(f"{project_file.name} excludes what the folder held already: {listing(strangers, 'and')}")
    if folder and project.file:
        if not any(map(folder.is_relative_to, project.sources)):
            warnings.append("the folder is not among the project's `sources`: add it there")
        paths = {each.entry.original.origin.source.path for each in imported}
        if any(path.is_relative_to(source) for path in paths if path for source in project.sources):
            warnings.append("the originals are among the project's sources: remove them, or each object is there twice")
        if len(project.environment_names) > 1 and any(each.entry.spec is None for each in imported):
            warnings.append("the specs are for one environment, but plain manifests reach all of them")
        warnings += _departures(imported, destination)
    return warnings


def _departures(imported: list[Imported], destination: Destination) -> Iterator[str]:
    """Where the specs will not act like the others in the project."""
    specs = {each.file.name: each.entry.spec for each in imported if each.entry.spec}
    if specs and len(destination.project.environment_names) > 1:
        only = quoted(f"only: [{destination.environment.name}]")
        yield f"each spec has {only}, as it is proven for that environment alone: remove that to render it in all"
    for name, spec in specs.items():
        layers = destination.environment.defaults
        if paths := dict.fromkeys(path for layer in layers for path in _switched_off(spec, layer.value)):
            nulls = listing((f"{format_path(path)}: null" for path in paths), "and")
            yield f"{name} has {nulls}, as the original does without the project's default: remove a null to take it"


def _switched_off(spec: Keys, defaults: Keys) -> Iterator[KeyPath]:
    for key, default in defaults.items():
        if key in spec and spec[key] is None and default is not None:
            yield (key,)
        elif isinstance(spec.get(key), dict) and isinstance(default, dict):
            yield from ((key, *path) for path in _switched_off(spec[key], default))
