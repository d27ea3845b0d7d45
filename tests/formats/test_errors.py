import pickle

import pytest

from spacy_sknn.errors import Option, OptionError, Remedy


def test_options_are_spelt_for_python_or_for_the_command():
    parts = [Option("word_column"), Option("label_column", "my tag"), Option("ignore", ["upos"])]
    parts += [Option("force", True), Remedy("call refit()", "train it again")]
    error = pickle.loads(pickle.dumps(OptionError(*(x for part in parts for x in (part, "; ")))))
    assert str(error) == "word_column; label_column='my tag'; ignore=['upos']; force=True; call refit(); "
    assert (
        error.for_command()
        == "--word-column; --label-column 'my tag'; --ignore upos; --force; train it again; "
    )


def test_an_error_carries_its_option_and_leaves_the_users_words_alone(read):
    with pytest.raises(OptionError) as caught:
        read("a.jsonl", '{"text": "label_type", "label": [[0, 9, "P"]]}')
    assert caught.value.options == [Option("misaligned", "skip")]
    assert "the token 'label_type'" in caught.value.for_command()
