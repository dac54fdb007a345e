use crate::harness::*;

const TABLE: &str = r#"
    <row r="3"><c r="B3" t="s"><v>0</v></c><c r="C3" t="inlineStr"><is><t>value </t></is></c><c r="D3" s="1"/></row>
    <row r="4"><c r="B4" t="inlineStr"><is><t>085</t></is></c><c r="C4" t="s"><v>1</v></c></row>
    <row r="5"><c r="B5" s="1"/></row>
    <row r="6"><c r="B6"><v>123456789012345</v></c><c r="C6"><f>0.1+0.2</f><v>0.30000000000000004</v></c></row>
    <row r="7"><c r="B7" s="1"><v>46389</v></c><c r="C7" s="2"><v>46389.520833333336</v></c></row>
    <row r="8"><c r="B8" s="3"><v>0.75</v></c></row>
    <row r="1048576"><c r="B1048576" t="b"><v>1</v></c><c r="C1048576" t="e"><v>#N/A</v></c></row>"#;

#[test]
fn cells_are_the_text_that_a_person_sees() {
    let rows = json!([
        { "id": "085", "value": "Zoë" },
        { "id": "123456789012345", "value": "0.3" },
        { "id": "2027-01-02", "value": "2027-01-02T12:30:00" },
        { "id": "18:00:00", "value": "" },
        { "id": "true", "value": "#N/A" },
    ]);
    let reader =
        |settings: &str| pipeline("Binary", &format!("{{ use: xlsx_to_json, message_type: Json, {settings} }}"), "");
    assert_eq!(reader("").one(workbook(TABLE)), rows.to_string());
    for column in ["A", "B", "C"] {
        let titled =
            workbook(&format!(r#"<row r="1"><c r="{column}1" t="inlineStr"><is><t>Prices</t></is></c></row>{TABLE}"#));
        reader("").fails(&titled, "row 1 does not name the columns of the rows below it; if there is a title above the header, set `skip_rows`");
        assert_eq!(reader("skip_rows: 1, sheet: prices").one(titled), rows.to_string());
    }
    assert_eq!(reader("sheet: Notes").one(workbook(TABLE)), "[]");
    reader("").fails(workbook_with_cover(TABLE, TABLE), r#""Notes" and "Prices" both hold something; set `sheet`"#);
    reader("sheet: Price").fails(workbook(TABLE), "did you mean `Prices`?");
    reader("").fails(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an old .xls file, or has a password");
    reader("").fails("id,value", "not an .xlsx file");
    reader("").fails(zip_of(&[("a", b"")]), "the workbook cannot be read");
}
