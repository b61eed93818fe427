"""A picture of the page, against one that a person approved. Verifying never writes a baseline."""

import io

from couldfail.core.errors import NotMeasured
from couldfail.engine.done import app
from couldfail.engine.done.criterion_run import CriterionOutcome, CriterionRun


def photograph(attempt: CriterionRun) -> CriterionOutcome:
    outcome = app.visit(attempt, attempt.criterion.check.pixels or ())
    if outcome.status == "holds" and "screenshot.png" not in outcome.files:
        raise NotMeasured("the browser took no picture")
    return outcome


def _baseline(attempt: CriterionRun) -> bytes | None:
    """The picture to compare with. One in the repository is read from the base, unless its new form was approved."""
    approved = next(
        filter(None, map(attempt.store.picture, reversed(attempt.store.approvals(attempt.criterion)))), None
    )
    path = attempt.criterion.check.baseline
    if not path or (approved and approved == attempt.change.read("new", path)):
        return approved
    return attempt.change.read("new" if attempt.approved_by else "old", path)


def run(attempt: CriterionRun) -> CriterionOutcome:
    outcome, baseline = photograph(attempt), _baseline(attempt)
    outcome.doubt = None
    if outcome.status != "holds":
        return outcome
    if not baseline:
        outcome.status, outcome.detail = "pending", "there is no approved baseline to compare with"
        return outcome
    from PIL import Image, ImageChops
    from pixelmatch.contrib.PIL import pixelmatch

    outcome.files["baseline.png"] = baseline
    try:
        old, new = (
            Image.open(io.BytesIO(data)).convert("RGB")
            for data in (baseline, outcome.files["screenshot.png"])
        )
    except OSError:
        raise NotMeasured("its baseline is not a picture; approve it again") from None
    size = max(old.width, new.width), max(old.height, new.height)
    resized = (
        ""
        if old.size == new.size
        else f"; the page is {new.width}x{new.height}, and was {old.width}x{old.height}"
    )
    old, new = (picture.crop((0, 0, *size)) for picture in (old, new))
    different = 0
    # The library is slow, so it gets only the part that differs, with the margin that it needs.
    if box := ImageChops.difference(old, new).getbbox():
        box = max(box[0] - 2, 0), max(box[1] - 2, 0), min(box[2] + 2, size[0]), min(box[3] + 2, size[1])
        part = Image.new("RGBA", (box[2] - box[0], box[3] - box[1]))
        different = pixelmatch(old.crop(box), new.crop(box), part)
        diff = Image.blend(Image.new("RGB", size, "white"), old.convert("L").convert("RGB"), 0.1)
        diff.paste(part, box[:2])
        diff.save(stream := io.BytesIO(), "PNG")
        outcome.files["diff.png"] = stream.getvalue()
    share = different / (size[0] * size[1])
    outcome.counts = {"different": different, "pixels": size[0] * size[1]}
    outcome.detail = f"{different} pixels ({share:.2%}) differ from the approved baseline{resized}"
    outcome.status = "fails" if resized or share > attempt.criterion.check.tolerance else "holds"
    return outcome
