//! `csv_to_json` and `csv_to_xml`.

use model::Setup;
use model::document::Format;

use super::convert::check_element_name;
use super::{Component, Emitted, with_dialect};
use crate::formats::csv::{Dialect, line_of};
use crate::formats::table::{RowWriter, XmlNames};

with_dialect! {
    /// Converts CSV to an array of objects keyed by the header, with every value as text. A malformed row fails the
    /// message; put a `split` first to let it fail alone.
    struct CsvToJson {
        /// Names for the columns, in place of the header's. With neither, they are `column1`, `column2` and so on.
        columns: Option<Vec<String>>,
    }
}

with_dialect! {
    /// Converts CSV to XML, with an element for each row and one in that for each cell.
    struct CsvToXml {
        /// The name of the root element. `Rows` if left out.
        root: Option<String>,
        /// The name of each row's element. `Row` if left out.
        row: Option<String>,
        /// The namespace of every element.
        namespace: Option<String>,
        /// Names for the columns, in place of the header's. With neither, they are `column1`, `column2` and so on.
        columns: Option<Vec<String>>,
    }
}

pub(super) fn csv_to_json(config: CsvToJson, setup: &Setup) -> Option<Component> {
    Some(reader(config.dialect(setup), config.columns, None))
}

pub(super) fn csv_to_xml(config: CsvToXml, setup: &Setup) -> Option<Component> {
    let dialect = config.dialect(setup);
    let (root, row) = (config.root.unwrap_or("Rows".into()), config.row.unwrap_or("Row".into()));
    check_element_name(&root, &setup.at("root"));
    check_element_name(&row, &setup.at("row"));
    Some(reader(dialect, config.columns, Some(XmlNames { root, row, namespace: config.namespace })))
}

fn reader(dialect: Dialect, columns: Option<Vec<String>>, xml: Option<XmlNames>) -> Component {
    Component::new(move |view| {
        let text = view.text_as(false)?;
        let mut table = dialect.open(&text)?;
        columns.iter().for_each(|names| table.header.names.clone_from(names));
        let mut writer = RowWriter::new(&table.header, xml.as_ref(), view.limits())?;
        while let Some((range, checked)) = table.next() {
            let written = checked.and_then(|()| writer.row(&table.rows.cells));
            written.map_err(|cause| format!("line {}: {cause}", line_of(&text, range.start)))?;
        }
        Ok(Emitted::text(if xml.is_some() { Format::Xml } else { Format::Json }, writer.finish()))
    })
}
