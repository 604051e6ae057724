"""People and agents. Tracked work is made through the API, so that its rules apply."""

import factory
from factory.django import DjangoModelFactory

from tests.support.api import Api
from tests.support.installation import PASSWORD
from workspaces import keys
from workspaces.models import Agent, Member, Role, User, Workspace


class WorkspaceFactory(DjangoModelFactory):
    class Meta:
        model = Workspace
        django_get_or_create = ("slug",)

    slug = "default"
    name = factory.LazyAttribute(lambda workspace: workspace.slug.capitalize())


class UserFactory(DjangoModelFactory):
    class Meta:
        model = User

    username = factory.Sequence(lambda n: f"person{n}")
    password = factory.django.Password(PASSWORD)


class MemberFactory(DjangoModelFactory):
    class Meta:
        model = Member

    workspace = factory.SubFactory(WorkspaceFactory)
    user = factory.SubFactory(UserFactory)
    role = Role.DEVELOPER


class AgentFactory(DjangoModelFactory):
    class Meta:
        model = Agent

    member = factory.SubFactory(MemberFactory)
    workspace = factory.SelfAttribute("member.workspace")
    name = factory.Sequence(lambda n: f"agent{n}")


def make_api(scope="work", project="", **agent_fields):
    """A new agent with a key: `make_api(name="qa-bot", member__role="qa")`."""
    agent = AgentFactory(**agent_fields)
    return Api(keys.issue(agent, scope, project)[1], agent)
