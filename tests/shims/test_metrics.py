import httpx
from prometheus_client.parser import text_string_to_metric_families

from shims.asgi import respond
from shims.deployment import Deployment
from shims.identity import Identity
from shims.upstream import Command


async def test_a_scrape_needs_no_token_and_clients_cannot_add_series():
    async def endpoint(scope, receive, send):
        await respond(send, 204, b"")

    deployment = Deployment(Command(["server"]), Identity(token="s3cret"))
    app = deployment.wrap(endpoint, lambda: {"suspended_calls": 3})
    deployment.observe("modern", "tools/call", "complete", 0.001)
    deployment.observe("modern", "tools/call", "error", 1000)
    for method in ("made/up", 'another"\n'):
        deployment.observe("legacy", method, "error", 0)

    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://shim") as client:
        text = (await client.get("/metrics")).text
        assert (await client.post("/metrics")).status_code == 401
    samples = {
        (sample.name.removeprefix("mcp_shim_"), *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert {key[1:]: value for key, value in samples.items() if key[0] == "requests_total"} == {
        ("legacy", "other", "error"): 2,
        ("modern", "tools/call", "complete"): 1,
        ("modern", "tools/call", "error"): 1,
    }
    buckets = [
        samples["request_duration_seconds_bucket", "modern", le, "tools/call"] for le in ("0.001", "300.0", "+Inf")
    ]
    assert buckets == [1, 1, 2]
    assert samples["suspended_calls",] == 3
