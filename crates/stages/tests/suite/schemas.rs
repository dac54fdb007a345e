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
