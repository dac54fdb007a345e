//! `template` maps.

use expr::{Place, Template};
use model::document::{self, Format};
use model::{Body, Setup};

use super::Mapper;
use crate::View;
use crate::message_type::MessageType;

struct TemplateMap {
    template: Template,
    guard_formulas: bool,
}

pub(super) fn compile(written: &document::Map, setup: &Setup) -> Box<dyn Mapper> {
    if !written.bindings.is_empty() {
        setup.at("bindings").problem("a `template` map has no bindings; write the tokens in its code");
    }
    let template = setup.at("code").template(&written.code);
    Box::new(TemplateMap { template, guard_formulas: written.guard_formulas.unwrap_or(true) })
}

impl Mapper for TemplateMap {
    fn apply(&self, view: &View, target: &MessageType) -> Result<Body, String> {
        let place = match target.format {
            Format::Xml => Place::Xml,
            Format::Json => Place::Json,
            Format::Csv => Place::Csv { guard_formulas: self.guard_formulas },
            Format::Txt | Format::Binary => Place::Text,
        };
        super::well_formed(target.write(self.template.render(view, place)?)?, target, view, "template")
    }
}
