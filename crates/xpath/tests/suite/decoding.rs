use wharf_xpath::decode;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn each_source_of_the_encoding_outranks_the_next() {
    let latin = b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xE9</a>";
    let text = |bytes: &[u8], charset, xml, fallback| decode(bytes, charset, xml, fallback).unwrap().into_owned();
    assert_eq!(text("\u{FEFF}é".as_bytes(), Some("latin1"), false, None), "é");
    assert_eq!(text(&utf16("\u{FEFF}é", u16::to_le_bytes), Some("utf-8"), false, None), "é");
    assert!(text(latin, Some("windows-1251"), true, None).ends_with("<a>й</a>"));
    assert!(text(latin, None, true, Some("windows-1251")).ends_with("<a>é</a>"));
    assert!(text(latin, None, false, Some("windows-1251")).ends_with("<a>й</a>"));
    assert_eq!(text(&utf16("<a>é</a>", u16::to_be_bytes), None, true, None), "<a>é</a>");
    assert!(text("<?xml version='1.0' encoding='utf-16'?><a>é</a>".as_bytes(), None, true, None).ends_with("<a>é</a>"));
}

#[test]
fn errors_name_the_cause_and_the_place() {
    let error = |bytes: &[u8], charset| decode(bytes, charset, false, None).unwrap_err().to_string();
    assert_eq!(error(b"a\nb\xE9c", None), "byte 4 is not valid UTF-8 at line 2, column 2");
    assert_eq!(error(b"a", Some("klingon")), "unknown encoding \"klingon\" at line 1, column 1");
}
