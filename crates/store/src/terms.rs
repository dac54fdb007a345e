//! The promotions and variables that Tracking keeps of a run, and finds it by.

use std::sync::Arc;

use model::{Promotions, Values};

use crate::Result;
use crate::sql::damaged;

/// Enough to find and recognise a value, without a whole-message promotion keeping the body at every tracking level.
const LONGEST_VALUE: usize = 256;

/// A JSON list of pairs such as `["promoted.Id","4711"]`, one for each item of a list. Quotes inside are escaped, so a
/// pair's text occurs in it only as that pair.
#[derive(Debug, Clone)]
pub struct Terms(pub(crate) Arc<str>);

impl Terms {
    pub fn new<'a>(promotions: impl IntoIterator<Item = &'a Promotions>, variables: &'a Values) -> Terms {
        let promoted = promotions.into_iter().map(|promotions| ("promoted.", &promotions.values));
        let mut text = Vec::with_capacity(128);
        text.push(b'[');
        for (group, values) in promoted.chain([("variable.", variables)]) {
            for (name, item) in
                values.iter().flat_map(|(name, value)| value.items().iter().map(move |item| (name, item)))
            {
                if text.len() > 1 {
                    text.push(b',');
                }
                write_pair(&mut text, format_args!("{group}{name}"), &item.to_text());
            }
        }
        text.push(b']');
        Terms(String::from_utf8_lossy(&text).into())
    }

    /// The text that a run with this value has in its terms.
    pub(crate) fn needle(name: &str, value: &str) -> String {
        let mut text = vec![];
        write_pair(&mut text, format_args!("{name}"), value);
        String::from_utf8_lossy(&text).into()
    }

    pub fn pairs(&self) -> Result<Vec<(String, String)>> {
        serde_json::from_str(&self.0).map_err(damaged)
    }
}

fn write_pair(text: &mut Vec<u8>, name: std::fmt::Arguments<'_>, value: &str) {
    let pair = (name, &value[..value.floor_char_boundary(LONGEST_VALUE)]);
    serde_json::to_writer(text, &pair).expect("text always serialises");
}
