//! A `.btp`.

use indexmap::IndexMap;

use crate::xml::{self, Element, is_true};

#[derive(Clone, Default)]
pub struct Component {
    /// Its .NET name.
    pub name: String,
    pub properties: IndexMap<String, String>,
}

pub(super) fn read(text: &str) -> Result<Vec<Component>, String> {
    let root = xml::parse(text)?;
    if Element::of(&root).at("Stages").0.is_none() {
        return Err("It is not a pipeline: it has no stages.".into());
    }
    let component = |element: Element| {
        let properties = element.all("Properties/Property").into_iter();
        let properties = properties.map(|property| (property.attribute("Name").into(), property.text("Value")));
        Component { name: element.text("Name"), properties: properties.collect() }
    };
    Ok(Element::of(&root).all("Stages/Stage/Components/Component").into_iter().map(component).collect())
}

impl Component {
    pub fn get(&self, property: &str) -> &str {
        self.properties.get(property).map_or("", String::as_str)
    }

    pub fn is_on(&self, property: &str) -> bool {
        is_true(self.get(property))
    }
}
