use crate::harness::*;

#[test]
fn xml_becomes_json_with_no_guessed_types() {
    let app = pipeline("Xml", "{ use: xml_to_json, arrays: [Order/Line], message_type: Json }", "");
    let order = r#"<o:Order xmlns:o="urn:o" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" id="085">
        <Line><Qty unit="m">1.10</Qty><Line>true</Line></Line><Note xsi:nil="true"/><Tag/><X/><Tag> </Tag></o:Order>"#;
    let json = r##"{"Order":{"@id":"085","Line":[{"Qty":{"@unit":"m","#text":"1.10"},"Line":"true"}],"Note":null,"Tag":[""," "],"X":""}}"##;
    assert_eq!(app.one(order), json);
    assert_eq!(app.one(format!("\u{feff}{order}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), json);
    assert_eq!(app.one(b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>"), r#"{"a":"é"}"#);
    let stated =
        model::adapter::Payload { content_type: Some("text/xml; charset=latin1".into()), ..payload(b"<a>\xe9</a>") };
    assert_eq!(app.receive(stated).texts(), [r#"{"a":"é"}"#]);
    app.fails(
        "<a>\n<b></a>",
        "Pipeline (xml_to_json): the body cannot be read as XML: expected the end tag </b> at line 2",
    );
}

#[test]
fn a_schema_keeps_a_list_of_one_a_list() {
    let rest = r#"
        message_types: { Order: { format: xml, schema: S } }
        schemas:
          S:
            type: xsd
            code: |
              <xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
                <xs:complexType name="Base"><xs:sequence><xs:element ref="Line" maxOccurs="9"/></xs:sequence></xs:complexType>
                <xs:group name="Notes"><xs:choice><xs:element name="Note"/><xs:element name="Memo"/></xs:choice></xs:group>
                <xs:element name="Line"><xs:complexType><xs:sequence>
                  <xs:element name="Note"/><xs:element name="Parts" type="Base"/>
                </xs:sequence></xs:complexType></xs:element>
                <xs:element name="Order"><xs:complexType><xs:complexContent><xs:extension base="Base">
                  <xs:sequence><xs:group ref="Notes" maxOccurs="unbounded"/></xs:sequence>
                </xs:extension></xs:complexContent></xs:complexType></xs:element>
              </xs:schema>"#;
    let order = "<Order><Line><Note>a</Note><Parts> </Parts></Line><Note>b</Note></Order>";
    let inside = r#"{"Line":[{"Note":"a","Parts":{}}],"Note":["b"]}"#;
    assert_eq!(
        pipeline("Order", "{ use: xml_to_json, message_type: Json }", rest).one(order),
        format!(r#"{{"Order":{inside}}}"#)
    );
    assert_eq!(pipeline("Xml", "{ use: xml_to_json, schema: S, keep_root: false }", rest).one(order), inside);
}

#[test]
fn json_becomes_xml() {
    let app = pipeline("Json", "{ use: json_to_xml, message_type: Xml }", "");
    let json = r##"{"O":{"a b":[1.10,[2]],"@id":"\"<\n","no":null,"t":{"#text":"a&b\r"},"e":[]}}"##;
    let xml = r#"<O id="&quot;&lt;&#10;"><a_x0020_b>1.10</a_x0020_b><a_x0020_b><item>2</item></a_x0020_b><t>a&amp;b&#13;</t></O>"#;
    assert_eq!([app.one(json), app.one(format!("\u{feff}{json}"))], [xml, xml]);
    app.fails(r#"{"a":1,"b":2}"#, "give it a `root`");
    app.fails(r#"{"a":{"b":"\u0000"}}"#, "/a/b: XML cannot hold the character U+0000");
    let rooted = pipeline("Json", "{ use: json_to_xml, root: R, namespace: 'urn:r' }", "");
    assert_eq!(rooted.one("[1]"), r#"<R xmlns="urn:r"><item>1</item></R>"#);
}

#[test]
fn soap_wraps_and_unwraps() {
    let wrap = "{ use: envelope, format: soap11, header: '<Id>{{Constant.Id}}</Id>' }";
    let sent =
        pipeline("Xml", wrap, "constants: { Id: 'a&b' }").run("<?xml version='1.0'?><q xmlns='urn:q'>1</q>").only();
    let envelope = r#"<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/"><soap:Header><Id>a&amp;b</Id></soap:Header><soap:Body><q xmlns="urn:q">1</q></soap:Body></soap:Envelope>"#;
    assert_eq!((&*text_of(&sent), sent.body.content_type().unwrap().as_str()), (envelope, "text/xml; charset=utf-8"));
    let newer = pipeline("Xml", "{ use: envelope, format: soap12, soap_action: 'urn:go' }", "").run("<q/>").only();
    assert_eq!(newer.body.content_type().unwrap(), r#"application/soap+xml; charset=utf-8; action="urn:go""#);

    let unwrap = pipeline("Xml", "{ use: envelope, action: unwrap }", "");
    assert_contains(&unwrap.one(envelope), r#"xmlns="urn:q""#);
    assert_eq!(unwrap.one(text_of(&newer)), r#"<q xmlns:soap="http://www.w3.org/2003/05/soap-envelope"/>"#);
    pipeline("Xml", "{ use: envelope, action: unwrap, format: soap12 }", "")
        .fails(envelope, "is not a SOAP 1.2 envelope");
    let fault = |inside: &str, of: &str| {
        of.replace(r#"<q xmlns="urn:q">1</q>"#, "<q/>").replace("<q/>", &format!("<soap:Fault>{inside}</soap:Fault>"))
    };
    let old = fault("<faultcode>soap:Client</faultcode><faultstring>No</faultstring>", envelope);
    unwrap.fails(&old, "SOAP Fault: soap:Client: No");
    let new = "<soap:Code><soap:Value>soap:Sender</soap:Value></soap:Code><soap:Reason><soap:Text>Never</soap:Text></soap:Reason>";
    unwrap.fails(fault(new, &text_of(&newer)), "SOAP Fault: soap:Sender: Never");
    assert!(
        pipeline("Xml", "{ use: envelope, action: unwrap, keep_faults: true }", "").one(old).starts_with("<soap:Fault")
    );
}

#[test]
fn other_envelopes_are_a_template_and_a_path() {
    let wrap = r#"{ use: envelope, template: '{"v": 1, "data": {{Message.Body}}}' }"#;
    assert_eq!(pipeline("Json", wrap, "").one(r#"{"a":1.10}"#), r#"{"v": 1, "data": {"a":1.10}}"#);
    let unwrap = pipeline("Json", "{ use: envelope, action: unwrap, path: $.data }", "");
    assert_eq!([unwrap.one(r#"{"data":{"a":1.10}}"#), unwrap.one(r#"{"data":[1,2]}"#)], [r#"{"a":1.10}"#, "[1,2]"]);
    unwrap.fails("{}", "finds 0 values");
    assert_contains(&pipeline_problems("{ use: envelope }", ""), "needs a `format` or a `template`");
}

#[test]
fn only_the_root_is_in_the_namespace_if_the_rest_is_unqualified() {
    let app = pipeline("Json", "{ use: json_to_xml, root: R, namespace: 'urn:r', unqualified: true }", "");
    assert_eq!(app.one(r#"{"a":"</"}"#), r#"<ns0:R xmlns:ns0="urn:r"><a>&lt;/</a></ns0:R>"#);
}
