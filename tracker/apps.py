from django.apps import AppConfig


class TrackerConfig(AppConfig):
    name = "tracker"

    def ready(self) -> None:
        from tracker import left_work, project_leads
        from workspaces.signals import membership_ended

        membership_ended.connect(project_leads.stand_down)
        membership_ended.connect(left_work.hand_on)
