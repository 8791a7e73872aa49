"""Lays the lanes' own stretches side by side, into those of the whole width."""

import dataclasses
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from models.findings import MeshMeasurement
from service.lanes import BETWEEN_VIEWS, seen_strips
from service.records import Lane, Span, Stretch
from service.roll.belt import Shown, past_the_edge
from service.roll.coverage import MEANS, STRETCH_MM, WIDTH_CHANGE_MM, Piece
from service.roll.mount import Mount

_Row = list[Piece]  # what each lane has at one place


def weave(mounts: Sequence[Mount], lanes: Sequence[Sequence[Piece]], span: Span) -> list[Stretch]:
    """Each lane's stretches reach over all of `span`. The answer tiles it, and has no ids."""
    ends = {one.end_mm for lane in lanes for one in lane if span[0] < one.end_mm < span[1]}
    at = [0] * len(lanes)
    runs: list[tuple[float, list[_Row]]] = []
    for start_mm in (span[0], *sorted(ends)):
        for number, lane in enumerate(lanes):
            while lane[at[number]].end_mm <= start_mm:
                at[number] += 1
        row = [lane[number] for lane, number in zip(lanes, at, strict=True)]
        if runs and _continues(runs[-1][1][0], runs[-1][0], row, start_mm):
            runs[-1][1].append(row)
        else:
            runs.append((start_mm, [row]))
    spans = pairwise([*(start_mm for start_mm, _ in runs), span[1]])
    return [_stretch(mounts, rows, along_mm) for (_, rows), along_mm in zip(runs, spans, strict=True)]


def _continues(first: _Row, first_mm: float, row: _Row, start_mm: float) -> bool:
    for one, other in zip(first, row, strict=True):
        if (one.reason, one.setup, one.edges) != (other.reason, other.setup, other.edges):
            return False
        widths = zip(one.across_mm or (), other.across_mm or (), strict=True)
        if any(abs(mine - theirs) > WIDTH_CHANGE_MM for mine, theirs in widths):
            return False
    return first_mm // STRETCH_MM == start_mm // STRETCH_MM or all(one.reason for one in row)


def _stretch(mounts: Sequence[Mount], rows: list[_Row], along_mm: Span) -> Stretch:
    columns = sorted(zip(mounts, zip(*rows, strict=True), strict=True), key=lambda pair: pair[0].across_mm)
    bare = past_the_edge([Shown(own[0].reason, own[0].edges) for _, own in columns])
    on_roll = [pair for at, pair in enumerate(columns) if at not in bare]
    lanes = tuple(_lane(mount, own) for mount, own in on_roll)
    strips = seen_strips(lanes)
    reason = next((lane.reason for lane in lanes if lane.reason), None)
    reason = reason or (BETWEEN_VIEWS if len(strips) > 1 else None)
    looks = [own[0] for _, own in on_roll if own[0].reason is None]
    timed = looks or rows[0]  # a dead camera's own stretch may have begun hours ago
    last = min(on_roll, key=lambda pair: pair[0].along_mm)[1][0]
    return Stretch(
        "",
        along_mm,
        max(one.started for one in timed),
        max(max(one.started, one.ended) for one in timed),
        reason,
        None if reason else strips[0],
        frames=sum(one.frames for one in looks),
        mesh=_mean(looks),
        setup=last.setup,
        lanes=lanes,
    )


def _lane(mount: Mount, own: Sequence[Piece]) -> Lane:
    widths, mesh = [one.across_mm for one in own if one.across_mm], own[0].mesh
    view_mm = mount.across_mm, round(mount.right_mm, 3)
    if not widths:
        return Lane(mount.name, view_mm, own[0].reason)
    left_mm, right_mm = max(width[0] for width in widths), min(width[1] for width in widths)
    pitches_mm = (round(mesh.warp_pitch_mm, 4), round(mesh.weft_pitch_mm, 4)) if mesh else (None, None)
    return Lane(mount.name, (left_mm, max(left_mm, right_mm)), None, view_mm, mount.mm_per_px, *pitches_mm)


def _mean(looks: Sequence[Piece]) -> MeshMeasurement | None:
    """Each lane counts by its width."""
    meshes = [
        (one.mesh, one.across_mm[1] - one.across_mm[0])
        for one in looks
        if one.mesh and one.across_mm and one.across_mm[1] > one.across_mm[0]
    ]
    if not meshes:
        return None
    total_mm = sum(width_mm for _, width_mm in meshes)
    means: dict[str, Any] = {
        name: sum(getattr(mesh, name) * mm for mesh, mm in meshes) / total_mm for name in MEANS
    }
    return dataclasses.replace(meshes[0][0], apertures=sum(mesh.apertures for mesh, _ in meshes), **means)
