from django import forms

from pages.frame.forms import OperationForm


class BudgetForm(OperationForm):
    daily_budget_usd = forms.DecimalField(
        label="Daily budget in US dollars",
        required=False,
        min_value=0,
        help_text="Once a day, in UTC, has cost this much, no new work is granted. "
        "Held work carries on. Empty for no limit. Codex and Gemini CLI report no cost, so this "
        "does not limit them.",
    )
    daily_budget_tokens = forms.IntegerField(
        label="Daily budget in tokens",
        required=False,
        min_value=0,
        help_text="Input, cached and output together. This also limits Codex and Gemini CLI.",
    )
