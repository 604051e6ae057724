"""How an issue shows its pull requests. Their titles and descriptions are left on GitHub."""

from rest_framework import serializers

from operations.fields import OrNull


class PullCheckReply(serializers.Serializer):
    name = serializers.CharField()
    state = serializers.ChoiceField(["pending", "success", "failure"])
    url = OrNull()


class PullRequestReply(serializers.Serializer):
    number = serializers.IntegerField()
    url = OrNull()
    state = serializers.ChoiceField(["open", "closed", "merged"])
    draft = serializers.BooleanField()
    from_fork = serializers.BooleanField()
    commit = OrNull()
    checks = PullCheckReply(many=True)
