use crate::harness::*;

const CLEAN: &str = "id,name\n085,Zoë\n2,\"a, \"\"b\"\"\"\n";
const ROWS: &str = r#"[{"id":"085","name":"Zoë"},{"id":"2","name":"a, \"b\""}]"#;

fn reader(settings: &str) -> App {
    pipeline("Csv", &format!("{{ use: csv_to_json, message_type: Json, {settings} }}"), "")
}

#[test]
fn files_as_people_save_them_give_the_clean_rows() {
    let other = |delimiter: &str| CLEAN.replace(",", delimiter).replace(&format!("a{delimiter} "), "a, ");
    let saved = [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        format!("\n\n{}  \n\x1a", CLEAN.replace('\n', "\n\n")),
        format!(",\n{}", CLEAN.replace('\n', ",,\n,,,\n")),
        format!(";;\r\n{}", other(";")),
        other("\t"),
        other("; "),
        format!("sep=|\n{}", other("|")),
        CLEAN.replace("id,name", "\"id\" , name ").replace("2,", "2, "),
    ];
    let app = reader("");
    saved.iter().for_each(|text| assert_eq!(app.one(text), ROWS, "{text:?}"));
    let utf16: Vec<u8> = format!("\u{feff}{}", other("\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(app.one(utf16), ROWS);
    assert_eq!(app.one("a,b\r\n\"1\r\n2\",5\" pipe\r\n"), r#"[{"a":"1\r\n2","b":"5\" pipe"}]"#);
    assert_eq!(
        app.one("Name, first;Price\nAnn;1,5\nBo;2\n"),
        r#"[{"Name, first":"Ann","Price":"1,5"},{"Name, first":"Bo","Price":"2"}]"#
    );
    assert_eq!([app.one(""), app.one("id,name\n")], ["[]", "[]"]);
}

#[test]
fn what_is_ambiguous_names_the_line_and_the_setting() {
    let app = reader("");
    for title in ["Price list\n", "Price list,\n\n", "Price list;;\n", "Price list\nMade on Monday\n\n"] {
        let wide = "id,name,price\n1,a,2\n2,b,3\n";
        let wide = if title.contains(';') { wide.replace(',', ";") } else { wide.into() };
        app.fails(format!("{title}{wide}"), "line 1, \"Price list");
        app.fails(format!("{title}{wide}"), "set `skip_rows`");
    }
    app.fails(format!("Price list,\n{CLEAN}"), "set `skip_rows`");
    assert_eq!(reader("skip_rows: 2").one(format!("Price list; 2027\n\n{CLEAN}")), ROWS);
    app.fails("a,b;c\n1,2;3\n", "line 1 can be read with ';' or with ',' between its cells; set `delimiter`");
    app.fails("a|b\n1|2\n", "set `delimiter`");
    app.fails("a,a\n1,2\n", "two columns are called \"a\"; name them all with `columns`");
    app.fails("a,b\n1,2\n\n3\n", "Pipeline (csv_to_json): line 4: it has 1 cells, but there are 2 columns");
    app.fails("a,b\n1,\"2\n", "line 2: a quote is not closed");
    app.fails(b"id,name\n085,Zo\xeb\n", "line 2, column 7");
    app.fails(b"id,name\n085,Zo\xeb\n", "`encoding`");
}

#[test]
fn the_types_encoding_reads_and_writes() {
    let types = "message_types: { Old: { format: csv, encoding: windows-1252 } }";
    let app =
        pipeline("Old", "{ use: csv_to_json, message_type: Json }, { use: json_to_csv, message_type: Old }", types);
    assert_eq!(app.run(b"name\nZo\xeb\n").only().body.bytes()[..], b"name\r\nZo\xeb\r\n"[..]);
    app.fails("\u{feff}name\nŁ\n", "`Ł` cannot be written in windows-1252");
    let rows = pipeline("Old", "{ use: split }, { use: csv_to_json, message_type: Json }", types);
    assert_eq!(rows.one("\u{feff}name\nŁ\n"), r#"[{"name":"Ł"}]"#);
}

#[test]
fn settings_name_the_columns_and_the_elements() {
    assert_eq!(reader("header: false").one("1;2\n"), r#"[{"column1":"1","column2":"2"}]"#);
    assert_eq!(
        reader("header: false, columns: [a, b], delimiter: tab, quote: \"'\"").one("'1\t'\t2"),
        r#"[{"a":"1\t","b":"2"}]"#
    );
    let xml = pipeline("Csv", "{ use: csv_to_xml, root: List, namespace: 'urn:a', message_type: Xml }", "");
    assert_eq!(
        xml.one("unit price\n<1&\n"),
        r#"<List xmlns="urn:a"><Row><unit_x0020_price>&lt;1&amp;</unit_x0020_price></Row></List>"#
    );
    xml.fails("a\n\x01\n", "line 2: XML cannot hold the character U+0001");
    assert_contains(
        &pipeline_problems("{ use: csv_to_json, delimiter: ab }", ""),
        "components.0.delimiter: expected one ASCII",
    );
    assert_contains(&pipeline_problems("{ use: split, delimeter: ';' }", ""), "did you mean `delimiter`?");
}

#[test]
fn records_become_rows() {
    let app = pipeline("Json", "{ use: json_to_csv, line_ending: lf }", "");
    let records =
        r#"{"orders":[{"id":123456789012345678,"ship":{"city":"A,B"}},{"id":1.10,"tags":["x"],"ship":{"city":null}}]}"#;
    assert_eq!(app.one(records), "id,ship.city,tags\n123456789012345678,\"A,B\",\n1.10,,\"[\"\"x\"\"]\"\n");
    app.fails("[1]", "record 1: it is not an object");
    let chosen = pipeline(
        "Json",
        "{ use: json_to_csv, path: $.a, columns: ['y', x], delimiter: ';', byte_order_mark: true }",
        "",
    );
    assert_eq!(chosen.one(r#"{"a":[{"x":1,"z":2}],"b":0}"#), "\u{feff}y;x\r\n;1\r\n");
    let xml = pipeline("Xml", "{ use: xml_to_csv, line_ending: lf }", "");
    assert_eq!(
        xml.one("<r><o id='1'><to><city>A</city></to></o><o id='2'><n>x</n></o></r>"),
        "id,to.city,n\n1,A,\n2,,x\n"
    );
    xml.fails("<r><o><n>1</n><n>2</n></o></r>", "record 1: it has `n` more than once");
}

#[test]
fn a_formula_stays_text_unless_the_port_opts_out() {
    let records = r#"[{"=h":"=1+1"},{"=h":"-5"},{"=h":"@x"},{"=h":"+a,b"}]"#;
    let guarded = pipeline("Json", "{ use: json_to_csv, line_ending: lf }", "");
    assert_eq!(guarded.one(records), "'=h\n'=1+1\n-5\n'@x\n\"'+a,b\"\n");
    let mut document = pipeline_document("Json", "{ use: json_to_csv, line_ending: lf, label: csv }", "");
    document["ports"]["In"]["solicit"]["pipeline"] =
        json!({ "name": "P", "settings": { "csv": { "guard_formulas": false } } });
    assert_eq!(compile_with(document, patient()).unwrap().one(records), "=h\n=1+1\n-5\n@x\n\"+a,b\"\n");
}

#[test]
fn what_is_written_reads_back_and_noise_never_panics() {
    let mut random = fastrand::Rng::with_seed(4);
    let pieces = ["a", "é", ",", ";", "\t", "\"", "\n", "\r", " ", "1", "|", "sep="];
    let mut text =
        |most: usize| (0..random.usize(..most)).map(|_| *random.choice(&pieces).unwrap()).collect::<String>();
    let both = pipeline("Json", "{ use: json_to_csv }, { use: csv_to_json }", "");
    let (whole, by_row) = (reader(""), pipeline("Csv", "{ use: split }", ""));
    for _ in 0..500 {
        let rows: Vec<_> = (0..3).map(|_| json!({ "k": "x", "a": text(6), "b": text(6) })).collect();
        assert_eq!(both.one(json!(rows).to_string()), json!(rows).to_string());
        let noise = text(30);
        if let [read] = &whole.run(&noise).texts()[..] {
            assert_eq!(
                serde_json::from_str::<Vec<model::Json>>(read).unwrap().len(),
                by_row.all(&noise).len(),
                "{noise:?}"
            );
        }
    }
}
