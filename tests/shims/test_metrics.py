import httpx
from prometheus_client.parser import text_string_to_metric_families

from shims import Identity, Settings
from shims.app import ShimApp


async def test_a_scrape_needs_no_token_and_clients_cannot_add_series(played):
    app = ShimApp(played, Settings(stateless=True), Identity(token="s3cret"))
    async with (
        app.serving() as shim,
        httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as client,
    ):
        shim.metrics.observe("modern", "tools/call", "complete", 0.001)
        shim.metrics.observe("modern", "tools/call", "error", 1000)
        for method in ("made/up", 'another"\n'):
            shim.metrics.observe("legacy", method, "error", 0)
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
    assert samples["suspended_calls",] == 0
