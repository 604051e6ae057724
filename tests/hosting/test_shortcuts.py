def test_the_api_passes_the_host_check_and_none_of_the_pages_middleware(alpha):
    request = alpha.response("list_agent_inbox").wsgi_request
    assert not hasattr(request, "session")
    assert not hasattr(request, "htmx")
    assert "host" in alpha.raw("GET", "/api/v1/inbox", Host="other.example").json()["errors"]
