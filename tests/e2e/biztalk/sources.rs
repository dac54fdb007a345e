//! Schemas, maps and pipelines, and files that are none of these.

use super::*;

fn text(path: &str, text: &str) -> (String, Vec<u8>) {
    (path.into(), text.into())
}

fn map(name: &str, call: &str, script: &str) -> (String, Vec<u8>) {
    let code = format!(
        "<xsl:stylesheet version='1.0' xmlns:xsl='http://www.w3.org/1999/XSL/Transform' xmlns:m='urn:schemas-microsoft-com:xslt'
            xmlns:u='http://schemas.microsoft.com/BizTalk/2003/userCSharp' xmlns:ScriptNS0='http://schemas.microsoft.com/BizTalk/2003/ScriptNS0'
            xmlns:ns1=\"http://www.w3.org/XML/1998/namespace\" exclude-result-prefixes=\"m u ns1 ScriptNS0\">
          <xsl:template match='/In'><Out ns1:lang='en'><xsl:value-of select='{call}'/></Out></xsl:template>
          <m:script language='C#' implements-prefix='u'><![CDATA[{script}]]></m:script></xsl:stylesheet>"
    );
    let classes = "<ExtensionObjects><ExtensionObject Namespace='http://schemas.microsoft.com/BizTalk/2003/ScriptNS0' ClassName='Rates.Table'/></ExtensionObjects>";
    let code = code.replace('"', "\"\"");
    text(
        &format!("{name}.btm.cs"),
        &format!(
            "namespace N {{ sealed class {name} {{ const string _strMap = @\"{code}\"; const string _strArgList = @\"{classes}\"; }} }}"
        ),
    )
}

#[test]
fn custom_code_is_named_and_binds_to_a_function() {
    let files = vec![
        map("Stock", "u:StringLeft(., 1)", "public string StringLeft(string str, string count) { return \"\"; }"),
        map("Edited", "u:StringLeft(., 1)", "public string StringLeft(string str, string count) { return \"}\"; }"),
        map("One", "u:MyConcat(.)", "/* public int Old() {} */ public string MyConcat(string a) { return a; }"),
        map("Two", "u:MyConcat(.)", "int seen = 0; public int MyConcat(string a) { return seen++; }"),
        map("Calls", "ScriptNS0:Rate(.)", ""),
    ];
    let import = upload(&idle_server(), &files);
    assert_contains(&line(&import, "N.Stock"), "converted: Its prefix ns1 stood for the reserved XML namespace");
    assert_contains(
        &line(&import, "N.Edited"),
        "unsupported: It calls the script method StringLeft. Write the function Edited_StringLeft",
    );
    assert_contains(&line(&import, "N.One"), "Write the function MyConcat");
    assert_contains(
        &line(&import, "N.Two"),
        "Write the function Two_MyConcat in JavaScript. Its script keeps seen between calls",
    );
    assert_contains(&line(&import, "N.Calls"), "It calls Rates.Table.Rate in an assembly. Write the function Rate");
    let document = &import["applications"][0]["document"];
    assert_contains(
        document["functions"]["MyConcat"]["code"].as_str().unwrap(),
        "//   public string MyConcat(string a) { return a; }",
    );
    assert_eq!([&document["maps"]["Two"]["source"], &document["maps"]["Two"]["target"]], ["In", "Out"]);
}

#[test]
fn a_port_that_needs_custom_code_is_disabled() {
    let import = upload(&idle_server(), &sample(|text| text.replace("userCSharp:StringUpperCase", "userCSharp:Shout")));
    let port = &import["applications"][0]["document"]["ports"]["FlatOrders"];
    assert_eq!(
        (&port["state"], &port["solicit"]["map"]["typed"]["FlatOrder"]),
        (&json!("disabled"), &json!("FlatToOrder"))
    );
    assert_contains(
        port["description"].as_str().unwrap(),
        "The map FlatToOrder is not ready. It calls the extension Shout. Write the function Shout",
    );
}

#[test]
fn a_damaged_or_unknown_file_is_a_line_and_stops_nothing() {
    let mut files = sample(|text| {
        text.replace(r#"<xs:element name="Id" type="xs:string" />"#, r#"<xs:element name="Id" type="xs:none" />"#)
    });
    files.extend([
        text("Cut.xsd", "<xs:schema"),
        ("Noise.btp".into(), vec![0xc3, 0x28]),
        text("App.msi", ""),
        text("Harbour.Orders/Flow.odx", ""),
        text("Harbour.Orders/Drawn.btm", "<mapsource/>"),
        text("../../Up.xsd", "<schema xmlns='http://www.w3.org/2001/XMLSchema'/>"),
    ]);
    let wharf = idle_server();
    let import = upload(&wharf, &files);
    for (name, expected) in [
        ("Cut.xsd", "unsupported: It is not well-formed XML"),
        ("Noise.btp", "unsupported: It cannot be read as text"),
        ("App.msi", "unsupported: An installer is not opened"),
        ("Harbour.Orders.Flow", "unsupported: Orchestrations do not run here"),
        ("Harbour.Orders.Drawn", "unsupported: It has not been compiled"),
        ("Harbour.Orders.FlatOrder", "unsupported: It is left out: this is not a valid XSD"),
        ("Orders/FlatOrders", "unsupported: Its `solicit.pipeline` is left out"),
        ("Orders/XmlOrders", "converted"),
    ] {
        assert_contains(&line(&import, name), expected);
    }
    let document = &import["applications"][0]["document"];
    assert_eq!(document["schemas"]["Up"]["file"], "schemas/Up.xsd");
    wharf.api("PUT", "/applications/Harbour", document).expect(200);
}

#[test]
fn whatever_is_cut_out_of_the_sample_the_rest_can_be_saved_with_all_its_ports() {
    let (wharf, random) = (idle_server(), std::cell::RefCell::new(fastrand::Rng::with_seed(9)));
    for _ in 0..25 {
        let blank = |text: String| {
            let mut parts: Vec<_> = text.split('"').collect();
            let values = (5..parts.len()).step_by(2).filter(|_| random.borrow_mut().u8(..12) == 0).collect::<Vec<_>>();
            values.into_iter().for_each(|at| parts[at] = ["", "x", "{{a}}", "a/b"][random.borrow_mut().usize(..4)]);
            parts.join("\"")
        };
        let import = upload(&wharf, &sample(blank));
        let applications = import["applications"].as_array().unwrap();
        for application in applications {
            let path = format!("/applications/{}/check", application["name"].as_str().unwrap());
            assert_eq!(wharf.api("POST", &path, &application["document"]).json()["problems"], json!([]));
        }
        assert_eq!(applications[0]["document"]["ports"].as_object().unwrap().len(), 7);
    }
}
