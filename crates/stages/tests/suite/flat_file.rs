use model::Limits;

use crate::harness::*;

const LINES: &str = "child_delimiter_type='hex' child_delimiter='0xD 0xA' child_order='postfix'";
const MANY: &str = "maxOccurs='unbounded'";
const OPTIONAL: &str = "minOccurs='0'";

fn note(kind: &str, info: &str) -> String {
    format!("<annotation><appinfo><b:{kind}Info {info}/></appinfo></annotation>")
}

fn schema(info: &str, content: &str) -> String {
    let (xs, b) = ("http://www.w3.org/2001/XMLSchema", "http://schemas.microsoft.com/BizTalk/2003");
    format!(
        "<schema xmlns='{xs}' xmlns:b='{b}'>{}{content}</schema>",
        note("schema", &format!("standard='Flat File' {info}"))
    )
}

fn record(name: &str, occurs: &str, info: &str, children: &[String]) -> String {
    let (info, children) = (note("record", info), children.concat());
    format!(
        "<element name='{name}' {occurs}>{info}<complexType><sequence>{children}</sequence></complexType></element>"
    )
}

fn field(name: &str, more: &str, info: &str) -> String {
    format!("<element name='{name}' {more}>{}</element>", note("field", info))
}

fn fields(names: &str) -> Vec<String> {
    let one = |name: &str| field(name.trim_end_matches('?'), if name.ends_with('?') { OPTIONAL } else { "" }, "");
    names.split(' ').map(one).collect()
}

fn parted_by(delimiter: &str, more: &str) -> String {
    format!("child_delimiter_type='char' child_delimiter='{delimiter}' {more}")
}

fn lines(info: &str, records: &[String]) -> String {
    schema(info, &record("F", "", LINES, records))
}

fn with_schemas(from: &str, components: &str, schemas: &[(&str, &str)]) -> Result<App, String> {
    let mut document = pipeline_document(from, components, "variables: { Head: {} }");
    for (name, code) in schemas {
        document["schemas"][name] = json!({ "type": "xsd", "code": code });
    }
    compile_with(document, Limits::default())
}

fn reader(xsd: &str) -> App {
    with_schemas("Txt", "{ use: flat_file_to_xml, schema: S, message_type: Xml }", &[("S", xsd)]).unwrap()
}

fn writer(xsd: &str) -> App {
    with_schemas("Xml", "{ use: xml_to_flat_file, message_type: Txt }", &[("S", xsd)]).unwrap()
}

fn bare(xml: &str) -> &str {
    xml.strip_prefix(r#"<?xml version="1.0" encoding="utf-8"?>"#).unwrap()
}

#[track_caller]
fn both_ways(xsd: &str, text: &str, xml: &str) {
    assert_eq!(bare(&reader(xsd).one(text)), xml);
    assert_eq!(writer(xsd).one(xml), text);
}

fn people() -> String {
    lines("codepage='65001'", &[record("P", MANY, &parted_by(";", ""), &fields("a b c?"))])
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let xml = "<F><P><a>Zoë</a><b>&lt;&amp;</b><c>1</c></P><P><a></a><b>y</b><c></c></P></F>";
    both_ways(&people(), "Zoë;<&;1\r\n;y;\r\n", xml);
    let utf16: Vec<u8> = "\u{feff}Zoë;<&;1\r\n;y;".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        "Zoë;<&;1\n;y;",
        "Zoë;<&;1\n;;\n;y;\n;;\n",
        "\u{feff}Zoë;<&;1\r;y;\r",
        "\r\nZoë ;<&;1\r\n \r\n\r\n;y;\r\n\r\n\u{1a}",
        "Zoë;<&;1\r\n;y;\n",
    ];
    for file in saved.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        assert_eq!(bare(&reader(&people()).one(file)), xml, "{file:?}");
    }
    let latin = people().replace("65001", "1252");
    assert_eq!(bare(&reader(&latin).one(b"Zo\xeb;<&;1\r\n;y;")), xml);
    assert_eq!(writer(&latin).run(xml).only().body.bytes()[..4], *b"Zo\xeb;");
}

#[test]
fn a_file_that_does_not_fit_is_refused_with_its_place() {
    let app = reader(&people());
    app.fails("a;b\r\nc,d\r\n", "line 2, column 4: expected `;` and then P/b, but found the end of the file");
    app.fails("a;b;c;d\r\ne;f", "line 1, column 6: expected the end of P, but found `;d`");
    app.fails("a;\u{1}", "in the field b, XML cannot hold the character U+0001");
    app.fails("", "but found an empty file");
    app.fails(b"Zo\xeb;b", "byte 3 is not valid UTF-8");
    let row = schema("", &record("F", "", &parted_by(",", ""), &fields("a b")));
    reader(&row).fails("1,2,3", "expected the end of F, but found `,3`");
}

