//! Which files of a folder are ready to be taken, and in what order. Nothing here does I/O.

use std::ffi::{OsStr, OsString};
use std::time::{Duration, Instant, SystemTime};

use foldhash::HashMap;
use globset::{GlobBuilder, GlobMatcher};

use super::files::Stamp;

/// What editors, browsers, file managers and transfer tools call the files that they have not finished or never will.
const TEMPORARY_ENDS: [&str; 10] =
    [".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".swp", "~", "thumbs.db", "desktop.ini"];

pub(crate) struct Pattern {
    glob: GlobMatcher,
    lower_case: String,
}

/// Settling is timed by our own clock, since a file's time may be copied from elsewhere or come from another machine.
#[derive(Default)]
pub(super) struct Settling {
    seen: HashMap<OsString, Sighting>,
    looks: u64,
}

/// When a file was first seen as it now is.
#[derive(Clone, Copy)]
struct Sighting {
    stamp: Stamp,
    at: Instant,
    look: u64,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Pattern, String> {
        if text.is_empty() || text.contains('/') {
            return Err("a pattern matches names in `folder` itself, like *.xml".into());
        }
        let glob = GlobBuilder::new(text).case_insensitive(true).build().map_err(|error| error.to_string())?;
        Ok(Pattern { glob: glob.compile_matcher(), lower_case: text.to_lowercase() })
    }

    /// A pattern that itself ends like a temporary name asks for those files.
    pub fn matches(&self, name: &OsStr) -> bool {
        let lower_case = name.to_string_lossy().to_lowercase();
        let is_temporary = |end: &&str| lower_case.ends_with(end) && !self.lower_case.ends_with(end);
        !lower_case.starts_with(['.', '~']) && !TEMPORARY_ENDS.iter().any(is_temporary) && self.glob.is_match(name)
    }
}

impl Settling {
    /// Takes a listing that was begun at `began`. Returns the files that are ready, oldest first, and when the next is.
    pub fn look(
        &mut self,
        mut files: Vec<(OsString, Stamp)>,
        (began, ended): (Instant, Instant),
        settle: Duration,
    ) -> (Vec<(OsString, Stamp)>, Option<Instant>) {
        self.looks += 1;
        files.sort_unstable_by(|a, b| age(a).cmp(&age(b)));
        let before = std::mem::take(&mut self.seen);
        let (mut ready, mut next, mut earliest_waiting) = (vec![], None::<Instant>, u64::MAX);
        for (name, stamp) in files {
            let unchanged = before.get(&name).copied().filter(|sighting| sighting.stamp == stamp);
            let sighting = unchanged.unwrap_or(Sighting { stamp, at: ended, look: self.looks });
            let due = sighting.at + settle;
            let settled = unchanged.is_some() && due <= began;
            // A listing can miss a file and see a later one, so a file waits for older ones that the next look found.
            if settled && sighting.look + 1 < earliest_waiting {
                ready.push((name.clone(), stamp));
            } else {
                earliest_waiting = earliest_waiting.min(sighting.look);
            }
            if !settled {
                next = Some(next.map_or(due, |next| next.min(due)));
            }
            self.seen.insert(name, sighting);
        }
        (ready, next)
    }
}

/// File times are coarse. Among equals a shorter name comes first, which puts `9.xml` before `10.xml`.
pub(super) fn age((name, stamp): &(OsString, Stamp)) -> (SystemTime, usize, &OsStr) {
    (stamp.modified, name.len(), name)
}

#[cfg(test)]
mod tests {
    use super::super::files::EntryKind;
    use super::*;

    /// Its second, and the files seen, each as name, second of change and size.
    type Look<'a> = (u64, &'a [(&'a str, u64, u64)]);

    /// The names that are ready at each look.
    fn ready(looks: &[Look]) -> Vec<String> {
        let (mut settling, start) = (Settling::default(), Instant::now());
        let entry = |&(name, second, size): &(&str, u64, u64)| {
            let modified = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
            (name.into(), Stamp { kind: EntryKind::File, size, modified, identity: 0 })
        };
        let look = |(second, files): &Look| {
            let now = start + Duration::from_secs(*second);
            let (ready, _) = settling.look(files.iter().map(entry).collect(), (now, now), Duration::from_secs(2));
            ready.iter().map(|(name, _)| name.to_string_lossy()).collect::<Vec<_>>().join(" ")
        };
        looks.iter().map(look).collect()
    }

    #[test]
    fn a_growing_file_waits_and_holds_up_no_other() {
        let files = |size| [("big", 0, size), ("small", 1, 1)];
        let looks = [(0, &files(1)[..]), (1, &files(2)), (2, &files(3)), (3, &[("big", 0, 3)]), (4, &[("big", 0, 3)])];
        assert_eq!(ready(&looks), ["", "", "small", "", "big"]);
    }

    #[test]
    fn a_file_that_one_listing_missed_is_not_overtaken() {
        let all = [("10", 5, 1), ("9", 5, 1), ("z", 4, 1)];
        assert_eq!(ready(&[(0, &all[..1]), (1, &all), (2, &all), (3, &all)]), ["", "", "", "z 9 10"]);
    }

    #[test]
    fn patterns_ignore_case_and_unfinished_files() {
        let matches = |pattern, name: &str| Pattern::new(pattern).unwrap().matches(name.as_ref());
        assert!(matches("*.xml", "ORDER.XML") && matches("*.{csv,txt}", "a b.txt") && matches("*.tmp", "a.tmp"));
        for name in [".a.xml", "~$a.xlsx", "a.xml.PART", "a.tmp", "a.xml~", "Thumbs.db"] {
            assert!(!matches("*", name), "{name}");
        }
    }
}
