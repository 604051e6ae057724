"""Features by name. Names that differ only in case are one feature, spelt as it was first."""

from collections.abc import Sequence

from operations.transactions import pass_gate
from tracker.models import Feature, Project


def is_same(name: str, other: str) -> bool:
    return name.casefold() == other.casefold()


def found(project: Project, names: Sequence[str]) -> dict[str, Feature]:
    """An exact spelling comes first, since a project may have stored both `Cart` and `cart`."""
    exact = {feature.name: feature for feature in project.features.filter(name__in=set(names))}
    if missing := set(names).difference(exact):
        # SQLite folds the case of ASCII letters only, so the folding is done here.
        oldest_last = project.features.order_by("-pk").values_list("name", "pk")
        folded = {name.casefold(): pk for name, pk in oldest_last}
        ids = {name: pk for name in missing if (pk := folded.get(name.casefold()))}
        rows = Feature.objects.in_bulk(ids.values())
        exact |= {name: rows[pk] for name, pk in ids.items()}
    return exact


def named(project: Project, names: Sequence[str], description: str = "") -> dict[str, Feature]:
    """`found`, after making those that the project lacks."""
    features = found(project, names) if names else {}
    if features.keys() >= set(names):
        return features
    pass_gate("features", project.pk, alone=True)
    features = found(project, names)
    new: dict[str, Feature] = {}
    for name in names:
        if name not in features:
            first = Feature(project=project, name=name, description=description)
            features[name] = new.setdefault(name.casefold(), first)
    Feature.objects.bulk_create(new.values())
    return features