#[test]
fn tags_choose_among_nested_and_repeated_records() {
    let tagged = |name: &str, occurs: &str, names: &str| {
        record(name, occurs, &parted_by("|", &format!("tag_name='{name}'")), &fields(names))
    };
    let choice = format!("<choice {OPTIONAL} {MANY}>{}{}</choice>", tagged("L", "", "sku"), tagged("LN", "", "note"));
    let order = record("Order", MANY, &LINES.replace("postfix", "infix"), &[tagged("H", "", "id"), choice]);
    let xsd = lines("", &[order, tagged("T", OPTIONAL, "count")]);
    both_ways(
        &xsd,
        "H|1\r\nL|a\r\nLN|b\r\nL|c\r\nH|2\r\nT|2\r\n",
        "<F><Order><H><id>1</id></H><L><sku>a</sku></L><LN><note>b</note></LN><L><sku>c</sku></L></Order><Order><H><id>2</id></H></Order><T><count>2</count></T></F>",
    );
    reader(&xsd).fails("H|1\r\nX|a", "line 2, column 1: expected the tag `LN` of LN, or the tag `L` of L");
    writer(&xsd).fails("<F><Order><H/><X/></Order></F>", "/F/Order[1]: the schema has no place for X here");
}

#[test]
fn records_with_no_tag_leave_the_last_lines_to_what_follows() {
    let row = |name: &str, occurs: &str, more: &str| record(name, occurs, &parted_by(",", more), &fields("a b"));
    let xml = "<F><R><a>1</a><b>2</b></R><T><a>3</a><b>4</b></T></F>";
    both_ways(&lines("", &[row("R", MANY, ""), row("T", "", "")]), "1,2\r\n3,4\r\n", xml);
    let tagged = row("T", OPTIONAL, "tag_name='END' child_order='infix'");
    both_ways(&lines("", &[row("R", MANY, ""), tagged]), "1,2\r\nEND3,4\r\n", xml);
}

