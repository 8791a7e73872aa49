"""`wiresight bench`: whether this machine keeps up with the camera at full rate."""

import json
from typing import Annotated, Any

import typer


def bench(
    minutes: Annotated[float, typer.Option(min=0.01, max=10_000, help="How long frames flow.")] = 0.5,
    provider: Annotated[str, typer.Option(help="auto, cuda, tensorrt or cpu.")] = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Time the real service on full simulated frames at the camera's full rate."""
    from service.benchmark import run_benchmark

    figures = run_benchmark(minutes, provider)
    typer.echo(json.dumps(figures) if as_json else _in_words(figures))


def _in_words(figures: dict[str, Any]) -> str:
    frames, latency, memory, cpu = (figures[key] for key in ("frames", "latency_ms", "memory_mb", "cpu"))
    rows = {
        "Input": "{}×{} simulated frames".format(*figures["size_px"])
        + f" at {figures['fps']:g}/s for {figures['minutes']:g} min",
        "Machine": f"{cpu['model']}, {cpu['cores']} cores; nets on {figures['provider']}",
        "Frames": f"{frames['received']} received, {frames['inspected']} inspected, {frames['lost']} lost",
        "Findings": f"in {figures['share_with_findings']:.0%} of frames; {figures['nets']['runs']} net runs",
        "Latency": f"p50 {latency['p50']:.1f} ms, p99 {latency['p99']:.1f} ms, max {latency['max']:.1f} ms",
        "CPU": f"{cpu['cores_used']:.2f} cores busy",
        "Memory": f"{memory['start']} MB at first, {memory['end']} at the end, {memory['peak']} at most",
    }
    lines = [f"{name:<10}{text}" for name, text in rows.items()]
    lines += [f"{'Warning':<10}{warning}" for warning in figures["warnings"]]
    budget = f"the {figures['budget_ms']:g} ms budget"
    if figures["holds_budget"]:
        return "\n".join([*lines, f"This machine holds {budget}."])
    return "\n".join([*lines, f"This machine does not hold {budget}: {'; '.join(figures['shortfalls'])}."])
