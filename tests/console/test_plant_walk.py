"""QA at the plant, over two stations' forwarded records."""

import re
from dataclasses import asdict
from types import SimpleNamespace

from playwright.sync_api import expect

from service.launch import launch
from service.store import reviews
from tests import postgres
from tests.console.acts import fill_in, press
from tests.service.plant.floor import Floor


def test_qa_goes_from_the_overview_to_a_release(tmp_path, visit):
    server, config = postgres.shared(), tmp_path / "plant.toml"
    with server.database() as settings, Floor(tmp_path, settings) as floor:
        config.write_text(f"[database]\n{postgres.keys(settings)}[api]\nport = 0\n")
        alarm = asdict(floor.two.alarm("dark", 1, active=True))
        floor.two.send("uninspectable", reason_code="dark", alarms=[alarm])
        # Neither falls silent however slowly this runs, and line-2's first roll is still under way.
        changes = "UPDATE stations SET heard = heard + interval '1 hour';"
        changes += "UPDATE rolls SET arrived = false WHERE name = 'line-2/R1'"
        server.sql(changes, settings.address.database)
        with launch("serve", "--config", config) as service:
            page = visit(SimpleNamespace(url=service.url), None)
            cards = page.locator(".station")
            texts = "^line-2织机 2Not inspectingPicture too dark", "^line-1Loom 1Inspecting.*line-1/R2"
            expect(cards).to_have_text([re.compile(text) for text in texts])

            cards.first.locator(".station-alarms").click()
            expect(page.get_by_label("Station")).to_have_value("line-2")
            expect(page.locator(".alarm .station-tag")).to_have_text(["line-2"] * 2)
            expect(page.get_by_role("button", name="Acknowledge")).to_have_count(0)

            page.get_by_role("link", name="Defects").click()
            expect(page.get_by_role("heading", name="6 defects")).to_be_visible()
            page.get_by_label("Station").select_option("line-1")
            expect(page.locator(".cells .cell")).to_have_text([re.compile("line-1 · ")] * 3)
            page.locator('.cell[data-id="line-1.1.d20"]').click()
            page.keyboard.press("r")
            page.locator(".history-links").get_by_role("link", name="Statistics").click()
            expect(page).to_have_url(re.compile(r"#/statistics\?station=line-1$"))
            expect(page.locator('[data-figure="defects"] b')).to_have_text("2")

            page.get_by_role("link", name="Rolls").click()
            expect(page.get_by_role("row", name="line-2/R1")).to_contain_text("Not all arrived")
            page.get_by_label("Station").select_option("line-1")
            expect(page.locator("tbody tr")).to_have_count(2)
            page.get_by_role("link", name="line-1/R1").click()
            head = page.locator(".roll-head")
            expect(head.get_by_role("button")).to_have_text(["Hold", "Release"])
            press(head, "Release")
            fill_in(page, "Release")
            expect(page.get_by_role("row", name="No. 1")).to_contain_text("Pass · A")

            page.goto(f"{service.url}/#/defects/line-1.2.d15")
            expect(page.locator(".defect-title")).to_contain_text("Unreviewed")
            with floor.one.store.database.write() as connection:
                reviews.add(connection, ["line-1.2.d15"], "confirm", "seen at the line")
            floor.one.send()
            expect(page.locator(".defect-history")).to_contain_text("seen at the line", timeout=30_000)

            page.locator("#bar nav").get_by_role("link", name="Plant").click()
            expect(cards.last).to_have_attribute("data-health", "ok")
            floor.one.send("stopping")
            expect(cards.last).to_contain_text("StoppedLast heard")
            service.stop()
            expect(cards).to_have_text([re.compile("State unknown")] * 2)
            page.close()
