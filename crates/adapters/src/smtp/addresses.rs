//! Lists of mail addresses with tokens in them. A value cannot add a recipient, unless it stands for a whole entry.

use expr::{Part, Place, Scope};
use lettre::Address;
use lettre::message::Mailbox;
use model::Setup;

use crate::setting::Setting;

#[derive(Default)]
pub(super) struct Addresses(Vec<Entry>);

enum Entry {
    /// One token, whose value may list several.
    Any(Setting<Vec<Mailbox>>),
    One {
        name: Option<Setting<String>>,
        address: Setting<Address>,
    },
}

impl Addresses {
    /// `setup` is at the setting's key.
    pub fn new(text: &str, setup: &Setup) -> Addresses {
        // Compiling the whole notes the places of its references, which those of the pieces would misstate.
        if setup.template(text).parts().is_empty() {
            return Addresses::default();
        }
        let notes = Default::default();
        let setup = &Setup { notes: &notes, ..setup.clone() };
        let entry = |text: &str| {
            if matches!(setup.template(text).parts(), [Part::Value(_)]) {
                return Setting::new(text, Place::Header, parse_list, setup).map(Entry::Any);
            }
            let (name, address) = name_and_address(text);
            let name = name.and_then(|name| Setting::new(name, Place::Header, Ok, setup));
            Some(Entry::One { name, address: Setting::new(address, Place::Header, parse_address, setup)? })
        };
        Addresses(entries(text).filter_map(entry).collect())
    }

    pub fn render(&self, scope: &dyn Scope) -> Result<Vec<Mailbox>, String> {
        let mut all = vec![];
        for entry in &self.0 {
            match entry {
                Entry::Any(list) => all.extend(list.get(scope)?),
                Entry::One { name, address } => {
                    all.push(Mailbox::new(name.as_ref().map(|name| name.get(scope)).transpose()?, address.get(scope)?));
                }
            }
        }
        Ok(all)
    }
}

/// Splits at the commas and semicolons that are outside quotes and tokens.
fn entries(text: &str) -> impl Iterator<Item = &str> {
    let (mut braces, mut quoted) = (0, false);
    let is_separator = move |c| {
        match c {
            '{' => braces += 1,
            '}' => braces -= 1,
            '"' if braces == 0 => quoted = !quoted,
            _ => {}
        }
        matches!(c, ',' | ';') && braces == 0 && !quoted
    };
    text.split(is_separator).map(str::trim).filter(|entry| !entry.is_empty())
}

fn name_and_address(entry: &str) -> (Option<&str>, &str) {
    match entry.strip_suffix('>').and_then(|entry| entry.rsplit_once('<')) {
        Some((name, address)) => (Some(name.trim().trim_matches('"')).filter(|name| !name.is_empty()), address),
        None => (None, entry),
    }
}

fn parse_list(text: String) -> Result<Vec<Mailbox>, String> {
    let mailbox =
        |(name, address): (Option<&str>, &str)| Ok(Mailbox::new(name.map(Into::into), parse_address(address.into())?));
    entries(&text).map(name_and_address).map(mailbox).collect()
}

fn parse_address(text: String) -> Result<Address, String> {
    text.trim().parse().map_err(|_| format!("{} is not a mail address like name@example.com", expr::quote(&text)))
}
