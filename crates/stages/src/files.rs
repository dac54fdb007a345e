//! How one artifact names another, as in `xsl:include`, `schemaLocation` or `$ref`.

use model::Name;

/// The start of the address that each artifact is given. Nothing outside the Application has such an address.
const BASE: &str = "wharf://application/";

/// Artifacts of an Application, by name and by the file that they were read from.
#[derive(Debug, Clone, Default)]
pub(crate) struct Files(Vec<File>);

#[derive(Debug, Clone)]
pub(crate) struct File {
    pub name: Name,
    pub address: String,
    pub code: String,
}

impl Files {
    pub fn add(&mut self, name: &Name, file: Option<&str>, code: &str) {
        let path = file.unwrap_or(name).replace('\\', "/");
        let mut segments: Vec<String> = vec![];
        for segment in path.split('/') {
            match segment {
                "" | "." => {}
                ".." => drop(segments.pop()),
                _ => segments.push(percent_encoding::utf8_percent_encode(segment, ESCAPED).to_string()),
            }
        }
        self.0.push(File { name: name.clone(), address: format!("{BASE}{}", segments.join("/")), code: code.into() });
    }

    pub fn iter(&self) -> impl Iterator<Item = &File> + Clone {
        self.0.iter()
    }

    /// The artifact at `address`. Failing that, the only one with its file name, or the one that it is the name of:
    /// published schemas refer to each other by web address, and an Application saved through the API has no files.
    pub fn find(&self, address: &str) -> Result<&File, String> {
        let wanted = last_segment(address);
        let mut alike = self.iter().filter(|file| last_segment(&file.address).eq_ignore_ascii_case(&wanted));
        let stem = wanted.rsplit_once('.').map_or(&*wanted, |(stem, _)| stem);
        let exact = self.iter().find(|file| file.address == address);
        let by_name = || self.iter().find(|file| file.name == wanted || file.name.eq_ignore_ascii_case(stem));
        exact.or_else(|| alike.next().filter(|_| alike.next().is_none())).or_else(by_name).ok_or_else(|| {
            format!("`{}` is not an artifact of this Application, and nothing else can be read", shown(address))
        })
    }
}

const ESCAPED: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// `text` with artifacts' addresses as their authors wrote them.
pub(crate) fn shown(text: &str) -> String {
    text.replace(BASE, "")
}

fn last_segment(address: &str) -> String {
    let decoded = percent_encoding::percent_decode_str(address).decode_utf8_lossy();
    decoded.rsplit(['/', '\\']).next().unwrap_or_default().into()
}
