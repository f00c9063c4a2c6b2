"""Files as people really have them. Each must be read whole, or be refused by name."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from pathlib import Path

import pytest

import negjax
from negjax import files, limits
from negjax.bulk import parquet_output
from negjax.bulk.rows import negation_rows
from negjax.bulk.sources import Source
from negjax.cli.status import exit_status
from tests.bulk.writers import WRITERS, zipped

INPUTS = Path(__file__).parent / "faulty_inputs"
REVIEWS = ["The lid didn’t fit.", "No complaints at all."]
ROWS = [{"id": "1", "text": "No café."}, {"id": "2", "text": "Tea"}]


def read(path, **options):
    return list(Source(str(path), **options).items())


def texts(path, **options):
    return [record.document.text for record in read(path, **options)]


def saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "open_quote.tsv",
            ['"Never again, I said', "The lid did not fit.", 'The screen is 15"', "No tea."],
        ),
        ("page.html", ["She doesn’t have fever."]),
        ("reviews.xlsx", REVIEWS),
        ("reviews.parquet", REVIEWS),
        ("escapes.xlsx", ["scan_x0041_1 _x000D_ 😀"]),
        ("array.json", REVIEWS),
        ("export.zip", ["No tea", "milk is good"]),
        ("excel_unicode.txt", [REVIEWS[0], "No tea"]),
        ("title_with_comma.csv", ["No tea."]),
        ("comment_header.csv", ["No tea."]),
        ("space_quote.csv", ["No tea, no milk."]),
        ("note_table.txt", [(INPUTS / "note_table.txt").read_text()]),
        ("json_line.md", [(INPUTS / "json_line.md").read_text()]),
    ],
)
def test_each_file_gives_its_texts(name, expected):
    assert texts(INPUTS / name) == expected


def test_conllu_plus_may_have_any_columns():
    assert read(INPUTS / "column_subset.conllup")[0].forms == ("It", "never", "rains")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.tsv", 'id\ttext\n1\t"a\nb\tc"\n2\t"d\n\ne"\n', ["a\nb\tc", "d\n\ne"]),
        ("a.tsv", 'text\tid\n"No\tr1\n5"\tr2\n', ['"No', '5"']),
        ("a.tsv", 'by\ttext\nann\t"No\nbo\tyes\ncy\t5"\n', ['"No', "yes", '5"']),
        ("a.csv", 'id,text\n7,"It was\n1,000 lb"\n', ["It was\n1,000 lb"]),
        ("a.csv", '"id", "text"\n"1", "a,\nb"\n2, c\n', ["a,\nb", " c"]),
        ("a.csv", 'id,text\n1, "a, b"\n2, "c" d\n', ["a, b", ' "c" d']),
        ("a.csv", "# Columns: id,text\nid,text\n1,a\n", ["a"]),
        ("a.csv", "#id,text\n1,text\n", ["text"]),
        ("a.csv", '"My export\nid,text\n1,b\n', ["b"]),
        ("a.csv", "Reviews,March\n\nid,text\n1,a\n", ["a"]),
        ("a.csv", 'text,id\n"a\n{""b"": 1}",1\n', ['a\n{"b": 1}']),
        ("a.tsv", 'id\ttext\n1\t"Meds:\n2 tabs\tnone"\n', ["Meds:\n2 tabs\tnone"]),
        ("a.tsv", 'by\ttext\nbo\t"A:\nB\tno\nC\tyes"\n', ["A:\nB\tno\nC\tyes"]),
        ("a.csv", "# id,text\n1,text\n2,a\n", ["text", "a"]),
        ("a.csv", "#columns: id,text\nid,text\n1,a\n", ["a"]),
        ("a.csv", "Reviews, March\nid,text\n1,a\n", ["a"]),
        ("a.csv", "Format,text\n\nid,text,stars\n1,a,2\n", ["a"]),
        ("a.csv", "text\n" + "a" * 251 + "mustard\n", ["a" * 251 + "mustard"]),
        ("a.html", "<tr><td><p>a</p></td><td><p>b</p></td></tr><tr><td>c", ["a\tb\n\nc"]),
        ("a.html", "Pets<select><option>yes<option selected>no</select>", ["Pets no"]),
        ("piped", "id,text\n1,a\n2,b\n", ["a", "b"]),
        ("a.json", '[\n {"text": "a"},\n "b"\n]', ["a", "b"]),
        ("a.json", '[{"text": "a"},\n{"text": "b"},\n{"text": "c"}\n]', ["a", "b", "c"]),
        ("a.json", '[{"text": "a"},\n{"text": "b"}]', ["a", "b"]),
        ("a.json", '{\n "text": "a"\n}\n{\n "text": "b"\n}', ["a", "b"]),
        ("a.json", '```json\n// Export\n[\n"a"\n]\n```', ["a"]),
        ("a.jsonl", '```\n// Export\n{"text": "a"}\n```', ["a"]),
        ("a.csv", "```csv\nid,text\n1,a\n```\n", ["a"]),
        ("a.jsonl", '[{"text": "a"}]', ["a"]),
        ("a.txt", '{"text": "a"}\n{"text": "b"}\n', ["a", "b"]),
        ("page", "<html><style>p {}</style><p>a<b>b</b>\n c<p>d", ["ab c\n\nd"]),
        ("a.htm", "<script>if (a<b) {}</script>x<br>y<!-- z --><i hidden>z</i>", ["x\ny"]),
        (
            "a.html",
            "Denies:<ul><li>a<li><p>b</ul><table><tr><td>c<td>no",
            ["Denies:\n- a\n\n- b\n\nc\tno"],
        ),
        ("a.html", "<html><body>a</body></html><p>b", ["a\n\nb"]),
        ("a.html", "", [""]),
        ("a.csv", 'text\r\n"BP 120\nHR 72"\r\n', ["BP 120\nHR 72"]),
        ("a.csv", '"text"\n"BP 120\nHR 72"\n', ["BP 120\nHR 72"]),
        ("a.csv", 'id,text\n1,"Seen today\nBP 120, HR 72"\n', ["Seen today\nBP 120, HR 72"]),
        ("a.txt", "id,text\n1,a\n2,b\n", ["a", "b"]),
        ("a.txt", "BZh9 is no code.", ["BZh9 is no code."]),
        ("a.txt", "From: Ann\nTo: Bo\n\nNo tea.", ["From: Ann\nTo: Bo\n\nNo tea."]),
        ("a.txt", "<!DOCTYPE html><p>No <del>tea</del>milk", ["No milk"]),
    ],
)
def test_other_files_of_those_kinds(tmp_path, name, content, expected):
    assert texts(saved(tmp_path, name, content)) == expected


@pytest.mark.parametrize(
    "text",
    [
        '{"text": "a"}\nThat is the request.\n',
        '{"retries": 3}\n',
        'Example:\n{"text": "a"}\n',
        "<!-- Draft -->\nNo fever.\n",
        '[{"text": "a"}]\nThat is the list.\n',
        "Notes\n1 a _ b c d e f g h\nNo fever.\n",
        "1\t8\t37\t80\t16\t98\t120\t80\tno\tok\n2\t9\t37\t80\t16\t98\t120\t80\tno\tok\n",
        '# No fever\n```\n{"text": "a"}\n```\n',
        "BMI is not high.",
    ],
)
def test_one_line_never_overrules_a_plain_extension(tmp_path, text):
    assert texts(saved(tmp_path, "note.md", text)) == [text]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n1,"No\n2,15"\n'),
        ("a.tsv", 'by\ttext\nbo\t"No\namy9\t15"\n'),
        ("a.tsv", 'text\n"No\n15"\n'),
        ("a.csv", 'id,text\n1,"No fever, no rash\n2,He said stop"\n'),
        ("a.csv", 'text\n"No fever\nHas a cough\nScar is 2"\nNo pneumonia\n'),
    ],
)
def test_a_quoted_cell_that_may_have_swallowed_rows_is_refused(tmp_path, name, content):
    assert f"{name}:2: a quote opens here" in str(read(saved(tmp_path, name, content))[0])


def test_a_json_array_on_one_long_line_needs_no_extension(tmp_path):
    assert len(texts(saved(tmp_path, "piped", json.dumps(ROWS * 4000)))) == 8000


def test_a_table_of_records_is_not_read_as_one_text(tmp_path):
    path = saved(tmp_path, "a.txt", "id\tbody\n1\tNo tea\n2\tMilk\n")
    with pytest.raises(negjax.NegjaxError, match="--column"):
        read(path)
    assert texts(path, column="body") == ["No tea", "Milk"]


@pytest.mark.parametrize("format", ["csv", "json", "xlsx", "parquet"])
@pytest.mark.parametrize("packing", ["gz", "bz2", "xz", "zip"])
def test_a_table_may_be_packed(tmp_path, format, packing):
    packers = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
    pack = packers.get(packing, lambda data: zipped({f"x/a.{format}": data, "__MACOSX/a": b"\0"}))
    path = saved(tmp_path, f"a.{format}.{packing}", pack(WRITERS[format](ROWS)))
    assert [record.fields for record in read(path)] == ROWS


def test_compression_is_known_by_the_bytes_and_not_the_name(tmp_path):
    assert texts(saved(tmp_path, "a.txt.gz", "No tea.")) == ["No tea."]
    assert texts(saved(tmp_path, "a.txt", gzip.compress(b"No tea."))) == ["No tea."]


def test_a_row_says_which_of_several_files_it_came_from(tmp_path):
    folder = INPUTS / "two_csvs"
    archive = saved(tmp_path, "a.zip", zipped({x.name: x.read_bytes() for x in folder.iterdir()}))
    for path in (folder, archive):
        found = [record.fields["source_file"] for record in read(path, column="body")]
        assert found == [f"{path}/a.csv", f"{path}/b.csv"]


def tar():
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ((INPUTS / "note.pdf").read_bytes(), "a PDF.*pdftotext"),
        (gzip.compress((INPUTS / "note.rtf").read_bytes()), "RTF.*Save it"),
        (zipped({"[Content_Types].xml": b"", "word/document.xml": b""}), "DOCX.*Save it"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "XLS"),
        (b"\xef\xbb\xbf\n" + (INPUTS / "note.rtf").read_bytes(), "RTF"),
        (tar(), "tar archive"),
    ],
    ids=range(6),
)
def test_a_document_is_refused_by_name_whatever_its_extension(tmp_path, content, name):
    path = saved(tmp_path, "note.txt", content)
    for reader in (read, negjax.read):
        with pytest.raises(negjax.NegjaxError, match=name):
            reader(path)
    saved(tmp_path, "other.txt", "No tea.")
    refusal, record = read(tmp_path)
    assert ("note.txt" in str(refusal), record.document.text) == (True, "No tea.")


def test_windows_1252_is_read_wherever_it_first_appears(tmp_path, caplog):
    plain = "plain words\n" * 10_000  # The bytes of the first name are valid UTF-8 too.
    text = f"{plain}JOSÉ’S\n{plain}café\n"
    assert files.read_text(saved(tmp_path, "a.txt", text.encode("cp1252"))) == text
    assert caplog.text.count("--encoding") == 1


def test_a_user_may_name_the_encoding(cli, tmp_path):
    path = saved(tmp_path, "a.jsonl", '{"text": "Нет"}'.encode("cp1251"))
    assert texts(path, encoding="cp1251") == ["Нет"]
    assert "Нет" in cli("convert", f"--input={path}", "--encoding=cp1251").out
    assert "is not utf-8 text" in cli("predict", f"--input={path}", "--encoding=utf-8").err
    assert cli("predict", f"--input={path}", "--encoding=rot13").status == 2


def test_entities_and_mojibake_are_read_with_offsets_into_the_text_as_given(cli):
    out = cli("predict", f"--input={INPUTS}/entities.csv", "--output_format=jsonl").out
    cues = []
    for record in map(json.loads, out.splitlines()):
        ((cue,),) = [negation["cue"] for negation in record["negations"]]
        cues.append(record["text"][cue["start"] : cue["end"]])
    assert cues == ["n&#39;t", "nâ€™t"]


def test_a_wrapped_line_does_not_end_a_scope():
    text = (INPUTS / "wrapped.txt").read_text()
    wrapped, whole = negjax.load().pipe([text, text.replace("\n", " ")])
    assert wrapped.negations[0].scope == whole.negations[0].scope
    assert whole.is_negated(text.index("Crohn"), text.index("."))


def test_another_language_gets_one_warning(cli, monkeypatch):
    monkeypatch.setattr(negjax.load(), "_has_warned", False)
    first, second = (cli("predict", f"--input={INPUTS}/german.txt").err for _ in range(2))
    assert (first.count("not in English"), second.count("not in English")) == (1, 0)
    assert "Without an answer: 1." in second


def test_a_workbook_gives_every_sheet_that_has_the_column(tmp_path, caplog):
    import datetime

    import openpyxl

    workbook = openpyxl.Workbook()
    workbook.active.append(["About this export"])
    sheets = {
        "May": [["Reviews"], [], ["Text", "day"], ["=not a sum", datetime.datetime(2024, 5, 1)]],
        "June": [["text"], [12], [], ["a_x000D_\nb", "aside"]],
    }
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    assert [record.fields for record in read(tmp_path / "a.xlsx")] == [
        {"Text": "=not a sum", "day": datetime.date(2024, 5, 1), "sheet": "May"},
        {"text": "12", "sheet": "June"},
        {"text": "a\r\nb", "column_2": "aside", "sheet": "June"},
    ]
    assert "[Sheet]: this sheet is not read" in caplog.text


def test_a_categorical_column_is_not_taken_for_a_bomb(tmp_path, monkeypatch):
    import pyarrow as pa
    import pyarrow.parquet as pq

    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE", 0)
    monkeypatch.setattr("negjax.formats.parquet._BATCH_ROWS", 1)
    words = [f"text number {number}" for number in range(999)]
    pq.write_table(pa.table({"text": pa.array(words).dictionary_encode()}), tmp_path / "a.parquet")
    assert texts(tmp_path / "a.parquet") == words


def edited_workbook(rows, old, new):
    with zipfile.ZipFile(io.BytesIO(WRITERS["xlsx"](rows))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    return zipped({name: part.replace(old, new) for name, part in parts.items()})


def test_a_formula_gives_its_result_and_a_wrong_dimension_loses_no_row(tmp_path):
    rows = [{"text": "a"}, {"text": "=A2"}, {"text": "c"}]
    content = edited_workbook(rows, b"<f>A2</f><v></v>", b"<f>A2</f><v>7</v>")
    assert texts(saved(tmp_path, "a.xlsx", content)) == ["a", "7", "c"]
    content = edited_workbook(rows, b'ref="A1:A4"', b'ref="A1:A2"')
    assert len(texts(saved(tmp_path, "a.xlsx", content))) == 3


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.csv.bz2", lambda: bz2.compress(b"text\n" + b"a\n" * 10**5), "compression bomb"),
        ("a.zip", lambda: zipped({"a.zip": zipped({"a.txt": b"a" * 10**6})}), "compression bomb"),
        ("a.parquet", lambda: WRITERS["parquet"]([{"text": "a" * 999}] * 9999), "compression bomb"),
        ("a.html", lambda: b"<div>" * 3000, "over 2,000 levels"),
        ("a.json", lambda: b"[" * 10**5, "over 100 levels"),
        ("a.csv", lambda: b"text" + b"," * 20_000, "over 16,384 columns"),
        ("a.csv", lambda: b",type,body\n0,text,a\n1,image,b\n", "no single column"),
        ("a.csv", lambda: b"", "this table is empty"),
        ("a.xlsx", lambda: b"id,text\n", "not a file in xlsx format"),
        ("a.parquet", lambda: WRITERS["parquet"](ROWS)[:-9], "damaged or cut off"),
        ("a.json", lambda: b'[{"text": "a"},\n{"text": "b}]', ":2: not valid JSON"),
        ("a.csv", lambda: "text\rShe doesn’t.\r".encode("mac_roman"), "--encoding"),
        ("a.txt", lambda: "Нет лихорадки".encode("cp1251"), "--encoding"),
        ("a.txt", lambda: b"From: a\nMIME-Version: 1.0\n\nNo cou=\ngh.", "this is mail"),
        ("a.xml", lambda: b"<collection><text>No</text></collection>", "XML that negjax does not"),
        ("a.txt", lambda: b'<?xml version="1.0"?>\n<note>No</note>', "XML that negjax does not"),
        ("a.csv", lambda: b"No effusion.\nMild edema.\n", "--noheader"),
    ],
    ids=range(17),
)
def test_a_file_past_a_limit_or_beyond_repair_is_refused(
    tmp_path, monkeypatch, name, make, message
):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE", 10**5)
    with pytest.raises(negjax.NegjaxError, match=message):
        read(saved(tmp_path, name, make()))


@pytest.mark.parametrize("encoding", ["shift_jis", "macintosh", "windows-1251"])
@pytest.mark.parametrize("padding", [0, 70_000])
def test_a_page_is_read_in_the_encoding_that_it_declares(tmp_path, encoding, padding):
    page = f'<meta charset="{encoding}">{" " * padding}<p>She doesn’t.'
    assert texts(saved(tmp_path, "a.html", page.encode(encoding))) == ["She doesn’t."]


def test_a_table_may_have_no_header(tmp_path):
    path = saved(tmp_path, "a.csv", 'No tea.\n"1. Milk.\n\n2. Jam."\n"Bread, butter"\n')
    assert texts(path, header=False) == ["No tea.", "1. Milk.\n\n2. Jam.", "Bread, butter"]
    for name, content in (
        ("a.csv", "7;a, b\n"),
        ("a.xlsx", WRITERS["xlsx"]([{"7": 8, "a, b": 9}])),
    ):
        path = saved(tmp_path, name, content)
        assert read(path, header=False, column="2")[0].fields == {"column_1": "7", "text": "a, b"}
        with pytest.raises(negjax.NegjaxError, match="--column=2"):
            read(path, header=False)


@pytest.mark.parametrize("format", ["json", "jsonl", "parquet"])
def test_the_text_may_be_under_nested_keys(tmp_path, format):
    rows = [{"data": {"notes": [{"by": "Ann", "text": "No tea."}]}}]
    (record,) = read(
        saved(tmp_path, f"a.{format}", WRITERS[format](rows)), column="data.notes.0.text"
    )
    assert (record.document.text, record.fields) == ("No tea.", rows[0])
    assert record.metadata() == {"data": {"notes": [{"by": "Ann"}]}}


def test_a_workbook_gives_what_its_user_sees(tmp_path):
    import openpyxl

    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.append(["id", "text"])
    for number_format in ("000000", '"P"00\\-00', "General", "General"):
        sheet.append([123, "a"])
        sheet.cell(sheet.max_row, 1).number_format = number_format
    sheet.merge_cells("A4:A5")
    sheet.append(["scan_x005F_x0041_1 _x005F_x000D_ _xD83D__xDE00_", "a"])
    hidden = workbook.copy_worksheet(sheet)
    hidden.sheet_state = "hidden"
    workbook.save(tmp_path / "a.xlsx")
    ids = [record.fields["id"] for record in read(tmp_path / "a.xlsx")]
    assert ids == ["000123", "P01-23", 123, 123, "scan_x0041_1 _x000D_ 😀"]
    hidden.sheet_state = "visible"
    hidden["B1"] = "note"
    workbook.save(tmp_path / "a.xlsx")
    assert "Give it the same header" in str(read(tmp_path / "a.xlsx")[-1])


def test_a_brat_folder_gives_its_texts_and_never_the_lines_of_its_annotation(tmp_path):
    members = {"a.txt": "No tea", "a.ann": "T1\tCue 0 2\tNo\n", "annotation.conf": "[entities]"}
    (folder := tmp_path / "brat").mkdir()
    for name, content in (members | {"b.txt": "Milk"}).items():
        saved(folder, name, content)
    sentence, record = read(folder)
    assert (sentence.forms, record.document.text) == (("No", "tea"), "Milk")
    assert texts(folder, format="text") == ["No tea", "Milk"]
    assert texts(saved(tmp_path, "a.zip", zipped(members))) == ["No tea"]


def test_nanoseconds_go_from_parquet_to_parquet(tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    times = {str(x): pa.array([1234567891, 0], x) for x in (pa.duration("ns"), pa.time64("ns"))}
    laps = pa.array([[1], None], pa.list_(pa.duration("ns")))
    pq.write_table(pa.table({"text": ["a", "b"], "laps": laps, **times}), tmp_path / "a.parquet")
    parquet_output.write(negation_rows(read(tmp_path / "a.parquet")), f"{tmp_path}/b.parquet")
    table = pq.read_table(tmp_path / "a.parquet")
    assert pq.read_table(tmp_path / "b.parquet").select(table.column_names) == table


def test_a_terminal_escape_in_a_log_line_is_shown_as_text(capsys):
    exit_status(lambda: files.note_title("a\x1b]0;b\x07.csv", "Title"))
    assert capsys.readouterr().err.startswith(r"a\x1b]0;b\x07.csv")
