//! A map: its `.btm`, and the XSLT that a build or a person made for it.

use super::{Texts, csharp};
use crate::names::{folder_of, joined};
use crate::xml::{self, Element};

#[derive(Default)]
pub struct Map {
    /// The XSLT. A `.btm` that has not been compiled has none.
    pub code: Option<String>,
    /// The file that it came from, in lower case, if that is a stylesheet.
    pub stylesheet: Option<String>,
    /// The schemas that it reads and writes, each a path or a .NET name, and then `+Root` if that is known.
    pub sources: Vec<String>,
    pub targets: Vec<String>,
    /// The `ExtensionObjects` XML, which names the class behind each namespace.
    pub extensions: String,
}

impl Map {
    /// From a `.btm.cs`.
    pub(super) fn compiled(text: &str) -> Result<Map, String> {
        let list = |name: &str| (0..).map_while(|n| csharp::constant(text, &format!("{name}{n}"))).collect();
        Ok(Map {
            code: Some(csharp::constant(text, "_strMap").ok_or("It holds no XSLT.")?),
            stylesheet: None,
            sources: list("_strSrcSchemasList"),
            targets: list("_strTrgSchemasList"),
            extensions: csharp::constant(text, "_strArgList").unwrap_or_default(),
        })
    }

    /// From a `.btm`. Its XSLT is the custom one that it names, or else what was compiled beside it.
    pub(super) fn designed(path: &str, text: &str, texts: &Texts) -> Result<Map, String> {
        let root = xml::parse(text)?;
        let (design, lower) = (Element::of(&root), path.to_lowercase());
        let custom = |attribute: &str| {
            let named = design.at("CustomXSLT").attribute(attribute);
            (!named.is_empty()).then(|| joined(folder_of(path), named).to_lowercase())
        };
        let text_of = |file: &String| texts.get(file).map(|(_, text)| text.clone());
        let mut map = text_of(&format!("{lower}.cs")).map(|text| Map::compiled(&text)).transpose()?.unwrap_or_default();
        let beside = format!("{}xsl", lower.trim_end_matches("btm"));
        let is_custom = custom("XsltPath").is_some_and(|file| texts.contains_key(&file));
        map.stylesheet = Some(custom("XsltPath").filter(|_| is_custom).unwrap_or(beside));
        if is_custom || map.code.is_none() {
            map.code = map.stylesheet.as_ref().and_then(text_of);
            map.extensions = custom("ExtObjXmlPath").as_ref().and_then(text_of).unwrap_or(map.extensions);
        }
        for (tree, schemas) in [("SrcTree", &mut map.sources), ("TrgTree", &mut map.targets)] {
            let (location, root) =
                (design.at(tree).at("Reference").attribute("Location"), design.at(tree).attribute("RootNode_Name"));
            if !location.is_empty() && schemas.len() < 2 {
                *schemas = vec![if root.is_empty() { location.into() } else { format!("{location}+{root}") }];
            }
        }
        Ok(map)
    }

    /// From a stylesheet that no `.btm` names.
    pub(super) fn by_itself(text: &str) -> Map {
        Map { code: Some(text.into()), ..Map::default() }
    }
}
