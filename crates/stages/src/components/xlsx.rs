//! `xlsx_to_json`.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetVisible, Xlsx};
use model::Setup;
use model::document::{Format, Text};
use schemars::JsonSchema;
use serde::Deserialize;

use super::compression::open_archive;
use super::{Component, Emitted};
use crate::View;
use crate::formats::table::{Header, RowWriter, TITLE_HINT, filled};

const MOST_COLUMNS: u32 = 16_384;

/// Converts a worksheet to an array of objects keyed by the header, with every value as text. A number has the 15
/// digits that Excel keeps and none of its display format, a date is in ISO 8601, and a formula gives its last result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Config {
    /// The worksheet's name, as a template. If left out, the only visible one that is not empty.
    sheet: Option<Text>,
    /// Whether the first row names the columns. On if left out.
    header: Option<bool>,
    /// Rows to pass over at the start, such as a title. Empty rows count.
    #[serde(default)]
    skip_rows: u32,
    /// Names for the columns, in place of the header's. With neither, they are `column1`, `column2` and so on.
    columns: Option<Vec<String>>,
}

/// The cells that hold something, with their columns.
struct Row {
    number: u32,
    cells: Vec<(u32, String)>,
}

pub(super) fn build(config: Config, setup: &Setup) -> Option<Component> {
    let sheet = config.sheet.as_ref().map(|name| setup.at("sheet").template(name));
    let apply = move |view: &View| {
        let sheet = sheet.as_ref().map(|name| name.render(view, expr::Place::Setting)).transpose()?;
        let rows = read_rows(view, sheet.as_deref(), config.skip_rows)?;
        // A table need not start in column A.
        let first = rows.iter().flat_map(|row| &row.cells).map(|(column, _)| *column).min().unwrap_or(0);
        let width = |row: &Row| row.cells.iter().map(|(column, _)| (column - first) as usize + 1).max().unwrap_or(0);
        let mut below = rows.iter().peekable();
        let mut header = match below.next_if(|_| config.header != Some(false)) {
            None => Header::numbered(rows.iter().map(width).max().unwrap_or(0)),
            Some(top) => {
                let header = Header::named(&top.dense(first, width(top)));
                if below.peek().is_some_and(|next| header.looks_like_title(&next.dense(first, width(next)))) {
                    return Err(format!(
                        "row {} does not name the columns of the rows below it; {TITLE_HINT}",
                        top.number
                    ));
                }
                header
            }
        };
        config.columns.iter().for_each(|names| header.names.clone_from(names));
        let mut writer = RowWriter::new(&header, None, view.limits())?;
        for row in below {
            let cells = row.dense(first, width(row).max(header.names.len()));
            let checked = header.check(&cells).map_err(|cause| format!("{cause}; {TITLE_HINT}"));
            checked.and_then(|()| writer.row(&cells)).map_err(|cause| format!("row {}: {cause}", row.number))?;
        }
        Ok(Emitted::text(Format::Json, writer.finish()))
    };
    Some(Component::new(apply).slow())
}

fn read_rows(view: &View, sheet: Option<&str>, skip_rows: u32) -> Result<Vec<Row>, String> {
    let bytes = view.message.body.bytes();
    match &bytes[..] {
        [b'P', b'K', ..] => drop(open_archive(bytes, view.limits())?),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            return Err("the body is an old .xls file, or has a password; save it as .xlsx with none".into());
        }
        _ => return Err("the body is not an .xlsx file".into()),
    }
    let mut workbook = Xlsx::new(Cursor::new(&bytes[..])).map_err(unreadable)?;
    let name = match sheet {
        Some(wanted) => Some(named_sheet(&workbook, wanted)?),
        None => only_sheet(&mut workbook)?,
    };
    let Some(name) = name else { return Ok(vec![]) };
    let (mut reader, mut rows, mut size) =
        (workbook.worksheet_cells_reader(&name).map_err(unreadable)?, Vec::<Row>::new(), 0);
    while let Some(cell) = reader.next_cell().map_err(unreadable)? {
        let ((row, column), text) = (cell.get_position(), text_of(cell.get_value()));
        if row < skip_rows || filled(&[&text]) == 0 {
            continue;
        }
        if column >= MOST_COLUMNS {
            return Err(format!(
                "row {} has a cell beyond the last column that a worksheet can have",
                row.saturating_add(1)
            ));
        }
        // Any number of cells can share one long text.
        size += text.len() as u64 + 32;
        crate::formats::check_size(size, view.limits())?;
        match rows.last_mut().filter(|last| last.number - 1 == row) {
            Some(last) => last.cells.push((column, text)),
            None => rows.push(Row { number: row.saturating_add(1), cells: vec![(column, text)] }),
        }
    }
    Ok(rows)
}

fn named_sheet(workbook: &Xlsx<Cursor<&[u8]>>, wanted: &str) -> Result<String, String> {
    let names = workbook.sheet_names();
    names.iter().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase()).cloned().ok_or_else(|| {
        let known = model::suggest(wanted, names.iter().map(String::as_str));
        format!("the workbook has no worksheet {}; {known}", expr::quote(wanted))
    })
}

/// The first sheet is often a cover, so of several that hold something none is taken on a guess.
fn only_sheet(workbook: &mut Xlsx<Cursor<&[u8]>>) -> Result<Option<String>, String> {
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == calamine::SheetType::WorkSheet);
    let mut found: Option<String> = None;
    for sheet in sheets {
        let mut reader = workbook.worksheet_cells_reader(&sheet.name).map_err(unreadable)?;
        while let Some(cell) = reader.next_cell().map_err(unreadable)? {
            if filled(&[text_of(cell.get_value())]) == 0 {
                continue;
            }
            if let Some(first) = found.replace(sheet.name.clone()) {
                let [first, second] = [&first, &sheet.name].map(|name| expr::quote(name));
                return Err(format!("the worksheets {first} and {second} both hold something; set `sheet`"));
            }
            break;
        }
    }
    Ok(found)
}

fn unreadable(error: calamine::XlsxError) -> String {
    format!("the workbook cannot be read: {error}")
}

impl Row {
    fn dense(&self, first: u32, width: usize) -> Vec<&str> {
        let mut cells = vec![""; width];
        self.cells.iter().for_each(|(column, text)| cells[(column - first) as usize] = text);
        cells
    }
}

fn text_of(cell: &DataRef) -> String {
    match cell {
        DataRef::Empty => String::new(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) if number.fract() == 0.0 => number.to_string(),
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(moment) if moment.is_duration() || moment.as_f64() < 1.0 => {
            let (sign, seconds) =
                (if moment.as_f64() < 0.0 { "-" } else { "" }, (moment.as_f64() * 86_400.0).abs().round() as u64);
            format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        DataRef::DateTime(moment) => {
            let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
            let date = format!("{year:04}-{month:02}-{day:02}");
            match (hour, minute, second, milli) {
                (0, 0, 0, 0) => date,
                (.., 0) => format!("{date}T{hour:02}:{minute:02}:{second:02}"),
                _ => format!("{date}T{hour:02}:{minute:02}:{second:02}.{milli:03}"),
            }
        }
    }
}
