"""What the difference between two looks at one picture means to the plant."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

from models.findings import Finding, Pixels
from service.replaying.archive import Record
from service.replaying.sight import SAME_SHARE, Sight, outline, shared

Effect = Literal["worse", "better", "different", "same", "unknown"]
SAME_OUTLINE_IOU = 0.7

REASONS = {
    "picture_removed": "the picture was removed to make room",
    "picture_missing": "the picture's file is missing",
    "picture_unreadable": "the picture's file cannot be read",
    "not_reproduced": "neither recipe finds the defect in the stored picture",
    "fails_both": "the frame passed on the line, but both recipes fail its stored picture",
    "too_small": "the stored picture is too small to inspect",
    "camera_unknown": "the station no longer has the camera that took the picture",
    "place_unknown": "the recipes inspect different widths, and no stored frame shows how wide the view is",
}


class Outcome(Enum):
    """The gravest first."""

    effect: Effect
    words: str

    def __init__(self, effect: Effect, words: str) -> None:
        self.effect, self.words = effect, words

    confirmed_missed = "worse", "Confirmed defects now missed"
    unreviewed_missed = "worse", "Unreviewed defects now missed"
    good_failing = "worse", "Good frames now failing"
    now_uninspectable = "worse", "Pictures now uninspectable"
    confirmed_class_lost = "worse", "Confirmed defects now given another class"
    rejected_flagged_again = "worse", "Rejected defects flagged again"
    rejected_passed = "better", "Rejected defects now passed"
    confirmed_found = "better", "Confirmed defects found again"
    relabelled_class_found = "better", "Relabelled defects now given that class"
    good_passing = "better", "Good frames passing again"
    unreviewed_found = "different", "Unreviewed defects found again"
    class_changed = "different", "Class changed"
    new_findings = "different", "New findings beside a defect"
    classifier_changed = "different", "Same class, but the classifier's answer changed"
    outline_changed = "different", "Outline changed"
    rejected_still_flagged = "same", "Rejected defects still flagged"
    unchanged = "same", "Unchanged"
    not_judged = "unknown", "Not judged"


_NOW_FLAGGED = {
    "confirmed": Outcome.confirmed_found,
    "rejected": Outcome.rejected_flagged_again,
    "unreviewed": Outcome.unreviewed_found,
    "good": Outcome.good_failing,
}
_NOW_PASSED = {
    "confirmed": Outcome.confirmed_missed,
    "rejected": Outcome.rejected_passed,
    "unreviewed": Outcome.unreviewed_missed,
    "good": Outcome.good_passing,
}


@dataclass(frozen=True, slots=True)
class Result:
    record: Record
    outcome: Outcome
    reason: str | None = None  # why it was not judged
    baseline: Sight | None = None
    candidate: Sight | None = None


def compare(record: Record, picture: Pixels, before: Sight, after: Sight) -> Result:
    """The stored verdict is no baseline: it came from the whole frame, before JPEG."""
    reason = before.refused or (after.refused if after.refused == "too_small" else None)
    if reason:
        outcome = Outcome.not_judged
    elif after.refused:
        outcome = Outcome.now_uninspectable
    elif bool(before.defect) != bool(after.defect):
        outcome = (_NOW_FLAGGED if after.defect else _NOW_PASSED)[record.kind]
        if outcome == Outcome.rejected_passed and _any_new(after.others, before.findings, picture.shape):
            outcome = Outcome.new_findings  # one false alarm for another is no gain
    elif record.kind == "good":
        outcome, reason = (Outcome.not_judged, "fails_both") if after.defect else (Outcome.unchanged, None)
    elif not (before.defect and after.defect):
        outcome, reason = Outcome.not_judged, "not_reproduced"
    elif record.kind == "rejected":
        outcome = Outcome.rejected_still_flagged
    elif before.defect.label != after.defect.label:
        outcome = _renamed(record, before.defect.label, after.defect.label)
    elif _any_new(after.others, before.findings, picture.shape):
        outcome = Outcome.new_findings
    else:
        outcome = _finer(before.defect, after.defect, picture.shape)
    return Result(record, outcome, reason, before, after)


def why(reason: str) -> str:
    return REASONS.get(reason, f"the baseline cannot inspect the stored picture ({reason})")


def _renamed(record: Record, before: str, after: str) -> Outcome:
    right = record.final_label if record.kind == "confirmed" else None
    if before == right:
        return Outcome.confirmed_class_lost
    return Outcome.relabelled_class_found if after == right != record.label else Outcome.class_changed


def _any_new(findings: tuple[Finding, ...], known: tuple[Finding, ...], shape: tuple[int, ...]) -> bool:
    before = outline(known, shape)
    outlines = (outline((finding,), shape) for finding in findings)
    return any((own & before).sum() < SAME_SHARE * own.sum() for own in outlines)


def _finer(before: Finding, after: Finding, shape: tuple[int, ...]) -> Outcome:
    """All that a new net changes while the gauge finds and names the defects."""
    if before.net_label != after.net_label:
        return Outcome.classifier_changed
    _, iou = shared(outline((before,), shape), outline((after,), shape))
    return Outcome.outline_changed if iou < SAME_OUTLINE_IOU else Outcome.unchanged
