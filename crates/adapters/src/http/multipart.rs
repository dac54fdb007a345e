//! Uploads as `multipart/form-data`.

use bytes::Bytes;
use expr::Place;
use model::Setup;
use model::adapter::Outgoing;
use model::document::Text;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::setting::Setting;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "FormPart")]
pub(super) struct PartConfig {
    /// The field's name.
    name: Text,
    /// Its text. The default is the message, byte for byte, as a file.
    value: Option<Text>,
    /// Makes the part a file. For the message, the default is its id with the extension of its format.
    file_name: Option<Text>,
    /// For the message, the default is its own.
    content_type: Option<Text>,
}

pub(super) struct Form(Vec<Part>);

struct Part {
    name: Setting<String>,
    value: Option<Setting<String>>,
    file_name: Option<Setting<String>>,
    content_type: Option<Setting<String>>,
}

impl Form {
    /// `setup` is at the list.
    pub fn new(parts: &[PartConfig], setup: &Setup) -> Form {
        let part = |(index, config): (usize, &PartConfig)| {
            let setting = |key, text: Option<&Text>, place| Setting::new(text?, place, Ok, &setup.at(index).at(key));
            Some(Part {
                value: setting("value", config.value.as_ref(), Place::Setting),
                file_name: setting("file_name", config.file_name.as_ref(), Place::FileName),
                content_type: setting("content_type", config.content_type.as_ref(), Place::Header),
                name: setting("name", Some(&config.name), Place::Header)?,
            })
        };
        Form(parts.iter().enumerate().filter_map(part).collect())
    }

    /// The content type and the body. The boundary is the same on every attempt, and no sender can foresee it.
    pub fn render(&self, outgoing: &Outgoing<'_>) -> Result<(String, Bytes), String> {
        let (boundary, mut body) = (format!("wharf-{}", outgoing.key.simple()), vec![]);
        let get =
            |setting: &Option<Setting<String>>| setting.as_ref().map(|setting| setting.get(outgoing.scope)).transpose();
        // As browsers do it.
        let quoted =
            |text: String| format!("\"{}\"", text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A"));
        for part in &self.0 {
            let (value, mut file_name, mut content_type) =
                (get(&part.value)?, get(&part.file_name)?, get(&part.content_type)?);
            if value.is_none() {
                file_name.get_or_insert_with(|| format!("{}.{}", outgoing.message_id, outgoing.format.extension()));
                content_type.get_or_insert_with(|| outgoing.content_type.replace(char::is_control, " "));
            }
            let name = quoted(part.name.get(outgoing.scope)?);
            let file_name = file_name.map(|name| format!("; filename={}", quoted(name))).unwrap_or_default();
            let content_type = content_type.map(|text| format!("Content-Type: {text}\r\n")).unwrap_or_default();
            body.extend(
                format!("--{boundary}\r\nContent-Disposition: form-data; name={name}{file_name}\r\n{content_type}\r\n")
                    .bytes(),
            );
            body.extend_from_slice(value.as_ref().map_or(outgoing.bytes, |text| text.as_bytes()));
            body.extend(b"\r\n");
        }
        body.extend(format!("--{boundary}--\r\n").bytes());
        Ok((format!("multipart/form-data; boundary={boundary}"), body.into()))
    }
}
