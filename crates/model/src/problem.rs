//! What is wrong with an Application, and where.

use std::cell::RefCell;
use std::fmt;

/// The keys that lead from the top of the document to one value.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Location(pub Vec<String>);

#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    pub location: Location,
    pub message: String,
}

/// Gathers every problem of one save.
#[derive(Debug, Default)]
pub struct Problems {
    found: RefCell<Vec<Problem>>,
    /// Values that could not be read and were left out. Their absence is not reported a second time.
    dropped: RefCell<Vec<Location>>,
}

impl Location {
    pub fn of(keys: &[&str]) -> Location {
        Location(keys.iter().map(|key| (*key).into()).collect())
    }

    pub fn at(&self, key: impl ToString) -> Location {
        Location(self.0.iter().cloned().chain([key.to_string()]).collect())
    }

    /// As a JSON Pointer.
    pub fn pointer(&self) -> String {
        self.0.iter().map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).collect()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.location.0.is_empty() {
            f.write_str(&self.message)
        } else {
            write!(f, "{}: {}", self.location, self.message)
        }
    }
}

impl Problems {
    pub fn add(&self, location: &Location, message: impl Into<String>) {
        if !self.was_dropped(location) {
            self.found.borrow_mut().push(Problem { location: location.clone(), message: message.into() });
        }
    }

    pub(crate) fn drop_value(&self, location: Location) {
        self.dropped.borrow_mut().push(location);
    }

    pub fn was_dropped(&self, location: &Location) -> bool {
        self.dropped.borrow().contains(location)
    }

    /// Whether anything in this section of the document was left out.
    pub fn any_dropped(&self, section: &str) -> bool {
        self.dropped.borrow().iter().any(|location| location.0.first().is_some_and(|first| first == section))
    }

    pub fn into_vec(self) -> Vec<Problem> {
        let mut found = self.found.into_inner();
        // A pipeline is compiled for each port that uses it, and would repeat itself.
        let mut seen = std::collections::HashSet::new();
        found.retain(|problem| seen.insert((problem.location.clone(), problem.message.clone())));
        found
    }
}

/// The end of a message about the unknown name `wrong`: the nearest known name, or else the first few.
pub fn suggest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 12;
    let known: Vec<&str> = known.into_iter().collect();
    let likeness = |name: &str| strsim::normalized_damerau_levenshtein(&wrong.to_lowercase(), &name.to_lowercase());
    let scored = known.iter().filter(|_| wrong.len() < 200).map(|name| (likeness(name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score >= 0.6 => format!("did you mean `{name}`?"),
        _ if known.is_empty() => "none is defined".into(),
        _ if known.len() > SHOWN => format!("use one of {}, …", known[..SHOWN].join(", ")),
        _ => format!("use one of {}", known.join(", ")),
    }
}
