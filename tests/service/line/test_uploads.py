import threading

import numpy as np

from models.recipe import DEFAULT_RECIPE
from service.line.uploads import Uploads


def test_the_nets_of_an_earlier_recipe_are_let_go():
    before = set(threading.enumerate())
    uploads = Uploads(DEFAULT_RECIPE, "cpu")
    assert uploads.inspect(np.zeros((256, 256), np.uint8)).reason == "dark"
    (nets,) = (one for one in set(threading.enumerate()) - before if one.name == "nets")
    del uploads
    assert not nets.is_alive()
