"""Lists of terms, and tables of labelled terms, as people save them."""

import pytest

import negjax
from negjax.formats.term_lists import read_term_list
from negjax.formats.terms import read_labelled
from negjax.views.table_formats import csv_line
from tests.bulk.writers import WRITERS, zipped

TERMS = ["chest pain", "Pneum*"]


def saved(tmp_path, extension, content):
    path = tmp_path / f"a.{extension}"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    ("extension", "content"),
    [
        ("txt", "# Signs, and so on\n- chest pain\n\n\tPneum* \n"),
        ("txt", "Search terms\n1. chest pain\n2. Pneum*\n"),
        ("txt", "Things to find:\nchest pain,,\nPneum*,,\n"),
        ("txt", "R07\tchest pain\nJ18.9\tPneum*\n"),
        ("txt", "id,term\n1,chest pain\n2,Pneum*\n"),
        ("csv", "chest pain\nPneum*\n"),
        ("csv", ",term\n0,chest pain\n1,Pneum*\n"),
        ("csv", ",0\n0,chest pain\n1,Pneum*\n"),
        ("csv", "0,chest pain\n1,Pneum*\n"),
        ("csv", '"","x"\n"1","chest pain"\n"2","Pneum*"\n'),
        ("csv", "Finding,Category\nchest pain,a\nPneum*,b\n"),
        ("csv", "ICD,What\nR07,chest pain\nJ18,Pneum*\n"),
        ("csv", "Findings list\nchest pain;R07\nPneum*;\n"),
        ("csv", "Study A,\nBy Ann,\n,\nterm,kind\nchest pain,symptom\nPneum*,diagnosis\n"),
        ("csv", "sep=;\ncode;Term\n1;chest pain\n;\n2;Pneum*\n"),
        ("txt", "<b>chest&nbsp;pain</b>\nPneum*\n"),
        ("json", '["chest pain", "Pneum*"]'),
    ],
)
def test_only_the_terms_are_read(tmp_path, extension, content):
    assert read_term_list(saved(tmp_path, extension, content)) == TERMS


@pytest.mark.parametrize(
    ("extension", "content"),
    [
        ("txt", '"diabetes, type 2"\nB12\n'),
        ("tsv", "diabetes, type 2\nB12\n"),
        ("csv", 'Term,code\n"diabetes, type 2",1\nB12,2'),
        ("csv", "diabetes, type 2;E11\nB12;E53\n"),
    ],
)
def test_a_comma_in_a_cell_or_in_quotes_is_part_of_the_term(tmp_path, extension, content):
    assert read_term_list(saved(tmp_path, extension, content)) == ["diabetes, type 2", "B12"]


@pytest.mark.parametrize("format", WRITERS)
def test_a_table_may_group_terms_into_concepts(tmp_path, format):
    pairs = [("fever", "fever"), ("pain", "pain, chest"), ("Fever", "pyrex*")]
    content = WRITERS[format]([{"concept": concept, "term": term} for concept, term in pairs])
    concepts = read_term_list(saved(tmp_path, format, content))
    assert concepts == {"fever": ["fever", "pyrex*"], "pain": ["pain, chest"]}


@pytest.mark.parametrize(
    ("extension", "content", "message"),
    [
        ("txt", "fever\ncough, coughing\n", "a.txt:2: .* one term or several"),
        ("txt", "fever; pyrexia\n", "one term or several"),
        ("csv", "chest pain,cough,fever\n", r"1 \('chest pain'\), 2 \('cough'\).*--terms_column"),
        ("csv", "fever,symptom\npneumonia,diagnosis\n", "--terms_column"),
        ("csv", "term,synonyms\nfever,pyrexia\n", "--terms_column"),
        ("csv", "term\nfever\ndiabetes, type 2\n", "a.csv:3: .* more cells"),
        ("csv", "concept,term\nfever,fever\n,pyrexia\n", "a.csv:3: .* both"),
        ("csv", "id\n1\n2\n", "numbers, and not terms"),
        pytest.param(
            "zip", zipped({"a.csv": "term\nfever", "b.txt": "Made by Ann"}), "no heading", id="zip"
        ),
        ("csv", "term\n", "holds no terms"),
    ],
)
def test_an_unclear_list_is_refused(tmp_path, extension, content, message):
    with pytest.raises(negjax.NegjaxError, match=message):
        read_term_list(saved(tmp_path, extension, content))


@pytest.mark.parametrize(("header", "column"), [("German,English\n", "english"), ("", "2")])
def test_a_name_or_a_number_settles_the_column(tmp_path, header, column):
    path = saved(tmp_path, "csv", f"{header}Brustschmerz,chest pain\nLunge,Pneum*\n")
    assert read_term_list(path, column) == TERMS


def labelled_words(path):
    return [x.text[start:end] for _, x in read_labelled(path) for start, end, *_ in x.terms]


@pytest.mark.parametrize("format", WRITERS)
def test_labels_may_be_in_any_table(tmp_path, format):
    rows = [{"text": "Nontender.", "start": 3, "end": 9, "label": "absent"}]
    assert labelled_words(saved(tmp_path, format, WRITERS[format](rows))) == ["tender"]


def test_empty_rows_among_labels_are_skipped(tmp_path):
    path = saved(tmp_path, "csv", "text,term,status\nNo fever.,fever,absent\n,,\n ,,\n")
    assert labelled_words(path) == ["fever"]


@pytest.mark.parametrize("offsets", ["4,8", "2,7"])
def test_offsets_that_cut_a_word_are_refused(tmp_path, offsets):
    path = saved(tmp_path, "csv", f"text,start,end,status\nNo fever.,{offsets},absent\n")
    with pytest.raises(negjax.NegjaxError, match=r"a\.csv:2: .*from 1 or in UTF-16"):
        labelled_words(path)


@pytest.mark.parametrize("text", ["-fever gone", "'-fever gone", "  =fever", "'Tis no fever"])
def test_a_passage_is_read_as_it_was_written(tmp_path, text):
    start = text.index("fever")
    rows = ["text", "term", "start", "end", "status"], [text, "fever", start, start + 5, "absent"]
    ((_, labelled),) = read_labelled(saved(tmp_path, "csv", "".join(map(csv_line, rows))))
    assert labelled.text == text
