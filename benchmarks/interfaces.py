"""Times inspection through each interface, on small, large and awkward inputs. Prints milliseconds.

python -m benchmarks.interfaces
"""

import json
import subprocess
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import httpx2
import numpy as np

from acquisition.simulator import Look, Roll, render
from models.cascade import Cascade
from models.recipe import DEFAULT_RECIPE, load_recipe
from models.teaching.lesson import teach
from service.launch import COMMAND, launch
from tests.drawn_mesh import Drawing
from tests.materials import picture
from tests.scenes import FULL_FRAME, recipe_for

GPU_RECIPE = Path(__file__).parents[1] / "deploy" / "recipes" / "10-mesh-gpu.toml"
FILES = 100
STATION = 'source = {kind = "folder", path = "frames", fps = 50}\napi.port = 0\n'


def median_ms(work, runs):
    times_ms = []
    for _ in range(runs + 1):
        started = time.perf_counter()
        work()
        times_ms.append((time.perf_counter() - started) * 1000)
    return round(float(np.median(times_ms[1:])), 1)


def frame(size=FULL_FRAME, mm_per_px=0.086, defects_per_m=10, along_mm=0.0):
    roll = Roll(seed=11, defects_per_m=defects_per_m, width_mm=size[0] * mm_per_px)
    return render(roll, Look(mm_per_px, skew_deg=1), along_mm, size).pixels


def riddled():
    drawing = Drawing(FULL_FRAME)
    for x in range(100, 2000, 170):
        for y in range(100, 1050, 170):
            drawing.add("hole", x, y)
    return drawing.pixels()


def taught_cases(name, draw):
    """`draw` makes good material from a seed and a size."""
    recipe = teach([(str(seed), draw(seed, (384, 384))) for seed in range(10)], name, 0.086).recipe
    assert recipe.taught.texture, name
    good = draw(50, FULL_FRAME)
    holed = cv2.circle(good.copy(), (900, 500), 25, 0, cv2.FILLED)
    return {
        f"taught {name}, 256×256": (recipe, draw(50, (256, 256))),
        f"taught {name}, full frame": (recipe, good),
        f"taught {name}, full frame, one hole": (recipe, holed),
    }


def felt(seed, size):
    """It does not repeat."""
    noise = np.random.default_rng(seed).standard_normal(size[::-1], np.float32)
    return (128 + 110 * cv2.GaussianBlur(noise, (0, 0), 1.3)).clip(0, 255).astype(np.uint8)


def in_process():
    cases = {
        "256×256, clean": (DEFAULT_RECIPE, frame((256, 256), defects_per_m=0)),
        "full frame, clean": (DEFAULT_RECIPE, frame(defects_per_m=0)),
        "full frame, one defect": (DEFAULT_RECIPE, frame()),
        "full frame, 72 holes": (DEFAULT_RECIPE, riddled()),
        "full frame, 10 px pitch": (recipe_for(mm_per_px=0.254), frame(mm_per_px=0.254)),
        "full frame, 120 px pitch": (recipe_for(mm_per_px=0.0212), frame(mm_per_px=0.0212)),
        "20 megapixels": (DEFAULT_RECIPE, frame((5472, 3648))),
        "full frame, whole_frame on the CPU": (load_recipe(GPU_RECIPE), frame()),
        **taught_cases("diamond mesh", partial(picture, "diamond_mesh")),
        **taught_cases("felt", felt),
    }
    figures = {}
    for name, (recipe, pixels) in cases.items():
        with closing(Cascade(recipe, "cpu")) as cascade:
            assert cascade.inspect(pixels).verdict != "uninspectable", name
            figures[name] = median_ms(lambda cascade=cascade, pixels=pixels: cascade.inspect(pixels), 20)
    return figures


def command_line(frames):
    def run(*arguments):
        return lambda: subprocess.run([*COMMAND, *arguments], capture_output=True)

    lines = run("inspect", frames, "--json")().stdout.splitlines()
    elapsed_ms = [json.loads(line)["elapsed_ms"] for line in lines]
    return {
        "inspect's elapsed_ms: p50, p99": np.percentile(elapsed_ms, (50, 99)).round(1).tolist(),
        "--help": median_ms(run("--help"), 5),
        "inspect, one PNG": median_ms(run("inspect", frames / "0.png"), 5),
        f"inspect, {FILES} PNGs": median_ms(run("inspect", frames), 2),
    }


def rest(work):
    (work / "station.toml").write_text(STATION)
    with launch("run", "--config", work / "station.toml") as service:
        service.wait_for(lambda status: status["state"] == "finished")
        with httpx2.Client(base_url=f"{service.url}/api/v1", trust_env=False, timeout=60) as api:
            defects = api.get("/defects").json()["items"]
            paths = ("/status", "/defects", "/defects.csv", "/rolls", f"/defects/{defects[0]['id']}/image")
            figures = {
                f"GET {path.replace(defects[0]['id'], 'ID')}": median_ms(
                    lambda p=path: api.get(p).raise_for_status(), 20
                )
                for path in paths
            }
            upload = {"file": (work / "frames" / "0.png").read_bytes()}
            figures["POST /inspect, PNG"] = median_ms(
                lambda: api.post("/inspect", files=upload).raise_for_status(), 20
            )
    return figures | {"defects listed": len(defects)}


def main():
    cv2.setNumThreads(1)
    with TemporaryDirectory() as folder:
        frames = Path(folder, "frames")
        frames.mkdir()
        for number in range(FILES):
            cv2.imwrite(frames / f"{number}.png", frame(along_mm=number * FULL_FRAME[1] * 0.086))
        figures = {"cascade": in_process(), "command": command_line(frames), "rest": rest(Path(folder))}
    print(json.dumps(figures, indent=1, ensure_ascii=False))


if __name__ == "__main__":
    main()
