from importlib import import_module

from django.apps import apps
from django.contrib.contenttypes.models import ContentType


def test_admin_permissions_follow_the_models_that_left_the_tracker(db):
    report = ContentType.objects.get(app_label="intake", model="report")
    ContentType.objects.filter(pk=report.pk).update(app_label="tracker")
    import_module("intake.migrations.0002_own_names").carry_permissions_over(apps, None)
    assert ContentType.objects.get(permission__codename="view_report").app_label == "intake"
    assert ContentType.objects.filter(app_label="tracker", model="issue").exists()
