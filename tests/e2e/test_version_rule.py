"""The API server refuses an edit that skips a minor version, before the operator sees it."""

import pytest

from controller.clients.kube import MERGE_PATCH, KubeError


async def report(cluster, version):
    await cluster.kube.call("PATCH", f"{cluster.path}/status", {"status": {"version": version}}, MERGE_PATCH)


async def running(clusters, stated, version):
    cluster = await clusters(operator="none")
    await cluster.apply(kubernetes={"version": stated})
    await report(cluster, version)
    return cluster


@pytest.mark.parametrize(
    ("stated", "version", "edit"),
    [("1.34.3", "1.34.3", "1.36.0"), ("1.34.3", "1.34.3", "v1.36.0"), ("1.35.0", "1.34.3", "1.36.0")],
)
async def test_an_edit_that_skips_a_minor_version_is_refused(clusters, stated, version, edit):
    cluster = await running(clusters, stated, version)
    with pytest.raises(KubeError, match=r"spec\.kubernetes\.version.*cannot skip a minor version; go to"):
        await cluster.apply(kubernetes={"version": edit})


@pytest.mark.parametrize(
    ("stated", "version", "edit"),
    [
        pytest.param("1.34.3", "1.34.3", "1.34.9", id="patch"),
        pytest.param("1.34.3", "1.34.3", "v1.35.0", id="next minor"),
        pytest.param("1.36.0", "1.36.0", "1.33.4", id="downgrade"),
        pytest.param("1.33.4", None, "1.36.0", id="not running"),
        pytest.param("1.33.4", "unknown", "1.36.0", id="unreadable status"),
        pytest.param("1.36.0", "1.34.3", "1.36.0", id="unchanged"),
        pytest.param("1.36.0", "1.34.3", "v1.36.0", id="respelt"),
        pytest.param("1.36.0", "1.33.4", "1.34.3", id="put right"),
    ],
)
async def test_any_other_edit_is_left_to_the_operator(clusters, stated, version, edit):
    cluster = await running(clusters, stated, version)
    await cluster.apply(kubernetes={"version": edit}, additionalTags={"edited": "yes"})
    await report(cluster, "1.33.4")
