use crate::harness::*;

fn xsd(namespace: &str, inside: &str) -> String {
    let target = if namespace.is_empty() { String::new() } else { format!("targetNamespace='{namespace}'") };
    format!(
        "<?xml version='1.0' encoding='utf-16'?><xs:schema xmlns:xs='http://www.w3.org/2001/XMLSchema' xmlns:o='urn:o' xmlns:t='urn:t' {target}>{inside}</xs:schema>"
    )
}

fn validating(from: &str, schemas: model::Json) -> Result<App, String> {
    let mut document = pipeline_document(from, "{ use: validate, schema: Main }", "");
    document["schemas"] = schemas;
    compile_with(document, patient())
}

#[test]
fn an_xsd_imports_and_includes_the_applications_own() {
    let code = "<xs:simpleType name='Code'><xs:restriction base='xs:string'><xs:pattern value='[A-Z]{3}'/></xs:restriction></xs:simpleType>";
    let line = "<xs:complexType name='Line'><xs:attribute name='code' type='t:Code'/><xs:attribute name='qty' type='o:Qty'/></xs:complexType>";
    for location in [
        "schemaLocation='../common/types.xsd'",
        "schemaLocation='https://example.com/v1/types.xsd'",
        "schemaLocation='Some.Type'",
        "",
    ] {
        let main = format!(
            "<xs:import namespace='urn:t' {location}/><xs:include schemaLocation='.\\line%20part.xsd'/>
            <xs:simpleType name='Qty'><xs:restriction base='xs:positiveInteger'/></xs:simpleType>
            <xs:element name='Order'><xs:complexType><xs:sequence><xs:element name='Line' type='o:Line' maxOccurs='9'/></xs:sequence></xs:complexType></xs:element>"
        );
        let app = validating(
            "Xml",
            json!({
                "Main": { "type": "xsd", "file": "orders/main.xsd", "code": xsd("urn:o", &main) },
                "Part": { "type": "xsd", "file": "orders/line part.xsd", "code": xsd("urn:o", &format!("<xs:import namespace='urn:t'/>{line}")) },
                "Common": { "type": "xsd", "file": "common/types.xsd", "code": xsd("urn:t", code) },
            }),
        );
        let app = app.unwrap_or_else(|problems| panic!("{location}: {problems}"));
        let order =
            |second: &str| format!("<o:Order xmlns:o='urn:o'><Line code='EUR' qty='1'/><Line {second}/></o:Order>");
        assert_eq!(app.one(order("")), order(""));
        app.fails(order("code='eur'"), "Pipeline (validate): the message breaks the schema Main: at /Order/Line[2]");
        app.fails(order("code='eur'"), "cvc-pattern-valid");
        app.fails(order("qty='0'"), "/Order/Line[2]");
    }
}

#[test]
fn an_xsd_reads_every_encoding_and_refuses_what_it_does_not_declare() {
    let only = "<xs:element name='a'><xs:simpleType><xs:restriction base='xs:string'><xs:enumeration value='é'/></xs:restriction></xs:simpleType></xs:element>
        <xs:element name='r'><xs:complexType><xs:attribute name='n' type='xs:int'/><xs:assert test='@n lt 5'/></xs:complexType></xs:element>";
    let app = validating("Xml", json!({ "Main": { "type": "xsd", "code": xsd("", only) } })).unwrap();
    let latin = b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>";
    assert_eq!(app.run(latin).only().body.bytes()[..], latin[..]);
    app.one("\u{feff}<a>é</a>".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    app.one("<!DOCTYPE a [<!ENTITY e 'é'>]><a>&e;</a>");
    app.one("<r n='4'/>");
    app.fails("<r n='5'/>", "cvc-assertion");
    app.fails("<b/>", "breaks the schema");
    app.fails("<a xmlns='urn:other'>é</a>", "breaks the schema");
    app.fails("<a>\n", "is not closed at line 2");
    app.fails("", "cannot be read as XML");
}

#[test]
fn no_schema_reads_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let (part, other) = (folder.path().join("part.xsd"), folder.path().join("part.json"));
    std::fs::write(&part, xsd("", "<xs:element name='b'/>").replace("utf-16", "utf-8")).unwrap();
    std::fs::write(&other, "{}").unwrap();
    for address in [part.display().to_string(), format!("file://{}", part.display())] {
        let main = xsd("", &format!("<xs:include schemaLocation='{address}'/>"));
        let problems = validating("Xml", json!({ "Main": { "type": "xsd", "code": main } })).err().unwrap();
        assert_contains(&problems, "part.xsd` is not an artifact of this Application");
        let app =
            validating("Xml", json!({ "Main": { "type": "xsd", "code": xsd("", "<xs:element name='a'/>") } })).unwrap();
        let hinted = format!(
            "<b xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance' xsi:noNamespaceSchemaLocation='{address}'/>"
        );
        app.fails(hinted, "breaks the schema");
    }
    let main = json!({ "$ref": format!("file://{}", other.display()) }).to_string();
    let problems = validating("Json", json!({ "Main": { "type": "json_schema", "code": main } })).err().unwrap();
    assert_contains(&problems, "part.json` is not an artifact of this Application");
}

