from playwright.sync_api import expect


def test_the_api_docs_work_under_the_policy_with_no_other_host(page, live_server):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/api/v1/docs")
    page.get_by_text("Start Visit", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("detail")
    assert [url for url in asked if not url.startswith((live_server.url, "data:"))] == []
