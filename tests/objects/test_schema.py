"""Our schemas say what KubeRay's real CRDs say, in every version, pod templates included."""

import subprocess
import sys

import jsonschema
import pytest
import yaml

from raywright.objects.kinds import API_VERSIONS, RAY_API
from raywright.objects.schema import schema_for, versions_of_kind
from raywright.releases import KUBERAY_VERSIONS, Target
from tests.support.requirements import REPOSITORY, kuberay_data

pytestmark = pytest.mark.slow

SAME_KEYWORDS = ("default", "enum", "maxLength", "minItems", "minLength")
# CEL rules are rules of ours. The rest does not bear on what is accepted, or is read under another name below.
OTHER_KEYWORDS = {
    *("additionalProperties", "anyOf", "description", "format", "items", "maximum", "minimum", "pattern"),
    *("properties", "required", "type", "x-kubernetes-int-or-string", "x-kubernetes-list-map-keys"),
    *("x-kubernetes-list-type", "x-kubernetes-map-type", "x-kubernetes-validations"),
}
BITS = {"int32": 32, "int64": 64}


def facts_of_crd(node, path=""):
    assert node.keys() <= {*SAME_KEYWORDS, *OTHER_KEYWORDS}, path
    facts = {keyword: node[keyword] for keyword in SAME_KEYWORDS if keyword in node}
    if node.get("x-kubernetes-int-or-string"):
        facts["type"] = "quantity" if "pattern" in node else "int-or-string"
    else:
        facts["type"] = "timestamp" if node.get("format") == "date-time" else node["type"]
    if node.get("type") == "integer":
        limit = 2 ** (BITS[node["format"]] - 1)
        facts["range"] = node.get("minimum", -limit), node.get("maximum", limit - 1)
    fields = node.get("properties", {})
    facts["required"] = {name for name in node.get("required", ()) if "default" not in fields[name]}
    facts["keys"] = node.get("x-kubernetes-list-map-keys")
    facts["unique"] = node.get("x-kubernetes-list-type") == "set"
    yield path, facts
    for child_path, child in children(node, path):
        yield from facts_of_crd(child, child_path)


def facts_of_ours(schema, field, path=""):
    node = schema.follow(field) | field
    facts = {keyword: node[keyword] for keyword in SAME_KEYWORDS if keyword in node}
    if node.get("format") in ("quantity", "timestamp"):
        facts["type"] = node["format"]
    else:
        facts["type"] = "int-or-string" if node["type"] == ["integer", "string"] else node["type"]
    if node["type"] == "integer":
        facts["range"] = node["minimum"], node["maximum"]
    assert "properties" not in node or node["additionalProperties"] is False, path
    facts["required"] = set(node.get("required", ()))
    facts["keys"] = node.get("x-list-keys")
    facts["unique"] = node.get("uniqueItems", False)
    yield path, facts
    for child_path, child in children(node, path):
        yield from facts_of_ours(schema, child, child_path)


def children(node, path):
    """A CRD leaves the object's own metadata to the server, and only the operator writes its status."""
    for name, field in node.get("properties", {}).items():
        if path or name not in ("metadata", "status"):
            yield f"{path}.{name}", field
    for keyword in ("items", "additionalProperties"):
        if isinstance(node.get(keyword), dict):
            yield f"{path}[]", node[keyword]


@pytest.mark.parametrize("version", KUBERAY_VERSIONS)
def test_our_schemas_equal_the_real_crds(version):
    files = sorted((kuberay_data("crds") / version).glob("*.yaml"))
    crds = [yaml.load(file.read_text(), yaml.CSafeLoader)["spec"] for file in files]
    ours = {kind for kind, api in API_VERSIONS.items() if api == RAY_API and version in versions_of_kind(kind)}
    assert ours == {crd["names"]["kind"] for crd in crds}
    for crd in crds:
        for served in crd["versions"]:
            schema = schema_for(f"ray.io/{served['name']}", crd["names"]["kind"], Target.of(version))
            real = dict(facts_of_crd(served["schema"]["openAPIV3Schema"]))
            mine = dict(facts_of_ours(schema, schema.document))
            differences = {p: (mine.get(p), real.get(p)) for p in mine | real if mine.get(p) != real.get(p)}
            assert len(real) > 500
            assert differences == {}, (crd["names"]["kind"], served["name"])


@pytest.mark.parametrize("kind", API_VERSIONS)
def test_a_resolved_schema_is_valid_json_schema(kind):
    jsonschema.Draft202012Validator.check_schema(schema_for(API_VERSIONS[kind], kind, Target.of()).document)


def test_the_generated_file_is_current():
    script = subprocess.run([sys.executable, REPOSITORY / "scripts/kubernetes_schema.py"], capture_output=True)
    current = script.stdout == (REPOSITORY / "schemas/kubernetes.json").read_bytes()
    assert current, script.stderr or "run: python scripts/kubernetes_schema.py > schemas/kubernetes.json"