#[test]
fn positions_are_padded_and_counted_in_characters_or_bytes() {
    let columns = [
        field("name", "", "pos_offset='2' pos_length='4'"),
        field("sum", "type='int'", "pos_length='4' justification='right' pad_char_type='hex' pad_char='0x30'"),
        field("day", "type='date'", "pos_length='6' datetime_format='ddMMyy'"),
    ];
    let xsd = |info: &str| lines(info, &[record("R", MANY, "structure='positional' tag_name='R1'", &columns)]);
    let xml =
        "<F><R><name>Zoë</name><sum>120</sum><day>1955-01-31</day></R><R><name></name><sum>0</sum><day></day></R></F>";
    both_ways(&xsd(""), "R1Zoë 0120310155\r\nR1    0000      \r\n", xml);
    both_ways(&xsd("count_positions_by_byte='true'"), "R1Zoë0120310155\r\nR1    0000      \r\n", xml);
    let short = "R1Zoë 0120310155\r\nR1    0000\r\n";
    reader(&xsd("")).fails(short, "line 2, column 11: expected all 6 positions of day");
    assert_eq!(bare(&reader(&xsd("allow_early_termination='true'")).one(short)), xml);
    reader(&xsd("")).fails("R1Zoë 0120311355", "to be a date like ddMMyy");
    reader(&xsd("")).fails("R1Zoë 0120310155x", "expected the end of R");
    let long = "<F><R><name>Beatrix</name></R></F>";
    writer(&xsd("")).fails(long, r#"/F/R[1]/name: "Beatrix" is longer than its 4 positions"#);
    let cutting = with_schemas("Xml", "{ use: xml_to_flat_file, schema: S, truncate: true }", &[("S", &xsd(""))]);
    assert_eq!(cutting.unwrap().one(long), "R1Beat0000      \r\n");
}

#[test]
fn attributes_repeats_and_named_types_take_their_places() {
    let content = format!(
        "<complexType name='Row'><sequence>{}{}</sequence><attribute name='id'>{}</attribute></complexType><element name='F'>{}<complexType><sequence><element name='R' type='t:Row'>{}</element></sequence></complexType></element>",
        field("a", "", "sequence_number='1'"),
        field("n", MANY, "sequence_number='3' min_length_with_pad='2' justification='right'"),
        note("field", "sequence_number='2'"),
        note("record", LINES),
        note("record", "child_delimiter_type='default' repeating_delimiter_type='char' repeating_delimiter='^'"),
    );
    let xsd = schema("child_delimiter_type='char' default_child_delimiter='::'", &content);
    let xsd = xsd.replacen("<schema ", "<schema targetNamespace='urn:t' xmlns:t='urn:t' ", 1);
    both_ways(
        &xsd,
        "x:y::\"7:: 1^22\r\n",
        r#"<F xmlns="urn:t"><R xmlns="" id="&quot;7"><a>x:y</a><n>1</n><n>22</n></R></F>"#,
    );
}

/// The cases are those of Microsoft's "Delimiter Preservation and Suppression".
#[test]
fn empty_fields_keep_their_delimiters_as_the_record_says() {
    for (keeps, suppresses, text) in
        [(true, false, "Rec,,,Val,,"), (false, true, "Rec,Val"), (true, true, "Rec,,,Val"), (false, false, "Rec,Val,,")]
    {
        let info = format!(
            "tag_name='Rec' preserve_delimiter_for_empty_data='{keeps}' suppress_trailing_delimiters='{suppresses}'"
        );
        let xsd = schema("", &record("F", "", &parted_by(",", &info), &fields("a? b? c? d? e?")));
        assert_eq!(writer(&xsd).one("<F><a/><c>Val</c><d/></F>"), text);
    }
    let dropping = people().replace("codepage", "suppress_empty_nodes='true' codepage");
    assert_eq!(bare(&reader(&dropping).one(";y;")), "<F><P><b>y</b></P></F>");
    writer(&people()).fails("<F><P><a>x;y</a></P></F>", "holds `;`, and has no wrap or escape character");
}

#[test]
fn documents_between_a_header_and_a_trailer_are_a_split() {
    let one = |root: &str, more: &str, children: &[String]| {
        schema("", &record(root, "", LINES, &[record("R", "", &parted_by("|", more), children)]))
    };
    let (header, body) = (one("H", "", &fields("site")), one("B", "tag_name='E'", &fields("id")));
    let trailer = one("T", "", &[field("end", "default='EOF'", "")]);
    let schemas = [("H", &*header), ("B", &*body), ("T", &*trailer)];
    let frames = "schema: B, header_schema: H, trailer_schema: T";
    let there = format!("{{ use: flat_file_to_xml, {frames}, header_variable: Head, message_type: Xml }}");
    let back = format!("{there}, {{ use: xml_to_flat_file, {frames}, header: '{{{{Variable.Head}}}}' }}");
    let app = with_schemas("Txt", &back, &schemas).unwrap();
    assert_eq!(app.all("East\nE|1\nE|2\n99\n"), ["East\r\nE|1\r\nEOF\r\n", "East\r\nE|2\r\nEOF\r\n"]);
    assert_eq!(app.all("East\n99"), [""; 0]);
    app.fails("East\nE|1\nE|2\n", "the file does not end with the trailer T");
}

#[test]
fn a_schema_that_cannot_lay_out_a_file_is_refused_when_saving() {
    let problems =
        |xsd: &str| with_schemas("Txt", "{ use: flat_file_to_xml, schema: S }", &[("S", xsd)]).err().unwrap();
    assert_contains(&problems(&schema("", "<element name='F' type='string'/>")), "no root element with a `recordInfo`");
    assert_contains(&problems(&people().replace("65001", "37")), "the code page 37 is not supported");
    assert_contains(&problems(&people().replace("0xD 0xA", "CRLF")), "`CRLF`, which is not like `0xD 0xA`");
    let endless =
        lines("", &["<x:element xmlns='' xmlns:x='http://www.w3.org/2001/XMLSchema' minOccurs='0' ref='F'/>".into()]);
    assert_contains(&problems(&endless), "it contains itself");
}

#[test]
fn any_text_survives_wrapping_or_escaping_and_any_file_is_read_or_refused() {
    let quoted = ["a", "b"].map(|name| field(name, "", "wrap_char_type='char' wrap_char='\"'"));
    let wrapping = lines("", &[record("R", MANY, &parted_by(",", ""), &quoted)]);
    let escaping =
        lines("", &[record("R", MANY, &parted_by(",", r"escape_char_type='char' escape_char='\'"), &fields("a b"))]);
    let mut random = fastrand::Rng::with_seed(9);
    let mut text = |most: usize| -> String {
        (0..random.usize(..most)).filter_map(|_| random.choice([",", "\"", "\\", "\r", "\n", "é", "x", " "])).collect()
    };
    for xsd in [wrapping, escaping] {
        let (reader, writer) = (reader(&xsd), writer(&xsd));
        for _ in 0..150 {
            let mut cell = || (text(6) + ".").replace('\r', "&#13;");
            let xml = format!("<F><R><a>{}</a><b>{}</b></R><R><a>{}</a><b>.</b></R></F>", cell(), cell(), cell());
            assert_eq!(bare(&reader.one(writer.one(&xml))), xml);
            let results = reader.run(text(20));
            assert_eq!(results.errors.is_empty(), !results.sent.is_empty());
            assert!(results.texts().iter().all(|xml| xpath::parse_xml(xml, 9).is_ok()));
        }
    }
}

#[test]
fn a_component_can_be_for_some_types_and_roots_give_the_type() {
    let components = r#"{ use: classify, roots: { "urn:a#Batch": Batch, Note: Xml }, required: true },
        { use: split, when: 'Message.MessageType == "Batch"', message_type: Xml }"#;
    let app = pipeline("Binary", components, "message_types: { Batch: { format: xml } }");
    assert_eq!(app.all("<a:Batch xmlns:a='urn:a'><x/><y/></a:Batch>").len(), 2);
    assert_eq!(app.one("<Note><x/><y/></Note>"), "<Note><x/><y/></Note>");
    app.fails("<Batch/>", "the root element Batch is not among the `roots`");
}
