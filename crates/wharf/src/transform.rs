//! `wharf transform`.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use model::Limits;

use crate::source::read_text;

#[derive(clap::Args)]
pub struct Flags {
    /// An XSLT stylesheet (.xsl or .xslt) or a jq program (.jq).
    map: PathBuf,
    /// An XML or JSON file, or - for standard input.
    input: PathBuf,
    /// An xsl:param, or $name in jq. May be repeated.
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    parameters: Vec<(String, String)>,
}

pub fn run(flags: Flags) -> Result<()> {
    let extension = flags.map.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let (code, input, limits) = (read_text(&flags.map)?, read_input(&flags.input)?, Limits::default());
    let output = match extension.as_str() {
        "jq" => stages::maps::transform_with_jq(&code, &input, &flags.parameters, &limits)
            .map(|text| if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }.into_bytes()),
        "xsl" | "xslt" => {
            let name = flags.map.file_name().unwrap_or_default().to_string_lossy();
            let folder = Beside(flags.map.with_file_name(""));
            stages::maps::transform_with_xslt((&code, &name), &input, &flags.parameters, &limits, &folder)
        }
        _ => bail!("{} is not a map; its name must end in .xsl, .xslt or .jq", flags.map.display()),
    };
    let output = output.map_err(|cause| anyhow!("{}: {cause}", flags.map.display()))?;
    match std::io::stdout().write_all(&output) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Gives a stylesheet the files that it names by a path relative to its own.
struct Beside(PathBuf);

impl xslt::Host for Beside {
    fn read(&self, uri: &str) -> Result<Vec<u8>, String> {
        let path = percent_encoding::percent_decode_str(uri).decode_utf8_lossy().replace('\\', "/");
        if xpath::uri::is_absolute(uri) || path.starts_with('/') {
            return Err("only a path relative to the stylesheet can be read".into());
        }
        std::fs::read(self.0.join(path)).map_err(|error| error.to_string())
    }

    fn message(&self, content: &xslt::Seq) {
        eprintln!("{}", content.iter().map(xslt::Item::string).collect::<String>());
    }
}

fn read_input(path: &Path) -> Result<String> {
    if path != Path::new("-") {
        return read_text(path);
    }
    let mut bytes = vec![];
    std::io::stdin().read_to_end(&mut bytes)?;
    Ok(xpath::decode(&bytes, None, true, None).context("the input cannot be read")?.into())
}

fn parameter(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it as NAME=VALUE")
}
