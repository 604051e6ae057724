"""The features' descriptions that an export brings. They merge as an issue's fields do."""

from intake.imports.plans import Plan
from intake.imports.what_may_change import as_remembered, merge
from intake.readers.problems import quoted
from tracker import features
from tracker.models import Project


def describe_features(project: Project, plans: list[Plan], dry_run: bool) -> None:
    """Call it before the plans are remembered."""
    news: dict[str, Plan] = {}
    for plan in plans:
        before, given = plan.before.get("features", {}), as_remembered(plan.record.features)
        news |= {name: plan for name, text in given.items() if before.get(name) != text}
        plan.to_remember["features"] = given
    find = features.found if dry_run else features.named
    for name, feature in find(project, list(news)).items():
        plan = news[name]
        changes, conflicts = merge(
            {name: plan.before.get("features", {}).get(name, "")},
            {name: plan.record.features[name]},
            {name: feature.description},
        )
        if changes and not dry_run:
            feature.description = changes[name]
            feature.save(update_fields=["description"])
        elif conflicts:
            plan.warnings.append(f"The feature {quoted(name)} keeps the description that it has.")
