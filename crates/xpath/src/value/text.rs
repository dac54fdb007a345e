//! The string type of atomic values.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use smol_str::SmolStr;

use crate::limits::Charge;

/// An immutable string that is cheap to clone. Short ones are inline, and long ones count against the memory limit.
#[derive(Clone)]
pub struct Text(Repr);

#[derive(Clone)]
enum Repr {
    Short(SmolStr),
    /// A buffer, and the offset at which this text starts in it.
    Long(Arc<(String, Charge)>, usize),
}

const LONG: usize = 128;

impl Text {
    /// The text from a byte offset on. It shares a long buffer, so that recursion over a string does not copy it each time.
    pub fn suffix(&self, offset: usize) -> Text {
        match &self.0 {
            Repr::Long(buffer, start) if (start + offset) * 2 < buffer.0.len() => {
                Text(Repr::Long(buffer.clone(), start + offset))
            }
            _ => self[offset..].into(),
        }
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match &self.0 {
            Repr::Short(text) => text,
            Repr::Long(text, start) => &text.0[*start..],
        }
    }
}

impl From<&str> for Text {
    #[inline]
    fn from(text: &str) -> Text {
        if text.len() < LONG { Text(Repr::Short(text.into())) } else { text.to_owned().into() }
    }
}

impl From<String> for Text {
    fn from(text: String) -> Text {
        if text.len() < LONG {
            return Text(Repr::Short(text.as_str().into()));
        }
        let charge = Charge::new(text.capacity());
        Text(Repr::Long(Arc::new((text, charge)), 0))
    }
}

impl From<std::borrow::Cow<'_, str>> for Text {
    #[inline]
    fn from(text: std::borrow::Cow<'_, str>) -> Text {
        match text {
            std::borrow::Cow::Borrowed(text) => text.into(),
            std::borrow::Cow::Owned(text) => text.into(),
        }
    }
}

impl Default for Text {
    #[inline]
    fn default() -> Text {
        Text(Repr::Short(SmolStr::default()))
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Text) -> bool {
        **self == **other
    }
}

impl Eq for Text {}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}
