from spacy_sknn.scratch import scratch_folder


def test_a_dead_programs_folder_is_removed_and_a_living_ones_is_not(tmp_path):
    with scratch_folder(tmp_path) as living:
        (living / "draft").touch()
        (tmp_path / ".sknn-dead").mkdir()
        (tmp_path / ".sknn-dead" / "draft").touch()
        with scratch_folder(tmp_path) as other:
            assert set(tmp_path.iterdir()) == {living, other}
    assert not list(tmp_path.iterdir())
