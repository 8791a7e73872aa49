"""Lays the lanes' own stretches side by side, into those of the whole width."""

import dataclasses
from collections.abc import Sequence
from itertools import pairwise

from models.findings import MeshMeasurement
from service.lanes import BETWEEN_VIEWS, seen_strips
from service.records import Lane, Span, Stretch
from service.roll.coverage import MEANS, STRETCH_MM, WIDTH_CHANGE_MM
from service.roll.mount import Mount

BEYOND = (-1e9, -1e9)  # the width that a camera past the roll's edge vouches for

_Row = list[Stretch]  # what each lane has at one place


def weave(mounts: Sequence[Mount], lanes: Sequence[Sequence[Stretch]], span: Span) -> list[Stretch]:
    """Each lane's stretches reach over all of `span`. The answer tiles it, and has no ids."""
    ends = {end for lane in lanes for one in lane for end in one.along_mm if span[0] < end < span[1]}
    at = [0] * len(lanes)
    runs: list[tuple[float, list[_Row]]] = []
    for start_mm in (span[0], *sorted(ends)):
        for number, lane in enumerate(lanes):
            while lane[at[number]].along_mm[1] <= start_mm:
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
        if (one.reason, one.setup) != (other.reason, other.setup):
            return False
        widths = zip(one.across_mm or (), other.across_mm or (), strict=True)
        if any(abs(mine - theirs) > WIDTH_CHANGE_MM for mine, theirs in widths):
            return False
    return first_mm // STRETCH_MM == start_mm // STRETCH_MM or all(one.reason for one in row)


def _stretch(mounts: Sequence[Mount], rows: list[_Row], along_mm: Span) -> Stretch:
    columns = sorted(zip(mounts, zip(*rows, strict=True), strict=True), key=lambda pair: pair[0].across_mm)
    on_roll = [(mount, own) for mount, own in columns if own[0].across_mm != BEYOND]
    lanes = tuple(_lane(mount, own) for mount, own in on_roll)
    strips = seen_strips(lanes)
    reason = next((lane.reason for lane in lanes if lane.reason), None)
    reason = reason or (None if len(strips) == 1 else BETWEEN_VIEWS if strips else "no_mesh")
    looks = [own[0] for _, own in on_roll if own[0].reason is None]
    timed = looks or rows[0]  # a dead camera's own stretch may have begun hours ago
    last = min(on_roll or columns, key=lambda pair: pair[0].along_mm)[1][0]
    return Stretch(
        "",
        along_mm,
        max(one.started for one in timed),
        max(one.ended for one in timed),
        reason,
        None if reason else strips[0],
        frames=sum(one.frames for one in looks),
        mesh=None if reason else _mean(looks),
        setup=last.setup,
        lanes=lanes or None,
    )


def _lane(mount: Mount, own: Sequence[Stretch]) -> Lane:
    widths, mesh = [one.across_mm for one in own if one.across_mm], own[0].mesh
    view_mm = mount.across_mm, round(mount.right_mm, 3)
    if not widths:
        return Lane(mount.name, view_mm, own[0].reason)
    left_mm, right_mm = max(width[0] for width in widths), min(width[1] for width in widths)
    pitches_mm = (round(mesh.warp_pitch_mm, 4), round(mesh.weft_pitch_mm, 4)) if mesh else (None, None)
    return Lane(mount.name, (left_mm, max(left_mm, right_mm)), None, view_mm, mount.mm_per_px, *pitches_mm)


def _mean(looks: Sequence[Stretch]) -> MeshMeasurement | None:
    """Each lane counts by its width."""
    meshes = [
        (one.mesh, one.across_mm[1] - one.across_mm[0])
        for one in looks
        if one.mesh and one.across_mm and one.across_mm[1] > one.across_mm[0]
    ]
    if not meshes:
        return None
    total_mm = sum(width_mm for _, width_mm in meshes)
    means = {name: sum(getattr(mesh, name) * mm for mesh, mm in meshes) / total_mm for name in MEANS}
    return dataclasses.replace(meshes[0][0], apertures=sum(mesh.apertures for mesh, _ in meshes), **means)
