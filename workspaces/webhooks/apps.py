from django.apps import AppConfig


class WebhooksConfig(AppConfig):
    name = "workspaces.webhooks"

    def ready(self) -> None:
        from workspaces.signals import logged
        from workspaces.webhooks import outbox

        logged.connect(outbox.enqueue)
