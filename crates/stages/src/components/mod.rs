//! Pipeline components. Adding one is a module and a line in [`kinds`].

mod classify;

use std::sync::LazyLock;

use expr::Value;
use model::adapter::Kind;
use model::{Body, Name};

use crate::View;

/// Every component that `use` can name.
pub fn kinds() -> &'static [Kind<dyn Component>] {
    static KINDS: LazyLock<Vec<Kind<dyn Component>>> = LazyLock::new(|| vec![classify::kind()]);
    &KINDS
}

/// The pipeline itself handles the settings that all components have, `label` and `message_type`.
pub trait Component: Send + Sync {
    fn stage(&self) -> PipelineStage;

    /// The error names the place in the message.
    fn apply(&self, view: &View) -> Result<Output, String>;

    /// Whether it can take long even on a small message, and so must run off the I/O threads.
    fn is_slow(&self) -> bool {
        false
    }

    /// Whether it can return [`Emitted::variables`].
    fn assigns_variables(&self) -> bool {
        false
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PipelineStage {
    Decode,
    Disassemble,
    Any,
    Assemble,
    Encode,
}

pub enum Output {
    One(Emitted),
    /// Each item becomes a run of its own. They are asked for one at a time, and the same message must always give
    /// the same items, since after a crash the committed ones are skipped by their number.
    Items {
        count: u64,
        items: Box<dyn Iterator<Item = Emitted> + Send>,
    },
}

#[derive(Default)]
pub struct Emitted {
    pub body: Body,
    /// Takes the place of the component's `message_type` setting.
    pub message_type: Option<Name>,
    pub variables: Vec<(Name, Value)>,
    /// Why this item fails by itself.
    pub error: Option<String>,
}

impl From<Body> for Emitted {
    fn from(body: Body) -> Emitted {
        Emitted { body, ..Emitted::default() }
    }
}
