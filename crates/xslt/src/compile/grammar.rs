//! XSLT's elements, where each may stand, and the attributes it takes.

use xpath::name::{ns, trim};
use xpath::{Result, fail};

use super::element::Element;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Declaration,
    Instruction,
    /// A declaration and an instruction.
    Both,
    /// It belongs inside one particular parent.
    Part,
}

use Role::{Both, Declaration, Instruction, Part};

const SERIALIZATION: &str = "method allow-duplicate-names build-tree byte-order-mark cdata-section-elements doctype-public \
    doctype-system encoding escape-uri-attributes html-version include-content-type indent item-separator \
    json-node-output-method media-type normalization-form omit-xml-declaration parameter-document standalone \
    suppress-indentation undeclare-prefixes use-character-maps";

/// An attribute that ends in `!` is required, and one that ends in `?` is a boolean. A lone `/` means that the element
/// must be empty, and `*` adds the serialization parameters.
const ELEMENTS: &[(&str, Role, &str)] = &[
    ("accumulator", Declaration, "name! initial-value! as streamable?"),
    ("accumulator-rule", Part, "match! phase select"),
    ("analyze-string", Instruction, "select! regex! flags"),
    ("apply-imports", Instruction, ""),
    ("apply-templates", Instruction, "select mode"),
    ("assert", Instruction, "test! select error-code"),
    ("attribute", Instruction, "name! namespace select separator type validation"),
    ("attribute-set", Declaration, "name! use-attribute-sets visibility streamable?"),
    ("break", Instruction, "select"),
    ("call-template", Instruction, "name!"),
    ("catch", Part, "errors select"),
    ("character-map", Declaration, "name! use-character-maps"),
    ("choose", Instruction, ""),
    ("comment", Instruction, "select"),
    ("context-item", Part, "as use /"),
    ("copy", Instruction, "select copy-namespaces? inherit-namespaces? use-attribute-sets type validation"),
    ("copy-of", Instruction, "select! copy-accumulators? copy-namespaces? type validation /"),
    (
        "decimal-format",
        Declaration,
        "name decimal-separator grouping-separator infinity minus-sign exponent-separator NaN percent per-mille zero-digit digit pattern-separator /",
    ),
    ("document", Instruction, "validation type"),
    ("element", Instruction, "name! namespace inherit-namespaces? use-attribute-sets type validation"),
    ("evaluate", Instruction, "xpath! as base-uri with-params context-item namespace-context schema-aware"),
    ("fallback", Instruction, ""),
    ("for-each", Instruction, "select!"),
    (
        "for-each-group",
        Instruction,
        "select! group-by group-adjacent group-starting-with group-ending-with composite? collation",
    ),
    ("fork", Instruction, ""),
    (
        "function",
        Declaration,
        "name! as visibility streamability override-extension-function? override? new-each-time cache?",
    ),
    ("global-context-item", Declaration, "as use /"),
    ("if", Instruction, "test!"),
    ("import", Declaration, "href! /"),
    ("include", Declaration, "href! /"),
    ("iterate", Instruction, "select!"),
    ("key", Declaration, "name! match! use composite? collation"),
    ("map", Instruction, ""),
    ("map-entry", Instruction, "key! select"),
    ("matching-substring", Part, ""),
    ("merge", Instruction, ""),
    ("merge-action", Part, ""),
    ("merge-key", Part, "select lang order collation case-order data-type"),
    (
        "merge-source",
        Part,
        "name for-each-item for-each-source select! streamable? use-accumulators sort-before-merge? validation type",
    ),
    ("message", Instruction, "select terminate error-code"),
    (
        "mode",
        Declaration,
        "name streamable? use-accumulators on-no-match on-multiple-match warning-on-no-match? warning-on-multiple-match? typed visibility /",
    ),
    ("namespace", Instruction, "name! select"),
    ("namespace-alias", Declaration, "stylesheet-prefix! result-prefix! /"),
    ("next-iteration", Instruction, ""),
    ("next-match", Instruction, ""),
    ("non-matching-substring", Part, ""),
    (
        "number",
        Instruction,
        "value select level count from format lang letter-value ordinal start-at grouping-separator grouping-size /",
    ),
    ("on-completion", Part, "select"),
    ("on-empty", Instruction, "select"),
    ("on-non-empty", Instruction, "select"),
    ("otherwise", Part, ""),
    ("output", Declaration, "name * /"),
    ("output-character", Part, "character! string! /"),
    ("param", Declaration, "name! select as required? tunnel? static?"),
    ("perform-sort", Instruction, "select"),
    ("preserve-space", Declaration, "elements! /"),
    ("processing-instruction", Instruction, "name! select"),
    ("result-document", Instruction, "format href validation type output-version *"),
    ("sequence", Instruction, "select"),
    ("sort", Part, "select lang order collation stable case-order data-type"),
    ("source-document", Instruction, "href! streamable? use-accumulators validation type"),
    ("strip-space", Declaration, "elements! /"),
    ("stylesheet", Part, "id version! input-type-annotations"),
    ("template", Declaration, "match name priority mode as visibility"),
    ("text", Instruction, "disable-output-escaping?"),
    ("transform", Part, "id version! input-type-annotations"),
    ("try", Instruction, "select rollback-output?"),
    ("value-of", Instruction, "select separator disable-output-escaping?"),
    ("variable", Both, "name! select as static? visibility"),
    ("when", Part, "test!"),
    ("where-populated", Instruction, ""),
    ("with-param", Part, "name! select as tunnel?"),
];

