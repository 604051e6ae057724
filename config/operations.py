"""Every operation. The REST routes, the OpenAPI schema and the MCP tools are made from this."""

from importlib import import_module

from operations.operation import Operation

MODULES = (
    "inbox.api.inbox",
    "holds.api",
    "leases.api.leases",
    "leases.api.supervision",
    "leases.api.testing",
    "leases.api.reviews",
    "claims.api",
    "leases.api.usage",
    "leases.api.logs",
    "holds.footprints.api",
    "inbox.api.changes",
    "inbox.api.advice",
    "leases.api.steering",
    "inbox.api.digest",
    "holds.costs.api",
    "runners.api",
    "tracker.api.projects",
    "tracker.api.issues",
    "tracker.api.comments",
    "tracker.api.search",
    "tracker.api.cases",
    "tracker.api.assignments",
    "tracker.api.features",
    "tracker.api.initiatives",
    "tracker.api.commits",
    "intake.api.uploads",
    "intake.api.exports",
    "intake.api.github",
    "workspaces.api.workspace",
    "workspaces.api.members",
    "workspaces.api.agents",
    "workspaces.webhooks.api",
)

OPERATIONS: dict[str, Operation] = {
    value.name: value
    for module in MODULES
    for value in vars(import_module(module)).values()
    if isinstance(value, Operation)
}
