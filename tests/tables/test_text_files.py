"""A file as people save it reads as the clean one does, or is refused with its cause."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engplvm.errors import InputError
from engplvm.tables import MAX_COLUMNS
from tests.tables.files import read

HEADER = ["id", "größe", "height", "kind"]
ROWS = [
    ["007", "1234.5", "-0.25", "Adélie"],
    ["010", "2.25", "", "Gentoo"],
    ["031", "3", "2.5", "Adélie"],
    ["044", "0.125", "1.75", "Gentoo"],
]
VALUES = [[1234.5, -0.25], [2.25, np.nan], [3, 2.5], [0.125, 1.75]]


def joined(separator=",", end="\n", rows=(HEADER, *ROWS)):
    return "".join(separator.join(row) + end for row in rows)


CLEAN = joined()
GERMAN = joined(";").replace(".", ",")
SAME = {
    "clean": CLEAN,
    "semicolons": joined(";"),
    "tabs": joined("\t"),
    "bars": joined("|"),
    "space after the separator": joined(", "),
    "runs of spaces": joined("   ").replace("2.25   ", "2.25 NA"),
    "windows line ends": joined(end="\r\n"),
    "old mac line ends": joined(end="\r"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": joined("\t").encode("utf-16"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted decimal commas": joined('","', '"\n"').replace(".", ",").join('"\n')[:-2],
    "a note over two lines": joined(rows=[[*HEADER, "n"], *([*r, '"a,\n2, b"'] for r in ROWS)]),
    "exponents": CLEAN.replace("1234.5", "1.2345E+03"),
    "typographic minus": CLEAN.replace("-", "−"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "title": "Penguins, 2024\n\n" + CLEAN,
    "padded title": "Penguins,,,\n,,,\n" + CLEAN,
    "export details": "Operator,Kim\nSamples,4\n\n" + CLEAN,
    "group names": ",sizes,sizes,\n" + CLEAN,
    "separator line": "sep=;\n" + joined(";"),
    "underlined header": CLEAN.replace("kind\n", "kind\n--,--,--,--\n"),
    "blank rows": joined(end="\n\n,,,\n"),
    "footnote": CLEAN + "\nSource: field notes\n",
    "trailing separators": joined(end=",\n"),
    "trailing separators below the header": joined(rows=[HEADER]) + joined(end=",\n", rows=ROWS),
}


@pytest.mark.parametrize("name", SAME)
def test_reads_as_the_clean_file(name):
    data, ids, _ = read(SAME[name], label="kind")
    np.testing.assert_array_equal(data.values[:], VALUES)
    assert data.columns == ["größe", "height"]
    assert ids == ["007", "010", "031", "044"]
    assert [data.classes[label] for label in data.labels] == [row[3] for row in ROWS]


@pytest.mark.parametrize("name", ["title", "group names", "underlined header", "footnote"])
def test_what_is_skipped_is_noted(name):
    assert "Skipped row" in " ".join(read(SAME[name])[2].notes)


AMBIGUOUS = {
    "units": (CLEAN.replace("kind\n", "kind\n,g,cm,\n"), '"first_row" to 3', {"first_row": 3}),
    "total": (CLEAN + "Total,1,2,\n", '"last_row" to 5', {"last_row": 5}),
    "bare sums": (CLEAN + ",1239.875,4,\n", "sums", {"last_row": 5}),
    "code page": (CLEAN.encode("cp1252"), 'Row 1 .* "encoding"', {"encoding": "cp1252"}),
    "own marker": (CLEAN.replace(",,", ",n.d.,"), 'row 3 holds "n.d."', {"missing": "x|n.d."}),
}


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_the_option_that_the_message_names_settles_it(name):
    content, message, options = AMBIGUOUS[name]
    with pytest.raises(InputError, match=message):
        read(content)
    np.testing.assert_array_equal(read(content, "kind", **options)[0].values[:], VALUES)


@pytest.mark.parametrize(("decimal", "value"), [(".", 1234), (",", 1.234)])
def test_thousands_or_decimals_is_never_guessed(decimal, value):
    content = "a;b\n1,234;5\n2,500;6\n"
    with pytest.raises(InputError, match=r'Column "a", row 2 holds "1,234".*"decimal"'):
        read(content)
    assert read(content, decimal=decimal)[0].values[0][0] == value


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("2.25", '"3,2 kg"'), 'Column "größe", row 3 holds "3,2 kg"'),
        (CLEAN.replace("2.25", '"2,25"'), 'row 3 holds "2,25".*"decimal"'),
        (CLEAN.replace("2.25", "-inf"), "row 3 .* infinite"),
        (CLEAN.replace("2.25", "1e999"), "row 3 .* infinite"),
        ("a,b\n1,5%\n2,7.5%\n", 'Column "b", row 2'),
        ("a,b\n1,<LOD\n2,<LOD\n3,<LOD\n5,<LOD\n7,1.5\n8,2.5\n9,3.5\n", 'Column "b", row 2'),
        ("a\tb\n" + "1.234\t2.345\n" * 9 + "3,2\t1.111\n", 'row 11 holds "3,2"'),
        (CLEAN.replace("height", "größe"), 'More than one column is named "größe"'),
        (CLEAN.replace("2.25", "2,25"), "Row 3 has 5 cells"),
        (CLEAN + "050,1.5", "Row 6 has 2 cells"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "Row 2 has 4 cells"),
        (CLEAN.replace("2.25", '"2.25'), "Row 3 .* quotation mark"),
        ('a\tb\tsite\n1\t2\tx\n3\t4\t"\n5\t6\t"\n', "quotation mark in row 3 joins .* row 4"),
        ("a,b\n1.5,45kg\n2.5,52kg\n", 'Column "b", row 2 holds "45kg"'),
        ("gene,101,57\n" + "a,.1,.2\nb,.3,.1\n" * 4, 'unlike those below.*"header_row"'),
        ("mass\n1,5\n2,5\n", "Row 2 has 2 cells"),
        ("1,oops,3,4\n5,6,7,9\n2,4,1,7\n", '"header_row"'),
        (joined(rows=[HEADER]), "no rows"),
        ("name,colour\nKim,red\nSam,blue\n", "No column of numbers"),
        ("\n \n", "empty"),
        ("," * MAX_COLUMNS + "1\n", "limit"),
    ],
    ids=lambda value: value[-25:],
)
def test_refusals_name_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("top", "columns", "rows"),
    [
        ("", ["column_1", "column_2", "column_3"], 3),
        ("NA,NA,0.5\n", ["column_1", "column_2", "column_3"], 4),
        ("Run of 3 May\n", ["column_1", "column_2", "column_3"], 3),
        ("0,1,2\n", ["0", "1", "2"], 3),
    ],
)
def test_headerless_files_keep_their_first_row(top, columns, rows):
    data, _, _ = read(top + "0.1,0.2,0.3\n5.5,2.5,1.5\n1.5,7.5,3.5\n")
    assert (data.columns, len(data.values[:])) == (columns, rows)


@pytest.mark.parametrize(
    ("content", "columns", "ids"),
    [
        ("sample,400,410\na,.1,.2\nb,.3,.1\n", ["400", "410"], ["a", "b"]),
        (
            "400,410,420,430,440\n.1,.5,.2,.4,.3\n.3,.1,.2,.6,.4\n",
            [*map(str, range(400, 450, 10))],
            ["1", "2"],
        ),
        (",0,1\n0,.1,.2\n1,.3,.1\n", ["0", "1"], ["0", "1"]),
        ('"x" "y"\n"a" .1 .2\n"b" .3 .1\n', ["x", "y"], ["a", "b"]),
        ("# x y\n.1 .2\n.3 .1\n", ["x", "y"], ["1", "2"]),
        ("land,2019,2020\na,1,5\nb,7,2\n", ["2019", "2020"], ["a", "b"]),
        ("id_1,.1,.2\nid_2,.3,.1\n", ["column_2", "column_3"], ["id_1", "id_2"]),
        (".1,.2,case\n.3,.1,case\n", ["column_1", "column_2"], ["1", "2"]),
        ("name,v\nPlot 1,15\nPlot 2,27\n", ["v"], ["Plot 1", "Plot 2"]),
        ("mass\n1.5\n2.5\n", ["mass"], ["1", "2"]),
    ],
)
def test_headers_of_other_programs(content, columns, ids):
    data, found_ids, _ = read(content)
    assert (data.columns, found_ids) == (columns, ids)


def test_a_missing_marker_matches_by_value():
    content = CLEAN.replace(",,", ",-999.00,")
    np.testing.assert_array_equal(read(content, "kind", missing="-999")[0].values[:], VALUES)


def test_indian_grouping():
    assert read('a,b\n"12,34,567",1\n"8,900",2\n"1,00,000",3\n')[0].values[0][0] == 1_234_567


def test_rows_of_empty_cells_can_be_kept():
    data, _, _ = read("a,b\n1.5,2\n,\n3.5,4\n", keep_empty_rows=True)
    np.testing.assert_array_equal(data.values[:], [[1.5, 2], [np.nan, np.nan], [3.5, 4]])


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    rows=st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 3), min_size=1, max_size=3),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
)
def test_numbers_come_back_exactly_or_are_called_ambiguous(rows, separator, decimal):
    file = io.StringIO()
    cells = [[repr(value).replace(".", decimal) for value in row] for row in rows]
    csv.writer(file, delimiter=separator).writerows([["a", "b", "c"], *cells])
    try:
        np.testing.assert_array_equal(read(file.getvalue())[0].values[:], rows)
    except InputError as error:
        assert "decimals or thousands" in str(error)


PIECES = [*',,,;\t "\n\n\n\r.-[]{}:#', "1", "23", "4.5", "a", "id", "NA", "é", "inf", "Total"]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    text=st.lists(st.sampled_from(PIECES), max_size=30).map("".join),
    options=st.dictionaries(
        st.sampled_from(["header_row", "first_row", "last_row"]), st.integers(1, 5)
    ),
)
def test_any_text_is_read_or_refused(text, options):
    try:
        data, ids, _ = read(text, **options)
    except InputError:
        return
    assert data.values[:].shape == (len(ids), len(data.columns))
    assert not np.isinf(data.values[:]).any()


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("cells", [('{"a":1}', '{"a":2}'), ("[]", "[1]")])
def test_json_in_the_cells_under_a_header_with_a_hash(separator, cells):
    rows = [["# id", "v"], [cells[0], "3"], [cells[1], "4"]]
    data, ids, _ = read("\n".join(map(separator.join, rows)))
    assert data.columns == ["v"] and data.values[:].tolist() == [[3], [4]]
    assert list(ids) == list(cells)
