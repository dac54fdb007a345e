use crate::harness::*;

fn sheet(inside: &str) -> String {
    format!(
        "<xsl:stylesheet version='3.0' xmlns:xsl='http://www.w3.org/1999/XSL/Transform' xmlns:wharf='urn:wharf'
        xmlns:xs='http://www.w3.org/2001/XMLSchema' exclude-result-prefixes='#all' expand-text='yes'>{inside}</xsl:stylesheet>"
    )
}

fn text_map(from: &str, top: &str, body: &str, rest: &str) -> Result<App, String> {
    let code = sheet(&format!("{top}<xsl:output method='text'/><xsl:template match='/'>{body}</xsl:template>"));
    compile_with(map_document("xslt", [from, "Txt"], &code, rest), impatient())
}

#[test]
fn bindings_and_functions_keep_their_shapes() {
    let rest = "
        message_types: { Order: { format: json, promotions: { Skus: /sku, To: /to, Price: /price } } }
        functions: { kinds: { code: 'const kinds = (...all) => JSON.stringify(all)' }, list: { code: 'const list = () => [1.5, 2]' } }
        maps: { M: { bindings: { skus: '{{Promoted.Skus}}', to: '{{Promoted.To}}', price: '{{Promoted.Price}}', n: 2, none: '{{Split.Index}}' } } }";
    let top = "<xsl:param name='skus'/><xsl:param name='to'/><xsl:param name='price'/><xsl:param name='n' as='xs:integer'/><xsl:param name='none' select='9'/>";
    let body = "{count($skus)} {$to/city} {$price} {$n + $none} {sum(wharf:list())} {wharf:kinds(/sku, /price, /to, 1 = 1, (), map{'a': 1})}";
    let result =
        text_map("Order", top, body, rest).unwrap().one(r#"{"sku":["a","b"],"to":{"city":"Oslo"},"price":1.10}"#);
    assert_eq!(result, r#"2 Oslo 1.10 11 3.5 [["a","b"],1.1,{"city":"Oslo"},true,null,{"a":1}]"#);
    assert_contains(
        &text_map("Order", "", "", rest).err().unwrap(),
        "bindings.skus: the stylesheet has no xsl:param `skus`",
    );
    assert_contains(&text_map("Txt", "", "{wharf:absent()}", "").err().unwrap(), "XPST0017");
}

#[test]
fn text_is_one_node_and_the_clock_is_the_runs() {
    assert_eq!(text_map("Csv", "", "{count(/text())} {.} {wharf:body()}", "").unwrap().one("a,<b"), "1 a,<b a,<b");
    let app = text_map("Txt", "", "{current-dateTime()}", "").unwrap();
    let dry_run = DryRun { now: "2030-05-06T07:08:09Z".parse().unwrap(), ..DryRun::new(&app.0) };
    let report =
        dry_run.run(Start::Received { port: "In".into(), payload: payload("") }, &mut |_, _| Ok(payload(""))).unwrap();
    assert_eq!(text_of(&report.runs[0].outcome.message), "2030-05-06T07:08:09Z");
}

#[test]
fn it_reads_the_applications_artifacts_and_nothing_else() {
    let library = sheet("<xsl:template name='greet'>{$who} {document('../data/codes.xml')/codes/@é}</xsl:template>");
    let rest = json!({ "maps": {
        "M": { "file": "maps/main.xsl" },
        "Library": { "language": "xslt", "file": "maps/lib/common.xsl", "code": library },
        "Codes": { "language": "xslt", "file": "maps/data/codes.xml", "code": "<?xml version='1.0' encoding='latin1'?><codes é='ok'/>" },
    } });
    let top = "<xsl:include href='lib/common.xsl'/><xsl:variable name='who' select='1'/>";
    assert_eq!(text_map("Txt", top, "<xsl:call-template name='greet'/>", &rest.to_string()).unwrap().one(""), "1 ok");

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "<a/>").unwrap();
    for function in ["doc", "unparsed-text"] {
        let app = text_map("Txt", "", &format!("{{{function}(.)}}"), "").unwrap();
        app.fails(format!("file://{}", file.path().display()), "is not an artifact of this Application");
    }
    assert_contains(
        &text_map("Txt", "<xsl:import href='x.xsl'/>", "", "").err().unwrap(),
        "`x.xsl` is not an artifact",
    );
}

#[test]
fn output_must_fit_the_target() {
    let map =
        |to, inside: &str| compile_with(map_document("xslt", ["Xml", to], &sheet(inside), ""), impatient()).unwrap();
    let copy = "<xsl:template match='/'><xsl:copy-of select='*/*'/></xsl:template>";
    map("Xml", copy).fails("<r><a/><b/></r>", "in the stylesheet's output, the body cannot be read as XML");
    map("Json", copy).fails("<r><a/></r>", "needs `xsl:output` with the method json or text");
    let latin = map("Xml", &format!("<xsl:output encoding='ISO-8859-1'/>{copy}")).run("<r><a>é</a></r>").only();
    assert!(latin.body.bytes().ends_with(b"<a>\xe9</a>"));
    let json = "<xsl:output method='json'/><xsl:template match='/'><xsl:sequence select=\"map{'a': string(r)}\"/></xsl:template>";
    assert_eq!(map("Json", json).one("<r>\"</r>"), r#"{"a":"\""}"#);
    let endless =
        "<xsl:template match='/'><a>{count((1 to 9999999) ! count((1 to 9999999)[. mod 7 = 0]))}</a></xsl:template>";
    map("Xml", endless).fails("<r/>", "Map (M): it ran for longer than the `run_time` limit");
}

#[test]
fn a_call_to_a_script_finds_the_function_of_its_name() {
    let rest = "functions: {
        Tag: { code: 'const Tag = (text) => `any ${text}`' },
        M_Tag: { code: 'const M_Tag = (text, none) => `own ${text}${none}`' },
        StringSize: { code: 'const StringSize = () => -1' } }";
    let body = "<xsl:value-of xmlns:u='http://schemas.microsoft.com/BizTalk/2003/userCSharp'
        select='u:Tag(/r/*, /r/none), u:StringSize(1), u:StringLeft(123, 2)'/>";
    assert_eq!(text_map("Xml", "", body, rest).unwrap().one("<r><a><b>1</b></a><a>2</a></r>"), "own 1 -1 12");
}
