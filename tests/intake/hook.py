"""Sends signed deliveries to a project's webhook, as GitHub does."""

import hmac
import json
import uuid

from django.test import Client

from tests.readers.samples import github_issue


class Hook:
    def __init__(self, api, project="WEB", **options):
        options.setdefault("repository", "Acme/Shop")
        self.connection = api.connect_github(project=project, **options)

    def post(self, event, body, delivery=None, secret=None, type="application/json"):
        digest = hmac.new((secret or self.connection["secret"]).encode(), body, "sha256")
        headers = {
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": delivery or str(uuid.uuid4()),
            "X-Hub-Signature-256": f"sha256={digest.hexdigest()}",
        }
        client = Client(enforce_csrf_checks=True)
        return client.generic("POST", self.connection["webhook_url"], body, type, headers=headers)

    def send(self, event, delivery=None, **payload):
        body = json.dumps({"repository": {"full_name": "acme/shop"}, **payload}).encode()
        response = self.post(event, body, delivery)
        assert response.status_code == 200, response.content
        return response.json()

    def issue(self, action, second=0, label=None, **changes):
        issue = github_issue(updated_at=f"2025-03-01T00:00:{second:02}Z", **changes)
        return self.send("issues", action=action, issue=issue, label={"name": label})

    def merge(self, body, merged=True, into="main", default="main"):
        pull = {"number": 9, "merged": merged, "body": body, "merged_at": "2025-03-01T00:00:05Z"}
        return self.send(
            "pull_request",
            action="closed",
            pull_request=pull | {"base": {"ref": into}},
            repository={"full_name": "acme/shop", "default_branch": default},
        )
