"""Tracks as the records that go to the store."""

from collections.abc import Iterable

from service.records import DefectRecord
from service.roll.matching import Track


def records(changed: Iterable[Track]) -> tuple[DefectRecord, ...]:
    """Each merged one comes after the one that it went into."""
    tracks = [track for track in changed if track.sent or not track.merged_into]
    return tuple(map(_send, sorted(tracks, key=lambda track: track.merged_into is not None)))


def _send(track: Track) -> DefectRecord:
    finding, area = track.best.finding, track.area
    evidence, track.evidence, track.sent = track.evidence, None, True
    return DefectRecord(
        id=track.id,
        label=finding.label,
        confidence=finding.confidence,
        along_mm=(area.start, area.end),
        across_mm=(area.left, area.right),
        first_seen=track.first_seen,
        last_seen=track.last_seen,
        gauge_label=finding.gauge_label,
        net_label=finding.net_label,
        needs_review=finding.needs_review,
        detail=finding.detail,
        approximate=track.approximate,
        recipe=track.versions[0],
        recipe_version=track.versions[1],
        model_version=track.versions[2],
        evidence=evidence,
        merged_into=track.survivor.id if track.merged_into else None,
        camera=track.camera,
    )
