"""Annotating a Spark DataFrame."""

import gc
import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from io import BytesIO
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from zipfile import ZipFile

import pyarrow as pa
from spacy.language import Language

from spacy_cner.annotate.batches import MAX_LENGTH, batched, screen
from spacy_cner.annotate.entities import annotate_batch
from spacy_cner.annotate.fields import Fields, Mention
from spacy_cner.errors import CnerError
from spacy_cner.io.columns import find_column, missing_column
from spacy_cner.io.formats.parquet import strings_of
from spacy_cner.io.notes import Note, Reject, undamaged
from spacy_cner.network.threads import one_thread
from spacy_cner.pipeline.loading import fingerprint, load

if TYPE_CHECKING:
    from pyspark import Broadcast
    from pyspark.sql import DataFrame

# Spark keeps a Python worker between tasks, and with it this module.
_loaded: dict[str, Language] = {}


def annotate_dataframe(
    notes: DataFrame,
    model: str | Path | Language,
    *,
    text: str = "text",
    output: str = "ents",
    max_length: int = MAX_LENGTH,
    spans: str | None = None,
    context: int | None = None,
    attributes: Sequence[str] = (),
    outermost: bool = False,
    linkers: Sequence[str | Path] = (),
) -> DataFrame:
    """Return `notes` with two more columns: `output`, the entities, and `<output>_error`.

    model: an installed pipeline's name, a folder on the driver, or a loaded pipeline.
    spans, context, attributes, outermost: as for `to_table`.
    linkers: folders saved by `spacy cner linker`, whose linkers run after the model.

    A null note has null in both. A note that is too long or cannot be annotated has null
    entities, and the cause in the error column.
    """
    from pyspark.sql.pandas.types import from_arrow_type
    from pyspark.sql.types import StringType

    names, added = notes.columns, [output, f"{output}_error"]
    column = find_column(names, text, "The DataFrame")
    if column is None:
        raise missing_column("The DataFrame", text, names)
    kind = notes.schema[column].dataType.simpleString()
    if not kind.startswith(("string", "varchar", "char", "void")):
        raise CnerError(f"The column {text!r} holds {kind}, not strings.")
    for name in added:
        if find_column(names, name, "The DataFrame") is not None:
            raise CnerError(f"The DataFrame has a column {name!r}. Pass another name as `output`.")

    if isinstance(model, Language) and linkers:
        raise CnerError("Add linkers to a loaded pipeline with nlp.add_pipe, or give its name.")
    nlp = model if isinstance(model, Language) else load(model, linkers)
    fields = Fields(spans, context, tuple(attributes), outermost)
    fields.check_attributes()
    digest, archive = _pack(nlp)
    shipped = notes.sparkSession.sparkContext.broadcast(archive)
    # Spark looks columns up by name, which fails for names that repeat or hold a dot.
    numbered = notes.toDF(*(f"c{index}" for index in range(len(names))))
    schema = type(notes.schema)(list(numbered.schema))
    schema.add("ents", from_arrow_type(_lists(fields, []).type)).add("error", StringType())
    annotate = partial(_annotate_partition, digest, shipped, column, max_length, fields)
    return numbered.mapInArrow(annotate, schema).toDF(*names, *added)


def _pack(nlp: Language) -> tuple[str, bytes]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        nlp.to_disk(folder)
        archive = shutil.make_archive(str(folder), "zip", folder)
        return fingerprint(folder), Path(archive).read_bytes()


def _pipeline(digest: str, shipped: Broadcast[bytes]) -> Language:
    if digest not in _loaded:
        with TemporaryDirectory() as folder, ZipFile(BytesIO(shipped.value)) as archive:
            archive.extractall(folder)
            _loaded[digest] = load(Path(folder))
        gc.freeze()  # What is loaded stays, and Spark runs the cycle collector after every task.
    return _loaded[digest]


def _annotate_partition(
    digest: str,
    shipped: "Broadcast[bytes]",  # noqa: UP037 (Spark evaluates these annotations)
    column: int,
    max_length: int,
    fields: Fields,
    tables: Iterator[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    with one_thread():
        for table in tables:
            nlp = _pipeline(digest, shipped)
            texts = strings_of(table.column(column))
            notes = (screen(undamaged(Note("", "", text or "")), max_length) for text in texts)
            done = 0
            for batch in batched(notes):
                ents, errors = [], []
                for index, result in enumerate(annotate_batch(nlp, batch, fields), done):
                    found, error = None, None
                    if isinstance(result, Reject):
                        error = result.cause
                    elif texts[index] is not None:
                        error = fields.lacks_spans(result.span_keys)
                        found = None if error else result.ents
                    ents.append(found)
                    errors.append(error)
                added = [_lists(fields, ents), pa.array(errors, pa.string())]
                yield pa.record_batch(
                    [*table.slice(done, len(batch)).columns, *added],
                    [*table.schema.names, "ents", "error"],
                )
                done += len(batch)


def _lists(fields: Fields, ents: list[list[Mention] | None]) -> pa.ListArray:
    """For each note, a list of structs whose fields are the columns of a table of entities."""
    columns = fields.columns([mention for mentions in ents for mention in mentions or ()])
    return pa.ListArray.from_arrays(
        pa.array(accumulate((len(mentions or ()) for mentions in ents), initial=0), pa.int32()),
        pa.StructArray.from_arrays(columns.values(), list(columns)),
        mask=pa.array([mentions is None for mentions in ents], pa.bool_()),
    )
