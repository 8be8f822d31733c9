"""`init`: writing the starter, and saying what is left to do."""

from __future__ import annotations

import argparse
import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from raywright.cli.arguments import EXIT_OK
from raywright.diagnostic import RaywrightError, quoted
from raywright.language.options import Options
from raywright.language.project import absolute, display_name, project_file_in
from raywright.pipeline import build
from raywright.report.findings_text import print_diagnostics
from raywright.report.terminal import printable
from raywright.scaffold.locations import project_remote, raywright_remote
from raywright.scaffold.starter import (
    HOOKS,
    OUTPUT,
    PLACEHOLDER,
    WORKFLOW,
    Starter,
    project_name,
    starter_files,
    write_new,
)
from raywright.workflows.output_folder import plan_output, write_output


def start_project(arguments: argparse.Namespace) -> int:
    cwd, folder = Path.cwd(), absolute(Path(arguments.folder))
    # Example workloads added to a live project would be deployed with it.
    if existing := project_file_in(folder):
        message = f"{quoted(display_name(existing, cwd))} exists, so this is a project already"
        raise RaywrightError(message, "run `init` in an empty folder, and copy the files that you want")
    repository, root = project_remote(folder, arguments.repo_url)
    subfolder = Path(os.path.relpath(folder.resolve(), root)).as_posix() if root else "."
    raywright = raywright_remote(arguments.raywright_url, arguments.raywright_ref)
    files = starter_files(Starter(project_name(folder), arguments.gitops, subfolder, repository, raywright))
    written = write_new(folder, files)
    rendered = _render(folder)

    for path in (*(folder / name for name in written), *rendered):
        print(printable(display_name(path, cwd)))
    sys.stdout.flush()
    notes = [f"Kept {name}, which exists." for name in files if name not in written]
    unset = [name for name in written if PLACEHOLDER in files[name]]
    steps = [*_entering(folder, cwd), *_steps(unset, bool(rendered), root, subfolder)]
    if raywright.url is None and HOOKS in written:
        steps.append("Keep `raywright` on the PATH of the shell that commits, as the hooks run it from there.")
    for line in (*notes, "Next:", *(f"  - {step}" for step in steps)):
        print(printable(line), file=sys.stderr)
    return EXIT_OK


def _render(folder: Path) -> list[Path]:
    """Nothing is rendered over an existing folder, or from faulty specs that were there before."""
    result = build([str(folder)], Options(), every_environment=True)
    print_diagnostics(result.diagnostics, sys.stderr)
    if not result.ok or os.path.lexists(folder / OUTPUT):
        return []
    plan = plan_output(result, folder / OUTPUT, [], every_environment=True)
    write_output(plan)
    return plan.files


def _entering(folder: Path, cwd: Path) -> Iterator[str]:
    if not folder.samefile(cwd):
        name = display_name(folder, cwd)
        yield f"Run `cd {shlex.quote(f'./{name}' if name.startswith('-') else name)}`."


def _steps(unset: list[str], rendered: bool, root: Path | None, subfolder: str) -> Iterator[str]:
    if unset:
        yield f"Replace the {PLACEHOLDER} URL in {', '.join(unset)}."
    if subfolder != ".":
        yield f"Move {HOOKS} and {WORKFLOW} to the repository's root, {root}."
    if not rendered:
        yield f"Run `raywright render -o {OUTPUT}` in the project."
    yield "Install pre-commit if you lack it, as it does not come with Raywright: `pipx install pre-commit`."
    yield f"Run {'' if root else '`git init -b main` and '}`pre-commit install`, then commit and push."
