"""Inspect's logs: one JSON object, or a `.eval` archive with a member for each sample."""

import copy
import io
import json
import math
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

import msgspec
import zstandard
from msgspec import Struct

from couldfail.core import limits, screening
from couldfail.core.errors import PastLimit
from couldfail.judge.rows import Row, Score, Table, cells_of, identity, leaves

_ZSTANDARD = 93  # as a method of zip
_TRANSCRIPT = ("events", "events_data", "messages", "attachments", "timelines")  # the bulk of a sample


class _Part(Struct):
    text: str = ""  # an image has none


class _Message(Struct):
    content: str | list[_Part]
    role: str = "user"


class _Score(Struct):
    value: Any = None


class _Sample(Struct):
    id: int | str
    input: str | list[_Message]
    epoch: int = 1
    target: str | list[str] = ""
    choices: list[str] | None = None
    scores: dict[str, _Score] | None = None
    uuid: str | None = None


class _Dataset(Struct):
    sample_ids: list[int | str] | None = None
    shuffled: bool | None = None


class _Config(Struct):
    epochs: int | None = None


class _Scorer(Struct):
    name: str


class _Run(Struct):
    task: str
    model: str
    run_id: str = ""
    task_args: dict[str, Any] = {}
    dataset: _Dataset = msgspec.field(default_factory=_Dataset)
    config: _Config = msgspec.field(default_factory=_Config)
    scorers: list[_Scorer] | None = None


class _Log(Struct):
    eval: _Run
    status: str = "started"
    samples: list[dict[str, Any]] | None = None


def read(objects: Sequence[Row], path: str) -> Table | None:
    top = objects[0].record
    is_log = len(objects) == 1 and isinstance(top.get("eval"), dict) and {"version", "plan"} <= top.keys()
    return _table(dict(top), path) if is_log else None


def read_archive(data: bytes, path: str) -> Table:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        members = {
            member.filename: member for member in archive.infolist()
        }  # a later one replaces its namesake
        # A run that was killed has only the header that it started with.
        if not (header := members.get("header.json") or members.get("_journal/start.json")):
            raise ValueError("it is a zip archive, but no log of Inspect; save a spreadsheet as CSV")
        own = [
            each for name, each in members.items() if name.startswith("samples/") and name.endswith(".json")
        ]
        if sum(member.file_size for member in own) > limits.UNPACKED_BYTES:
            raise PastLimit(f"unpacks past the limit of {limits.size(limits.UNPACKED_BYTES)}")
        return _table(_member(archive, header) | {"samples": [_member(archive, each) for each in own]}, path)
    except (zipfile.BadZipFile, zstandard.ZstdError, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"the archive is damaged or cut short ({error})") from None


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> dict[str, Any]:
    if member.file_size > limits.REPORT_BYTES:
        raise PastLimit(screening.too_large(limits.REPORT_BYTES).fault, member.filename)
    if (
        member.compress_type == _ZSTANDARD
    ):  # `zipfile` has it only from Python 3.14, so ask for the packed bytes
        packed = copy.copy(member)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
        del packed.CRC
        unpacker = zstandard.ZstdDecompressor()
        data = unpacker.stream_reader(archive.read(packed), read_across_frames=True).read(member.file_size)
    elif member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        data = archive.open(member).read(member.file_size)
    else:
        raise ValueError(f"{member.filename} is compressed in a way that Inspect does not use")
    if zlib.crc32(data) != member.CRC:
        raise zipfile.BadZipFile(f"bad checksum of {member.filename}")
    whole = msgspec.convert(json.loads(data), dict[str, Any])
    screening.document(kept := {key: value for key, value in whole.items() if key not in _TRANSCRIPT})
    return kept


def _table(document: dict[str, Any], path: str) -> Table:
    log = msgspec.convert(document, _Log, strict=False)
    run, ids = log.eval, log.eval.dataset.sample_ids or []
    if not log.samples and log.status == "success":
        raise ValueError("the log holds no samples; run Inspect without --no-log-samples")
    places = {name: place for place, name in enumerate(ids)}
    samples = [(msgspec.convert(record, _Sample, strict=False), record) for record in log.samples or ()]
    samples.sort(key=lambda pair: (pair[0].epoch, places.get(pair[0].id, 0)))
    # Samples with no id of their own are numbered after the shuffle, so differently in each run.
    has_stable_ids = not run.dataset.shuffled or ids != list(range(1, len(ids) + 1))
    rows = [
        _row(sample, record | {"eval": document["eval"]}, run, has_stable_ids) for sample, record in samples
    ]
    order = {scorer.name.rpartition("/")[2]: place for place, scorer in enumerate(run.scorers or ())}
    names = dict.fromkeys(name for row in rows for name in row.scores)
    scorers = sorted(names, key=lambda name: order.get(name.partition(".")[0], len(order)))
    planned = 0 if log.status == "success" else len(ids) * (run.config.epochs or 1)
    return Table(path, rows, "Inspect", scorers, max(planned - len(rows), 0))


def _question(sample: _Sample) -> str:
    messages = [_Message(sample.input)] if isinstance(sample.input, str) else sample.input
    asked = [message.content for message in messages if message.role == "user"]
    texts = [each if isinstance(each, str) else "\n".join(part.text for part in each) for each in asked]
    letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "\n".join([*texts, *(f"{a}) {b}" for a, b in zip(letters, sample.choices or (), strict=False))])


def _row(sample: _Sample, record: dict[str, Any], run: _Run, has_stable_ids: bool) -> Row:
    question = _question(sample)
    reference, *others = [sample.target] if isinstance(sample.target, str) else sample.target or [""]
    scores = {
        name: Score(value)
        for scorer, score in (sample.scores or {}).items()
        for name, value in leaves(score.value, scorer)
        if not (isinstance(value, float) and math.isnan(value))  # Inspect's mark for "unscored"
    }
    cells = {"model": run.model, "case": sample.id, "input": question, "reference": reference}
    # A task's arguments may choose another set of questions, which has the same ids.
    asked = question if run.task_args or not has_stable_ids else None
    return Row(
        1,
        cells_of(cells | {"paraphrases": others or None, "task": run.task}),
        record,
        scores,
        case=identity(run.task, sample.id if has_stable_ids else None, asked),
        run=sample.uuid or identity(run.run_id, run.task, run.model, sample.id, sample.epoch),
    )
