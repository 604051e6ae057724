from rest_framework import serializers

from operations.fields import OrNull
from operations.money import Dollars


class AmountsReply(serializers.Serializer):
    cost_usd = Dollars(allow_null=True, help_text="Null is unknown, here and for the tokens.")
    input_tokens = serializers.IntegerField(allow_null=True)
    cached_tokens = serializers.IntegerField(allow_null=True)
    output_tokens = serializers.IntegerField(allow_null=True)


class UsageReply(AmountsReply):
    model = OrNull()
