import time
from concurrent.futures import ThreadPoolExecutor

from qa.engine import convert, sources


def test_a_model_that_two_fetch_at_once_is_converted_once_and_both_get_it_whole(tmp_path, monkeypatch):
    written = []

    def write_slowly(_, target):
        written.append(target)
        with target.open("w") as file:
            time.sleep(0.3)
            file.write("weights")

    monkeypatch.setattr(sources, "download", lambda repository, name, folder: tmp_path / name)
    monkeypatch.setattr(convert, "_write_f16", write_slowly)
    source = sources.KNOWN_MODELS["smollm2-135m"]
    with ThreadPoolExecutor(2) as pool:
        got = list(pool.map(lambda _: sources.fetch(source, "F16", tmp_path).read_text(), range(2)))
    assert got == ["weights", "weights"]
    assert len(written) == 1
