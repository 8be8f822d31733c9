"""`container`, `pod` and `patch`."""

from tests.support.parts import CLUSTER, JOB, container, env, group, pod, rules


def test_lists_merge_by_their_keys_across_layers_and_from_the_top_to_a_group(render, write):
    write(
        "raywright.yaml", "defaults: {pod: {containers: [{name: logs, image: a/logs:1}, {name: proxy, image: a/p:1}]}}"
    )
    [cluster] = render(
        CLUSTER + "pod: {containers: [{name: logs, args: [-v]}]}\n"
        "workers: {w: {pod: {containers: [{name: proxy, $patch: delete}, {name: logs, image: a/logs:2}]}}}"
    )
    assert [each["name"] for each in pod(cluster)["containers"]] == ["ray-head", "logs", "proxy"]
    assert pod(cluster, "w")["containers"][1:] == [{"name": "logs", "image": "a/logs:2", "args": ["-v"]}]


def test_null_and_delete_remove_what_was_rendered(render):
    [cluster] = render(
        CLUSTER + "env: {A: a, B: b}\n"
        "container: {name: ray, env: [{name: A, $patch: delete}], resources: {requests: null}}"
    )
    assert (container(cluster)["name"], env(cluster)) == ("ray", {"B": "b"})
    assert list(container(cluster)["resources"]) == ["limits"]


def test_what_one_layer_removes_does_not_come_back_when_a_later_one_adds_to_it(render, write):
    write("raywright.yaml", "defaults: {container: {resources: null, env: null}}")
    [cluster] = render(CLUSTER + "env: {A: a}\ncontainer: {resources: {limits: {cpu: 1}}, env: [{name: B, value: b}]}")
    assert (container(cluster)["resources"], env(cluster)) == ({"limits": {"cpu": 1}}, {"B": "b"})


def test_a_patch_finds_a_group_by_name_and_reads_yaml_as_go_does(render):
    [cluster] = render(
        CLUSTER + "workers: {a: {}, b: {}}\n"
        "patch: {spec: {workerGroupSpecs: [{groupName: b, template: {spec: {hostIPC: yes, priority: 010}}}]}}"
    )
    assert (pod(cluster, "b")["hostIPC"], pod(cluster, "b")["priority"], group(cluster, "b")["replicas"]) == (
        True,
        8,
        1,
    )
    assert "hostIPC" not in pod(cluster, "a")


def test_the_ray_container_stays_first(render, faults):
    replacement = "[{$patch: replace}, {name: logs, image: a/b:1}, {name: ray-head, image: 'rayproject/ray:2.52.0'}]"
    for hatch in ("pod: {containers: %s}", "patch: {spec: {headGroupSpec: {template: {spec: {containers: %s}}}}}"):
        [cluster] = render(CLUSTER + hatch % replacement)
        assert [each["name"] for each in pod(cluster)["containers"]] == ["ray-head", "logs"]
        assert "spec.yaml:4 ray-container-removed" in rules(faults(CLUSTER + hatch % "null"))


def test_the_result_is_checked_and_the_finding_points_into_the_hatch(raywright, write):
    write("spec.yaml", JOB + "workers: {a: {}}\npatch:\n  spec:\n    activeDeadlineSeconds: -1\n")
    [found] = raywright("check", "--format", "json").json["diagnostics"]
    assert (found["line"], found["column"], found["path"]) == (8, 5, "patch.spec.activeDeadlineSeconds")
    assert "`activeDeadlineSeconds`" in found["message"]


def test_a_shared_hatch_that_undoes_a_narrower_or_later_key_is_a_warning(faults, write):
    write(
        "raywright.yaml",
        "defaults:\n  pod: {serviceAccountName: a, tolerations: [{key: a, operator: Exists}]}\n"
        "  container: {resources: {limits: {cpu: null}, requests: {memory: 4Gi}}}",
    )
    spec = CLUSTER + "serviceAccount: b\nhead: {cpu: 4}\nworkers: {w: {tolerations: [{key: b, operator: Exists}]}}"
    assert rules(faults(spec)) == ["spec.yaml:4 hatch-overrides-key", "spec.yaml:6 hatch-overrides-key"]
    write("raywright.yaml", "defaults: {serviceAccount: a}")
    assert faults(CLUSTER + "pod: {serviceAccountName: b}\ncontainer: {resources: {limits: {cpu: 3}}}") == []


def test_shipped_files_follow_a_patched_namespace(render, write):
    write("app/main.py", "pass")
    objects = render(CLUSTER + "mounts: {/app: {files: app}}\npatch: {metadata: {namespace: moved}}")
    assert [manifest["metadata"]["namespace"] for manifest in objects] == ["moved", "moved"]
