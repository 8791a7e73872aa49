from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.service.store.stock import in_order, reference

pytestmark = pytest.mark.both_databases


def test_the_first_picture_of_each_metre_is_listed_and_served(client, store):
    for metre, grey in (2, 20), (-1, 60), (0, 100), (2, 200):
        store.add_reference(1, replace(reference(metre), picture=np.full((40, 50), grey, np.uint8)))
    first = client.get("/rolls/1/references?limit=2").json()
    rest = client.get("/rolls/1/references", params={"cursor": first["next_cursor"]}).json()
    items = first["items"] + rest["items"]
    assert [(item["metre"], item["along_mm"]) for item in items] == [(-1, -995), (0, 5), (2, 2005)]
    for metre, grey in (-1, 60), (2, 20):
        answer = client.get(f"/rolls/1/references/{metre}/image")
        picture = cv2.imdecode(np.frombuffer(answer.content, np.uint8), cv2.IMREAD_UNCHANGED)
        assert (answer.headers["content-type"], picture.shape, picture.mean()) == (
            "image/jpeg",
            (40, 50),
            grey,
        )
    paths = ("1/references/1/image", "9/references", f"1/references/{2**70}/image")
    assert [client.get(f"/rolls/{path}").status_code for path in paths] == [404, 404, 422]
    assert in_order(store)
