"""A picture of the page, against one that a person approved. Verifying never writes a baseline."""

import io

from couldfail.core.errors import NotMeasured
from couldfail.engine.done import app
from couldfail.engine.done.criterion_run import CriterionRun, Outcome


def photograph(trial: CriterionRun) -> Outcome:
    outcome = app.visit(trial, trial.criterion.check.pixels or ())
    if outcome.status == "holds" and "screenshot.png" not in outcome.files:
        raise NotMeasured("the browser took no picture")
    return outcome


def _baseline(trial: CriterionRun) -> bytes | None:
    """One in the repository counts as the base has it, or else if it is the one that was approved here."""
    approved = next(
        filter(None, map(trial.shelf.picture, reversed(trial.shelf.approvals(trial.criterion)))), None
    )
    path = trial.criterion.check.baseline
    if not path or (approved and approved == trial.change.read("new", path)):
        return approved
    return trial.change.read("old", path)


def run(trial: CriterionRun) -> Outcome:
    outcome, baseline = photograph(trial), _baseline(trial)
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
    outcome.status = "fails" if resized or share > trial.criterion.check.tolerance else "holds"
    return outcome
