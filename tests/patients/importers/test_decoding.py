import pytest

from patients.importers.decoding import decode


@pytest.mark.parametrize("text", ["50 µg", "José", "3 × 4 cm", "38 °C", "Herceptin®", "a\xa0b", "peau d’orange", "½"])
@pytest.mark.parametrize("line", ["P1,{}\n", "Dose {} daily.", "Annos {} – ¼ “päivässä”"])
def test_a_lone_sign_is_read_as_windows_writes_it(text, line):
    assert decode(line.format(text).encode("cp1252")) == line.format(text)


@pytest.mark.parametrize("encoding", ["mac_roman", "cp850", "cp1252", "utf-16-le", "utf-32"])
def test_finnish_is_read_however_excel_saved_it(encoding):
    text = "id;teksti\n1;Sädehoito alkaa, ja lääkitys jatkuu."
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("text", "charset"), [("400 µm", "IBM850"), ("Łódź", "iso-8859-2"), ("рак", "koi8-r"), ("乳癌", "shift_jis")]
)
def test_a_declared_charset_counts_unless_the_text_is_utf_8(text, charset):
    assert decode(text.encode(charset), charset) == decode(text.encode(), charset) == text


@pytest.mark.parametrize("charset", ["base64", "nonsense", "a\0", "utf-8", "us-ascii"])
def test_a_declaration_that_cannot_be_true_is_passed_over(charset):
    assert decode("Päivä".encode("cp1252"), charset) == "Päivä"
