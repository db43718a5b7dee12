"""The formats that a table may come in, told apart by their content and never by a file name."""

import contextlib
import re
from collections.abc import Callable, Iterator

from engplvm.errors import InputError
from engplvm.tables.formats import arrays, columnar, packed, statistical, text, workbook
from engplvm.tables.formats.h5ad import read_h5ad
from engplvm.tables.options import ReadOptions
from engplvm.tables.table import Table

Reader = Callable[[bytes, ReadOptions], Table]

_SIGNATURE_BYTES = 65_536
_DEEPEST_PACKING = 3  # as in a tar file that is compressed, and holds a compressed table
_READERS: list[tuple[str, bytes, Reader]] = [
    ("a workbook", rb"\xd0\xcf\x11\xe0", workbook.read_workbook),
    ("Parquet", rb"PAR1\x15", columnar.read_parquet),
    ("Feather", rb"ARROW1\0\0|\xff{4}..\0\0", columnar.read_feather),
    ("npy", rb"\x93NUMPY", arrays.read_npy),
    ("a MATLAB file", rb"MATLAB 5\.0 MAT", arrays.read_matlab),
    ("Matrix Market", rb"%%MatrixMarket", arrays.read_matrix_market),
    ("h5ad", rb"\x89HDF\r\n", read_h5ad),
    ("an SPSS file", rb"\$FL[23]@", statistical.read_spss),
    ("a Stata file", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", statistical.read_stata),
    ("a SAS file", rb"\0{12}\xc2\xea\x81\x60", statistical.read_sas),
    ("a SAS transport file", rb"HEADER RECORD\*{7}LIB", statistical.read_sas_transport),
    ("ARFF", rb"(?i:(?:\s|%[^\n]*+)*+@relation\s)", statistical.read_arff),
]
_ZIPPED_READERS: list[tuple[str, str, Reader]] = [
    ("a workbook", r"xl/workbook\.\w+|content\.xml", workbook.read_workbook),
    ("npz", r"[^/]+\.npy", arrays.read_npz),
]
_NOT_READ = [
    (
        "a web page (HTML), whatever its name",
        rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype html|html|table))",
    ),
    ("XML", rb"(\xef\xbb\xbf)?\s*<\?xml"),
    ("a PDF document", rb"%PDF-"),
    ("R data (rds or RData)", rb"RD[XA][23]\n|X\n\0\0\0"),
    ("a Python pickle, which could run code when opened", rb"\x80[\x02-\x05]"),
    ("an SQLite database", rb"SQLite format 3"),
    ("a DuckDB database", rb".{8}DUCK.\0"),
    ("an Access database", rb"\0\x01\0\0Standard (Jet|ACE)"),
    ("a MATLAB file of version 7.3, where only -v7 and -v6 are read", rb"MATLAB 7\.3 MAT"),
    ("Feather of version 1", rb"FEA1\0"),
    ("ORC", rb"ORC[\0-\x1f]"),
    ("Avro", rb"Obj\x01"),
    ("NetCDF", rb"CDF[\x01\x02\x05]"),
    ("a 7z or RAR archive", rb"7z\xbc\xaf|Rar!\x1a"),
    ("an image", rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*"),
]
_ZIPPED_NOT_READ = [
    ("a Word or PowerPoint document", r"word/document\.xml|ppt/presentation\.xml"),
    ("an Apple Numbers file", r"Index/Document\.iwa"),
]


def read_table(content: bytes, options: ReadOptions | None = None) -> Table:
    """Read a file in any of the formats that docs/tables.md lists."""
    options = options or ReadOptions()
    most_bytes = packed.most_bytes(len(content))
    notes: list[str] = []
    for _ in range(_DEEPEST_PACKING + 1):
        with _reading("a workbook or a compressed file"):
            if found := _reader(content, most_bytes):
                break
            content, options = packed.unpack(content, options, most_bytes, notes)
    else:
        raise InputError("The file is an archive of archives. Unpack it first.")
    kind, reader = found
    if options.layer is not None and reader is not read_h5ad:
        raise InputError(f'The option "layer" is for h5ad files, and this is {kind}.')
    with _reading(kind):
        table = reader(content, options)
    table.notes[:0] = notes
    return table


def _reader(content: bytes, most_bytes: int) -> tuple[str, Reader] | None:
    """None for an archive, or a compressed file, that must be unpacked first."""
    if content.startswith(packed.ZIP):
        names = packed.zipped_names(content, most_bytes)
        for kind, pattern in _ZIPPED_NOT_READ:
            if any(re.fullmatch(pattern, name) for name in names):
                raise _not_read(kind)
        for kind, pattern, reader in _ZIPPED_READERS:
            if any(re.fullmatch(pattern, name) for name in names):
                return kind, reader
    if packed.is_packed(content):
        return None
    start = content[:_SIGNATURE_BYTES]
    for kind, signature, reader in _READERS:
        if re.match(signature, start, re.DOTALL):
            return kind, reader
    for kind, signature in _NOT_READ:
        if re.match(signature, start, re.DOTALL):
            raise _not_read(kind)
    return "text", text.read_text


def _not_read(kind: str) -> InputError:
    return InputError(
        f"The file is {kind}. That format is not read. Save the table as CSV, xlsx or Parquet."
    )


@contextlib.contextmanager
def _reading(kind: str) -> Iterator[None]:
    """Each library has its own many errors for a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"The file cannot be read as {kind}: {str(error)[:300]}") from error
