"""Holds a manifest against the target's schema, and leaves a copy that rules can read without checking types."""

from functools import cache
from typing import Any, NamedTuple

from raywright.document import KeyPath, Manifest
from raywright.objects.schema import Schema, schema_for
from raywright.releases import Target
from raywright.rules.rule import Finding
from raywright.rules.schema_check.api_kind import identify, is_tool_config
from raywright.rules.schema_check.formats import FORMATS
from raywright.rules.schema_check.schema_rules import Report
from raywright.rules.schema_check.server_copy import server_copy

__all__ = ["Conformed", "conform", "is_tool_config"]


class Conformed(NamedTuple):
    """`manifest` has no nulls, unknown fields or wrong types left. `faulty` has the paths reported on.

    `keys` has every key that occurs in the parts that the schema describes.
    """

    manifest: Manifest
    findings: list[tuple[str, Finding]]
    faulty: frozenset[KeyPath]
    keys: set[str]


def conform(manifest: Manifest, target: Target) -> Conformed:
    if is_tool_config(manifest):
        return Conformed({"apiVersion": manifest["apiVersion"], "kind": manifest["kind"]}, [], frozenset({()}), set())
    report = Report()
    manifest = identify(manifest, target, report)
    schema = schema_for(manifest["apiVersion"], manifest["kind"], target)
    manifest = server_copy(manifest, schema, report)
    if not _is_plainly_valid(manifest, schema):
        from raywright.rules.schema_check.schema_faults import explain_and_repair

        explain_and_repair(manifest, schema, target, report)
    if "spec" not in manifest and "spec" in schema.document["properties"] and manifest["kind"] != "Namespace":
        # No CRD asks for it, but nothing runs without it.
        report.error("schema-required", ("spec",), "the manifest has no `spec`", "add `spec`, which is required")
    return Conformed(manifest, report.findings, frozenset(report.faulty), report.keys)


def _is_plainly_valid(manifest: Manifest, schema: Schema) -> bool:
    try:
        return bool(_fast_validator(schema).is_valid(manifest))
    except UnicodeEncodeError:
        # A file's name or an argument that is not UTF-8 leaves text which only Python can hold.
        return False


@cache
def _fast_validator(schema: Schema) -> Any:
    import jsonschema_rs

    return jsonschema_rs.Draft202012Validator(schema.document, formats=FORMATS, validate_formats=True)
