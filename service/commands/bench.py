"""`wiresight bench`: whether this machine keeps up with the camera at full rate."""

import json
from typing import Annotated, Any

import typer

NETS_S = 10.0  # for each of the nets' own figures, at most


def bench(
    minutes: Annotated[float, typer.Option(min=0.01, max=10_000, help="How long frames flow.")] = 0.5,
    provider: Annotated[str, typer.Option(help="auto, cuda, tensorrt or cpu.")] = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Time the real service on full simulated frames at the camera's full rate, then the nets alone."""
    from service import posix
    from service.benchmark import run_benchmark
    from service.net_benchmark import time_nets

    figures = run_benchmark(minutes, provider)
    posix.keep_freed_memory()
    figures["nets"] |= time_nets(provider, min(minutes * 60 / 10, NETS_S))
    if (parity := figures["nets"]["parity"]) and not parity["holds"]:
        figures["holds_budget"] = False
        figures["shortfalls"].append("the GPU's answers differ from the CPU's")
    typer.echo(json.dumps(figures) if as_json else _in_words(figures))


def _in_words(figures: dict[str, Any]) -> str:
    frames, latency, memory, cpu = (figures[key] for key in ("frames", "latency_ms", "memory_mb", "cpu"))
    nets = figures["nets"]
    rows = {
        "Input": "{}×{} simulated frames".format(*figures["size_px"])
        + f" at {figures['fps']:g}/s for {figures['minutes']:g} min",
        "Machine": f"{cpu['model']}, {cpu['cores']} cores; nets on {figures['provider']}",
        "Frames": f"{frames['received']} received, {frames['inspected']} inspected, {frames['lost']} lost",
        "Findings": f"in {figures['share_with_findings']:.0%} of frames; {nets['runs']} net runs",
        "Latency": f"p50 {latency['p50']:.1f} ms, p99 {latency['p99']:.1f} ms, max {latency['max']:.1f} ms",
        "CPU": f"{cpu['cores_used']:.2f} cores busy",
        "Memory": f"{memory['start']} MB at first, {memory['end']} at the end, {memory['peak']} at most; "
        f"{memory['shared_once']} with shared pages counted once",
        "Regions": "the nets alone: " + _times(nets["regions_ms"]),
        "Tiled": f"the whole frame: classifier {_times(nets['tiled_classifier_ms'])}; "
        f"segmenter {_times(nets['tiled_segmenter_ms'])}",
    }
    if parity := nets["parity"]:
        classes = "the same" if parity["same_classes"] else "other"
        rows["Parity"] = (
            f"{classes} classes as on the CPU; probabilities differ by {parity['disagreement']:g}"
        )
    lines = [f"{name:<10}{text}" for name, text in rows.items()]
    lines += [f"{'Warning':<10}{warning}" for warning in figures["warnings"]]
    budget = f"the {figures['budget_ms']:g} ms budget"
    if figures["holds_budget"]:
        return "\n".join([*lines, f"This machine holds {budget}."])
    return "\n".join([*lines, f"This machine does not hold {budget}: {'; '.join(figures['shortfalls'])}."])


def _times(times_ms: dict[str, float]) -> str:
    return "p50 {p50:.1f} ms, p99 {p99:.1f} ms of {runs} runs".format(**times_ms)
