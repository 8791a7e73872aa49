from types import SimpleNamespace

from playwright.sync_api import expect

from service.launch import launch
from tests.service.running import SIMULATOR, client, station


def test_the_live_picture_and_a_lesson_come_from_the_chosen_camera(tmp_path, visit):
    cameras = "".join(
        f'\n[[cameras]]\nname = "{name}"\nacross_mm = {mm}' for name, mm in (("左", 0), ("右", 35))
    )
    with launch(
        *station(tmp_path, f"{SIMULATOR}\ndefects_per_m = 0\nedges_mm = [-50, 30]{cameras}")
    ) as service:
        page = visit(SimpleNamespace(url=service.url), None)
        choice = page.get_by_label("Camera", exact=True)
        expect(choice.locator("option")).to_have_text(
            ["Camera: automatic (左)", "左", "右 · Past the roll's edge"]
        )
        with page.expect_response(lambda answer: "camera=%E5%8F%B3" in answer.url) as asked:
            choice.select_option("右")
        assert asked.value.ok
        page.close()
        with client(service) as api:
            taught = api.post(
                "/recipes/teach", json={"name": "left", "camera": "左", "frames": 5, "timeout_s": 10}
            )
            assert taught.raise_for_status().json()["frames"] == 5
