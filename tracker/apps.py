from django.apps import AppConfig


class TrackerConfig(AppConfig):
    name = "tracker"

    def ready(self) -> None:
        from tracker import leads
        from workspaces.signals import membership_ended

        membership_ended.connect(leads.stand_down)
