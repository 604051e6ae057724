"""The parts of replies that show an issue's relatives."""

from rest_framework import serializers

from operations.fields import OrNull
from tracker.models import Issue


class RelativeReply(serializers.Serializer):
    ref = serializers.CharField()
    title = OrNull(help_text="Null if it is in another project.")
    status = serializers.ChoiceField(Issue.Status.values)


class AncestorReply(RelativeReply):
    description = serializers.CharField(allow_null=True)


class ChildrenProgressReply(serializers.Serializer):
    finished = serializers.IntegerField(help_text="Children that are done or cancelled.")
    total = serializers.IntegerField()