/// Attributes that any XSLT element may have, and a literal result element in the XSLT namespace.
pub const STANDARD: &str = "default-collation default-mode default-validation exclude-result-prefixes expand-text \
    extension-element-prefixes use-when version xpath-default-namespace";

pub fn find(local: &str) -> Option<(Role, &'static str)> {
    ELEMENTS.binary_search_by_key(&local, |entry| entry.0).ok().map(|index| (ELEMENTS[index].1, ELEMENTS[index].2))
}

pub fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known.trim_end_matches(['!', '?']) == name)
}

pub fn boolean(text: &str) -> Option<bool> {
    ["no", "yes", "false", "true", "0", "1"].iter().position(|word| *word == trim(text)).map(|index| index % 2 == 1)
}

pub fn serialization_parameters() -> impl Iterator<Item = &'static str> {
    SERIALIZATION.split(' ')
}

/// Checks a known XSLT element's attributes, and that it is empty if it must be.
pub fn check(element: &Element) -> Result<()> {
    let local = element.xsl();
    let Some((_, allowed)) = find(local) else { return Ok(()) };
    for (name, _) in &element.attributes {
        let known = listed(allowed, &name.local)
            || listed(STANDARD, &name.local)
            || allowed.contains('*') && listed(SERIALIZATION, &name.local);
        if name.uri == ns::XSL || name.uri.is_empty() && !known && !element.forwards() {
            fail!("XTSE0090", "xsl:{local} has no attribute {name}");
        }
    }
    for word in allowed.split(' ') {
        if let Some(name) = word.strip_suffix('!').filter(|name| element.get(name).is_none()) {
            fail!("XTSE0010", "xsl:{local} needs the attribute {name}");
        }
        if let Some(value) =
            word.strip_suffix('?').and_then(|name| element.get(name)).filter(|value| boolean(value).is_none())
        {
            fail!("XTSE0020", "{} must be yes or no, not \"{value}\"", word.trim_end_matches('?'));
        }
    }
    if allowed.ends_with('/') && element.significant().any(|child| !element.forwards() || child.element().is_none()) {
        fail!("XTSE0260", "xsl:{local} must be empty");
    }
    element.choice("visibility", &["private", "public", "final", "abstract"])?;
    check_validation(element.get("validation"), element.get("type"))
}

pub fn check_validation(validation: Option<&str>, type_name: Option<&str>) -> Result<()> {
    match (validation.map(trim), type_name) {
        (Some(_), Some(_)) => fail!("XTSE1505", "validation and type exclude each other"),
        (Some("strict"), _) | (_, Some(_)) => fail!("XTSE1660", "validation against a schema is not supported"),
        (None | Some("strip" | "preserve" | "lax"), _) => Ok(()),
        (Some(other), _) => fail!("XTSE0020", "\"{other}\" is not a kind of validation"),
    }
}
