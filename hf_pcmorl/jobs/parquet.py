"""Parquet cannot be appended to, so rows gather as Arrow streams, one after another, and are converted at the end."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from ..data.tables import format_of
from ..errors import InputError
from .formats import Encoding, Rows
from .reading import InputFile, chunks

_TYPED_AT_ONCE = 256  # rows
_ROW_GROUP_BYTES = 2**23


def parquet_encoding(inputs: InputFile, columns: list[str], added: Mapping[str, pa.DataType]) -> Encoding:
    try:
        schema = _own_schema(inputs.path, columns) or _inferred_schema(inputs, columns)
        for name, kind in added.items():
            schema = schema.append(pa.field(name, kind))
        # What Parquet cannot hold is found now, not after the work.
        parquet.write_table(schema.empty_table(), pa.MockOutputStream())
        for rows in _rows(inputs):
            pa.Table.from_pylist(rows, schema)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise InputError(f"Parquet cannot hold the columns of {inputs.path}, as a .jsonl file can: {error}") from None
    return Encoding(b"", partial(_stream, schema), partial(_convert, schema))


def _own_schema(path: Path, columns: list[str]) -> pa.Schema | None:
    """A Parquet input's types, with what `datasets` and pandas note beside them, such as the names of labels."""
    if format_of(path) != "parquet" or not path.is_file():
        return None
    with pa.input_stream(path) as file:
        schema = parquet.read_schema(file if file.seekable() else pa.BufferReader(file.read()))
    return schema if schema.names == columns else None


def _inferred_schema(inputs: InputFile, columns: list[str]) -> pa.Schema:
    schema = pa.schema([])
    for rows in _rows(inputs):
        fields = []
        for name in columns:
            try:
                fields.append(pa.field(name, pa.array([row.get(name) for row in rows]).type))
            except pa.ArrowException as error:
                raise pa.ArrowInvalid(f"{name} has values of several types ({error})") from None
        schema = pa.unify_schemas([schema, pa.schema(fields)], promote_options="permissive")
    return schema


def _rows(inputs: InputFile) -> Iterator[Rows]:
    return chunks((one.record.columns for one in inputs), _TYPED_AT_ONCE)


def _stream(schema: pa.Schema, rows: Rows) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, schema) as writer:
        writer.write_table(pa.Table.from_pylist(rows, schema))
    return sink.getvalue().to_pybytes()


def _convert(schema: pa.Schema, streams: Path, output: Path) -> None:
    with pa.OSFile(str(streams)) as file, parquet.ParquetWriter(output, schema) as writer:
        size = file.size()
        while (start := file.tell()) < size:
            tables = []
            while file.tell() < min(size, start + _ROW_GROUP_BYTES):
                tables.append(pa.ipc.open_stream(file).read_all())
            writer.write_table(pa.concat_tables(tables))
