from distillation import cue_data, notation
from negjax.text.conversion import sentences_in


def sentences(*lines):
    documents = map(notation.document, notation.grouped(["# Examples", *lines]))
    return [sentence for document in documents for sentence in sentences_in(document)]


def test_a_sentence_is_kept_only_if_the_corpus_marks_all_its_cues():
    corpus = sentences("{It is} <not> {fair}.", "{She was} <un>{happy}.")
    written = sentences(
        "<Not> {today}.",
        "{The road is} <un>{lit}.",
        "The universe is large.",
        "{He} <denies> {pain}.",
        "{He did} <not> {stay},| and <lacks> {money}.",
    )
    assert list(cue_data.with_cues_of(corpus, written)) == written[:3]
