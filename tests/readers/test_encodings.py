import pytest

from intake.readers import UnreadableFile

from .reading import issues, report
from .samples import CTRF, JUNIT

POLISH = "Title\nPay\nBłąd\n"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_other_bytes_are_refused_with_their_line_and_what_to_pass(end):
    file = ("Title\n" + "Pay\n" * 20_000 + "Błąd").replace("\n", end).encode("cp1250")
    with pytest.raises(UnreadableFile, match=r"Line 20002: .*not valid UTF-8.*--encoding"):
        issues(file)


@pytest.mark.parametrize("encoding", ["windows-1250", "ISO-8859-2", "utf-16le", "utf-16be"])
def test_the_encoding_given_is_needed_and_used(encoding):
    with pytest.raises(UnreadableFile, match="pass encoding"):
        issues(POLISH.encode(encoding))
    assert issues(POLISH.encode(encoding), encoding=encoding).values("title") == ["Pay", "Błąd"]


@pytest.mark.parametrize("marked", ["utf-8-sig", "utf-16"])
def test_a_mark_outranks_the_encoding_given(marked):
    assert issues(POLISH.encode(marked), encoding="windows-1252").values("title")[1] == "Błąd"


@pytest.mark.parametrize(("read", "text"), [(issues, "Title\nA"), (report, JUNIT)], ids=range(2))
@pytest.mark.parametrize("encoding", ["utf-16le", "utf-16be"])
def test_utf16_with_no_mark_is_not_taken_for_utf8(read, text, encoding):
    with pytest.raises(UnreadableFile, match="UTF-16 with no byte-order mark"):
        read(text.encode(encoding))


def test_the_replacement_character_is_valid_text():
    assert issues("Title\n\ufffd").values("title") == ["\ufffd"]


@pytest.mark.parametrize(
    ("declared", "real", "given"),
    [("Shift_JIS", "shift_jis", None), ("utf-16", "utf-8", None), ("latin1", "utf-8", "utf-8")],
)
def test_xmls_declaration(declared, real, given):
    xml = JUNIT.replace("UTF-8", declared).replace("adds crème", "追加")
    read = report(xml.encode(real), encoding=given)
    assert (read.records[0].title, read.warnings) == ("shop.Cart › 追加", [])


@pytest.mark.parametrize("text", [JUNIT, CTRF], ids=["junit", "ctrf"])
def test_a_stray_byte_in_a_report_is_replaced_with_a_warning(text):
    name = report(text).records[0].title.rpartition(" › ")[2].split()[0].encode()
    read = report(text.encode().replace(name, name + b"\xff", 1))
    assert "\ufffd" in read.records[0].title
    assert "not valid UTF-8" in read.warnings[0]
