//! What a transformation starts from.

use xpath::Node;

use crate::{Item, Limits, QName, Seq};

#[derive(Clone, Debug, Default)]
pub struct Input {
    /// The context item of global variables and of the first template.
    pub context: Option<Item>,
    /// Values for the stylesheet's parameters. Those that it does not declare are ignored.
    pub parameters: Vec<(QName, Seq)>,
    pub limits: Limits,
    /// What `current-dateTime()` gives, in place of the clock.
    pub now: Option<std::time::SystemTime>,
    pub start: Start,
    /// Parameters for the first template, and whether each is a tunnel parameter.
    pub template_parameters: Vec<(QName, Seq, bool)>,
    /// The base of the `href` of `xsl:result-document`.
    pub output_uri: Option<String>,
    /// Overrides `build-tree` in `xsl:output`.
    pub build_tree: Option<bool>,
}

#[derive(Clone, Debug, Default)]
pub enum Start {
    /// Applies templates to the context item, or with none, calls `xsl:initial-template`.
    #[default]
    Default,
    /// Applies templates in a mode (`None` is the default one) to a selection (`None` is the context item).
    Mode(Option<QName>, Option<Seq>),
    Template(QName),
    Function(QName, Vec<Seq>),
}

impl Input {
    pub fn new(context: Node) -> Input {
        Input { context: Some(context.into()), ..Input::default() }
    }

    /// Sets a parameter, named `local` or `Q{uri}local`, to text. The text is untyped, so it becomes whatever type the
    /// parameter declares.
    pub fn parameter(mut self, name: &str, text: &str) -> Input {
        self.parameters
            .push((QName::from_expanded(name).unwrap_or_else(|| QName::local(name)), Item::untyped(text).into()));
        self
    }

    pub fn limits(self, limits: Limits) -> Input {
        Input { limits, ..self }
    }
}
