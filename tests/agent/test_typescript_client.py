import json
import shutil
import subprocess
from pathlib import Path

import pytest

from config.operations import OPERATIONS
from tests.agent.machine import DIBS
from tests.conftest import skip_without

pytestmark = [pytest.mark.only_on("sqlite"), pytest.mark.slow]


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    if not (shutil.which("node") and shutil.which("npm")):
        skip_without("Node.js with npm")
    if int(subprocess.check_output(["node", "-p", "parseInt(process.versions.node)"])) < 20:
        skip_without("Node.js 20 or later")
    folder = tmp_path_factory.mktemp("node") / "client"
    shutil.copytree(Path(__file__).with_name("typescript"), folder)
    install = [
        "npm",
        "ci",
        "--prefer-offline",
        "--ignore-scripts",
        "--no-audit",
        "--fetch-retries=0",
    ]
    if subprocess.run(install, cwd=folder).returncode:
        skip_without("The TypeScript MCP client, which npm could not install,")
    return folder / "finish_a_task.mjs"


@pytest.mark.parametrize(
    ("transport", "mode", "protocol"),
    [
        ("http", "legacy", "2025-11-25"),
        ("http", "auto", "2026-07-28"),
        ("stdio", "legacy", "2025-11-25"),
    ],
)
def test_it_lists_the_tools_and_finishes_a_task(
    script, laptop, live_url, alpha, transport, mode, protocol
):
    alpha.pool_issue()
    server = [f"{live_url}/mcp", alpha.key] if transport == "http" else ["stdio", *DIBS, "mcp"]
    seen = subprocess.check_output(["node", script, mode, *server], env=laptop.env, timeout=120)
    assert json.loads(seen) == {
        "protocol": protocol,
        "tools": [name for name, op in OPERATIONS.items() if op.tool],
        "state": "completed",
        "refusal": "not_in_pool",
    }
    assert alpha.get_issue(ref="WEB-1")["status"] == "in_review"
