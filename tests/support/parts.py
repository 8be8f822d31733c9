"""Short ways into rendered objects, and the openings of sound specs."""

IMAGE = "rayproject/ray:2.52.0"
CLUSTER = f"kind: cluster\nname: demo\nimage: {IMAGE}\n"
JOB = f"kind: job\nname: demo\nimage: {IMAGE}\nentrypoint: python main.py\n"
SERVICE = f"kind: service\nname: demo\nimage: {IMAGE}\nserve: {{applications: [{{import_path: 'main:app'}}]}}\n"


def cluster_of(manifest):
    spec = manifest["spec"]
    return spec.get("rayClusterSpec") or spec.get("rayClusterConfig") or spec


def group(manifest, name="head"):
    cluster = cluster_of(manifest)
    if name == "head":
        return cluster["headGroupSpec"]
    return next(worker for worker in cluster["workerGroupSpecs"] if worker["groupName"] == name)


def pod(manifest, name="head"):
    if name == "submitter":
        return (manifest["spec"].get("submitterPodTemplate") or manifest["spec"]["template"])["spec"]
    return group(manifest, name)["template"]["spec"]


def container(manifest, name="head"):
    return pod(manifest, name)["containers"][0]


def env(manifest, name="head"):
    return {
        entry["name"]: entry.get("value", entry.get("valueFrom")) for entry in container(manifest, name).get("env", [])
    }


def rules(findings):
    """`file:line rule` of each."""
    return [finding.partition(": ")[0] for finding in findings]
