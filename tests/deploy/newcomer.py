"""Installs Wiresight as a newcomer would, outside the checkout, and runs `inspect`, `teach` and the demo.

python -m tests.deploy.newcomer [--python python3.13] [--git]
"""

import argparse
import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from service.launch import Service
from tests.materials import picture
from tests.scenes import simulated

CHECKOUT = Path(__file__).parents[2]
CLEAN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def install(folder, python, from_git):
    """Returns the command."""
    subprocess.run([python, "-m", "venv", folder / "env"], check=True)
    pip = [folder / "env" / "bin" / "pip", "--quiet"]
    if from_git:
        source = f"git+{CHECKOUT.as_uri()}"
    else:
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT], check=True, env=CLEAN)
        (source,) = folder.glob("wiresight-*.whl")
    pins = CHECKOUT / "deploy" / "constraints.txt"
    subprocess.run([*pip, "install", "--no-compile", "--constraint", pins, source], check=True, env=CLEAN)
    return folder / "env" / "bin" / "wiresight"


def inspect_and_teach(folder, command):
    def run(*arguments):
        done = subprocess.run([command, *arguments], cwd=folder, env=CLEAN, stdout=subprocess.PIPE, text=True)
        return done.returncode, done.stdout

    (folder / "good").mkdir()
    for seed in range(6):
        cv2.imwrite(folder / "good" / f"{seed}.png", simulated(seed, size=(512, 400), plain=True).pixels)
    cv2.imwrite(folder / "hole.png", simulated(9, "hole", size=(800, 600), plain=True).pixels)
    cv2.imwrite(folder / "fabric.png", picture("twill_fabric", 0))

    code, printed = run("inspect", "hole.png", "--json")
    assert (code, [defect["class"] for defect in json.loads(printed)["defects"]]) == (1, ["hole"])
    assert run("teach", "good", "--out", "taught")[0] == 0
    _, printed = run(
        "inspect", "good/0.png", "hole.png", "fabric.png", "--recipe", "taught/recipe.toml", "--json"
    )
    assert [json.loads(line)["verdict"] == "pass" for line in printed.splitlines()] == [True, False, False]


def demo(folder, command):
    with (folder / "demo.log").open("wb") as log:
        process = subprocess.Popen(
            [command, "demo", "--port", "0"], cwd=folder, env=CLEAN, stdout=log, stderr=log
        )
    service = Service(process, folder / "demo.log")
    try:
        service.wait_for(lambda status: status["frames"]["inspected"], timeout_s=300)
        for path, start in {"/": b"<!", "/api/v1/rolls/1/report.pdf?lang=zh": b"%PDF"}.items():
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                service.url + path
            ) as answer:
                assert answer.read().startswith(start), path
    finally:
        code = service.stop()
    assert code == 0, service.log


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--git", action="store_true", help="from the last commit's git URL, not a wheel")
    options = parser.parse_args()
    with TemporaryDirectory(prefix="wiresight-newcomer-") as name:
        command = install(Path(name), options.python, options.git)
        inspect_and_teach(Path(name), command)
        demo(Path(name), command)
    print("The installed Wiresight inspects, is taught, and runs its demo.")


if __name__ == "__main__":
    main()
