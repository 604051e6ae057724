from django.apps import AppConfig


class TrackerConfig(AppConfig):
    name = "tracker"

    def ready(self) -> None:
        from tracker import leads, left_work
        from workspaces.signals import membership_ended

        membership_ended.connect(leads.stand_down)
        membership_ended.connect(left_work.hand_on)
