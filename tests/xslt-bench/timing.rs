//! Wharf's side of the benchmark: `timing WARM_UP SECONDS STYLESHEET (INPUT OUTPUT)...`.
//! For each input it prints the median microseconds from bytes in to bytes out, and saves the output.

use std::error::Error;
use std::time::Instant;

use wharf_xslt::{Host, Input, Stylesheet};

/// The allocator of the server.
#[cfg(unix)]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

const ROUNDS: usize = 5;

struct Files;

impl Host for Files {
    fn read(&self, uri: &str) -> Result<Vec<u8>, String> {
        std::fs::read(uri).map_err(|error| error.to_string())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [warm_up, seconds, path, files @ ..] = &arguments[..] else {
        return Err("usage: timing WARM_UP SECONDS STYLESHEET (INPUT OUTPUT)...".into());
    };
    let (warm_up, seconds): (f64, f64) = (warm_up.parse()?, seconds.parse()?);
    let sheet = Stylesheet::compile(&xpath::decode(&std::fs::read(path)?, None, true, None)?, path, &Files)?;
    for [input, output] in files.as_chunks().0 {
        let input = std::fs::read(input)?;
        std::fs::write(output, round(&sheet, &input, warm_up)?.1)?;
        let rounds =
            (0..if seconds > 0.0 { ROUNDS } else { 0 }).map(|_| Ok(round(&sheet, &input, seconds / ROUNDS as f64)?.0));
        let mut rounds = rounds.collect::<Result<Vec<f64>, Box<dyn Error>>>()?;
        rounds.sort_by(f64::total_cmp);
        println!("{}", rounds.get(ROUNDS / 2).unwrap_or(&0.0));
    }
    Ok(())
}

/// Microseconds for one transformation, averaged over as many as fit the time, and the last output.
fn round(sheet: &Stylesheet, input: &[u8], seconds: f64) -> Result<(f64, Vec<u8>), Box<dyn Error>> {
    let unindented = std::env::var_os("UNINDENTED").is_some();
    let (start, mut count) = (Instant::now(), 0.0);
    loop {
        let document = xpath::parse_xml(&xpath::decode(input, None, true, None)?, 1000)?;
        let output = if unindented {
            let mut outcome = sheet.evaluate(Input::new(document), &Files)?;
            outcome.options.indent = Some(false);
            outcome.serialize(Default::default())?
        } else {
            sheet.transform(Input::new(document), &Files)?
        };
        count += 1.0;
        let elapsed = start.elapsed().as_secs_f64();
        if elapsed >= seconds {
            return Ok((elapsed * 1e6 / count, output.bytes));
        }
    }
}
