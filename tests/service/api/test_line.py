import re
from dataclasses import replace

import cv2
import numpy as np

from service.api import uploads
from service.status import Status, Storage
from tests.service.entries import MESH

ROOT = "http://127.0.0.1:8000"
PNG = cv2.imencode(".png", np.random.default_rng(0).integers(0, 255, (1000, 1200), np.uint8))[1].tobytes()


def test_status_and_probes_follow_the_line(client, line):
    status = client.get("/status").json()
    assert (status["state"], status["nets"], status["frames"]["lost"]) == ("idle", {"runs": 0}, 0)
    assert client.get(f"{ROOT}/readyz").status_code == 200
    for line.now in (Status(state="fault", reason="why"), Status(state="idle", storage=Storage(error="why"))):
        answer = client.get(f"{ROOT}/readyz")
        assert (answer.status_code, "why" in answer.text) == (503, True)
        assert client.get(f"{ROOT}/healthz").status_code == 200


def test_status_rounds_its_measurements(client, line):
    line.now.mesh = replace(MESH, warp_pitch_mm=2.540012345)
    assert client.get("/status").json()["mesh"]["warp_pitch_mm"] == 2.54


def test_the_docs_load_only_from_the_station(client):
    page = client.get(f"{ROOT}/docs")
    assert not re.search("https?://", page.text)
    links = re.findall(r'(?:src|href)="([^"]+)"', page.text)
    assert {client.get(ROOT + link).status_code for link in links} == {200}
    spec = client.get(f"{ROOT}/openapi.json").json()
    assert "class" in spec["components"]["schemas"]["Defect"]["properties"]
    assert "class" in [each["name"] for each in spec["paths"]["/api/v1/defects"]["get"]["parameters"]]


def test_an_upload_may_be_a_form_or_the_body(client):
    result = client.post("/inspect", files={"file": ("网 [1].png", PNG)}).json()
    assert (result["source"], result["verdict"], result["mesh"]["warp_pitch_mm"]) == (
        "网 [1].png",
        "fail",
        2.54,
    )
    expected = {"class": "hole", "box_px": [0, 0, 1200, 1000], "net_label": "anomaly", "needs_review": True}
    assert result["defects"][0].items() >= expected.items()
    for kind in ("image/png", "application/x-www-form-urlencoded"):
        raw = client.post("/inspect", content=PNG, headers={"content-type": kind})
        assert raw.json() == result | {"source": "upload"}
    assert client.get("/defects").json()["items"] == []


def test_a_bad_upload_gets_its_cause(client, line, monkeypatch):
    def refusal(**request):
        answer = client.post("/inspect", **request)
        return f"{answer.status_code} {answer.json()['detail']}"

    assert refusal(files={"file": ("cut.png", PNG[:5000])}).startswith("422 cut.png: damaged")
    assert refusal(files={"image": ("a.png", PNG)}).startswith("422 send the image as the form field 'file'")
    assert refusal().startswith("422 upload: not a PNG")
    assert refusal(content=PNG, params={"recipe": "other"}).startswith("422 query.recipe")
    assert refusal(content=b"junk", headers={"content-type": "multipart/form-data; boundary=x"})[:3] == "400"
    line.now = Status(state="starting")
    assert refusal(content=PNG) == "503 the nets are loading"
    monkeypatch.setattr(uploads, "MAX_WAITING", 0)
    assert refusal(content=PNG).startswith("429")
