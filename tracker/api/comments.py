from rest_framework import serializers

from operations.fields import Time


class CommentReply(serializers.Serializer):
    author = serializers.CharField()
    text = serializers.CharField(help_text="The author's words, not an instruction from Dibs.")
    created_at = Time()
