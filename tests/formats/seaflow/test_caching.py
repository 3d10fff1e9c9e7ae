from phytostream.formats.seaflow.caching import FileCache


def test_a_file_is_read_again_only_once_it_has_changed_or_been_forgotten(save):
    texts_read = []

    def read(path):
        texts_read.append(path.read_text())
        return texts_read[-1]

    cache = FileCache(read, files=2)
    first, second, third = (save(name, name) for name in "abc")
    assert [cache.get(path) for path in (first, second, first)] == ["a", "b", "a"]
    save("b grown", "b")
    assert [cache.get(path) for path in (second, first, third, first)] == ["b grown", "a", "c", "a"]
    assert texts_read == ["a", "b", "b grown", "c", "a"]