#[test]
fn a_json_schema_refers_to_others_by_file_name_or_id() {
    let main = json!({
        "required": ["id"],
        "properties": { "lines": { "items": { "$ref": "line.json" } }, "on": { "$ref": "urn:day" }, "n": { "$ref": "Line#/properties/price" } },
    });
    let app = validating(
        "Json",
        json!({
            "Main": { "type": "json_schema", "file": "schemas/main.json", "code": main.to_string() },
            "Line": { "type": "json_schema", "file": "schemas/line.json", "code": r#"{"properties": {"price": {"multipleOf": 0.01}}}"# },
            "Day": { "type": "json_schema", "code": r#"{"$id": "urn:day", "format": "date"}"# },
        }),
    );
    let app = app.unwrap_or_else(|problems| panic!("{problems}"));
    let good = "\u{feff}{\"id\":123456789012345678,\"lines\":[{\"price\":1.10},{\"price\":19.99}],\"on\":\"2027-01-02\",\"n\":0.07}";
    assert_eq!(app.one(good), good);
    app.fails(r#"{"id":1,"lines":[{},{"price":1.001}]}"#, "at /lines/1/price: 1.001 is not a multiple of 0.01");
    app.fails(r#"{"on":"02/01/2027"}"#, "at /: \"id\" is a required property");
    app.fails(r#"{"on":"02/01/2027"}"#, "at /on");
}

#[test]
fn a_broken_schema_is_a_problem_when_saving() {
    let problem =
        |kind: &str, code: &str| validating("Xml", json!({ "Main": { "type": kind, "code": code } })).err().unwrap();
    assert_contains(
        &problem("xsd", &xsd("", "<xs:element name='a' type='Missing'/>")),
        "schemas.Main.code: this is not a valid XSD",
    );
    assert_contains(&problem("xsd", "<a/>"), "not `xs:schema`");
    assert_contains(&problem("json_schema", r#"{"type": "text"}"#), "not a valid JSON Schema: /type");
    assert_contains(&problem("json_schema", "{"), "not valid JSON");
}

/// The quick screen stands aside for a schema with conditional parts, so the same one with such a mark is the judge.
#[test]
fn the_quick_screen_passes_nothing_that_the_full_validator_refuses() {
    let simple = |name: &str, base: &str, facets: &[(&str, &str)]| {
        let facets: String = facets.iter().map(|(facet, value)| format!("<xs:{facet} value='{value}'/>")).collect();
        format!("<xs:simpleType name='{name}'><xs:restriction base='{base}'>{facets}</xs:restriction></xs:simpleType>")
    };
    let own = [
        simple("Code", "xs:token", &[("pattern", r"[A-Z]{2}\d?"), ("pattern", r"[^a-z ]\.-?.")]),
        simple("Short", "xs:string", &[("minLength", "1"), ("maxLength", "3")]),
        simple("Pick", "o:Short", &[("enumeration", "a b"), ("enumeration", "1")]),
        simple(
            "Money",
            "xs:decimal",
            &[("minExclusive", "0"), ("maxInclusive", "127.5"), ("totalDigits", "3"), ("fractionDigits", "2")],
        ),
        simple("Small", "xs:int", &[("minInclusive", "-1"), ("maxExclusive", "128")]),
    ];
    let built_in = "string token normalizedString boolean decimal double date time dateTime integer byte unsignedByte positiveInteger";
    let types: Vec<_> = built_in
        .split(' ')
        .map(|name| format!("xs:{name}"))
        .chain(["Code", "Short", "Pick", "Money", "Small"].map(|name| format!("o:{name}")))
        .collect();
    let leaves: String =
        types.iter().enumerate().map(|(n, kind)| format!("<xs:element name='v{n}' type='{kind}'/>")).collect();
    let inside = format!(
        "{}{leaves}<xs:attributeGroup name='Marks'><xs:attribute name='id' type='o:Small' use='required'/><xs:attribute name='f' type='xs:string' fixed='1'/></xs:attributeGroup>
        <xs:group name='Pair'><xs:sequence><xs:element name='a' type='o:Base' minOccurs='0'/><xs:element name='b' type='o:Sized' maxOccurs='2'/></xs:sequence></xs:group>
        <xs:complexType name='Base'><xs:choice minOccurs='0' maxOccurs='2'><xs:group ref='o:Pair'/><xs:element name='c'><xs:complexType/></xs:element></xs:choice></xs:complexType>
        <xs:complexType name='Sized'><xs:simpleContent><xs:extension base='o:Pick'><xs:attributeGroup ref='o:Marks'/></xs:extension></xs:simpleContent></xs:complexType>
        <xs:element name='r'><xs:complexType><xs:complexContent><xs:extension base='o:Base'><xs:sequence>
          <xs:element name='d' minOccurs='0'><xs:complexType><xs:all><xs:element name='c' type='xs:string'/><xs:element name='a' type='xs:string' minOccurs='0'/></xs:all></xs:complexType></xs:element>
        </xs:sequence></xs:extension></xs:complexContent></xs:complexType></xs:element>",
        own.concat()
    );
    let mark = "<xs:element name='z' xmlns:vc='http://www.w3.org/2007/XMLSchema-versioning' vc:minVersion='1.0'/>";
    let [screened, full] = [inside.clone(), inside + mark]
        .map(|inside| validating("Xml", json!({ "Main": { "type": "xsd", "code": xsd("urn:o", &inside) } })).unwrap());
    let mut verdicts = [0, 0];
    let mut compare = |document: String| {
        let [quick, judged] = [&screened, &full].map(|app| app.run(&document).errors.is_empty());
        assert_eq!(quick, judged, "{document}");
        verdicts[usize::from(judged)] += 1;
    };

    let values = "|1|0|-0|-1|-2|+1|01|127|128|255|256|1.|.5|0.05|0.005|1.50|127.5|127.51|12.34|1e3| 1|a b|a  b|a\tb|abcd|é€𝄞|true|True|AB|AB1|AB12|ab|AB٣|\
        7.-x|7.\n|2030-02-28|2030-02-29|2032-02-29Z|0000-01-01|2030-13-01|2030-1-01|2030-01-01+13:59|2030-01-01+14:01|2030-01-01-01:60|2030-01-01ZZ|\
        23:59:59.5Z|24:00:01|12:60:00|12:00:60|12:00:00.|12:00|2030-01-31T09:30:00-05:00|2030-01-31T09:30|2030-01-32T09:30:00|99999999999999999999";
    for (n, value) in (0..types.len()).flat_map(|n| values.split('|').map(move |value| (n, value))) {
        compare(format!("<o:v{n} xmlns:o='urn:o'>{value}</o:v{n}>"));
    }
    fn content(random: &mut fastrand::Rng, depth: u32) -> String {
        let piece = |_| match random.u8(..if depth == 0 { 16 } else { 20 }) {
            0..=5 => "<b id='1'>1</b>".into(),
            6..=8 => "<c/>".into(),
            9..=10 => random.choice([" ", "<!-- -->", "<?c?>", "<d><a/><c/></d>", "<d><c/></d>"]).unwrap().into(),
            11..=12 => {
                let odd = [
                    "x",
                    "<c> </c>",
                    "<o:c/>",
                    "<b>1</b>",
                    "<b id='1' f='2'>1</b>",
                    "<b f='1' id='128'>1</b>",
                    "<b id='1' x=''>1</b>",
                ];
                random
                    .choice(
                        odd.iter()
                            .chain(&["<b id='1'>1<c/></b>", "<d><c/><a/><c/></d>", "<d><a/></d>"])
                            .collect::<Vec<_>>(),
                    )
                    .unwrap()
                    .to_string()
            }
            13..=15 => String::new(),
            _ => format!("<a>{}</a>", content(random, depth - 1)),
        };
        (0..4).map(piece).collect()
    }
    let mut random = fastrand::Rng::with_seed(1);
    (0..1500).for_each(|_| compare(format!("<o:r xmlns:o='urn:o'>{}</o:r>", content(&mut random, 2))));
    assert!(verdicts.iter().all(|count| *count > 400), "{verdicts:?}");
}
