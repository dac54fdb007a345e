//! The little of C# that generated files and maps' scripts need.

use std::sync::LazyLock;

use regex::Regex;

/// A method or a field of a script.
pub struct Member {
    /// Empty for a field.
    pub name: String,
    pub parameters: Vec<String>,
    pub text: String,
    /// The string literals in it, with their quotes.
    pub literals: Vec<String>,
}

/// The value of `const string NAME = @"…"`.
pub fn constant(code: &str, name: &str) -> Option<String> {
    let (mut rest, mut value) = (code.split_once(&format!(" {name} = @\""))?.1, String::new());
    loop {
        let (piece, after) = rest.split_once('"')?;
        value.push_str(piece);
        let Some(after) = after.strip_prefix('"') else { return Some(value) };
        value.push('"');
        rest = after;
    }
}

/// The full name of the class in a generated file.
pub fn class_name(code: &str) -> Option<String> {
    let after = |keyword: &str| code.split_once(keyword)?.1.split(|c: char| c.is_whitespace() || c == '{').next();
    Some(format!("{}.{}", after("namespace ")?, after("sealed class ")?))
}

pub fn members(script: &str) -> Vec<Member> {
    static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r#"(?s)//[^\n]*|/\*.*?\*/|@"(?:[^"]|"")*"|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[{};]|[^{};"'/@]+|."#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let (mut members, mut depth) = (vec![], 0usize);
    let (mut start, mut head, mut literals) = (None, String::new(), vec![]);
    for token in TOKENS.find_iter(script) {
        let text = token.as_str();
        if text.starts_with("//") || text.starts_with("/*") || text.trim().is_empty() {
            continue;
        }
        let from = *start.get_or_insert(token.start());
        match text {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ if text.ends_with('"') => literals.push(text.into()),
            _ if depth == 0 => head.push_str(text),
            _ => {}
        }
        if depth == 0 && matches!(text, "}" | ";") {
            let (before, list) = head.split_once('(').filter(|(before, _)| !before.contains('=')).unwrap_or(("", ""));
            let parameters =
                list.split(')').next().unwrap_or("").split(',').map(str::trim).filter(|one| !one.is_empty());
            members.push(Member {
                name: before.split_whitespace().last().unwrap_or("").into(),
                parameters: parameters.map(String::from).collect(),
                text: script[from..token.end()].trim().into(),
                literals: std::mem::take(&mut literals),
            });
            (start, head) = (None, String::new());
        }
    }
    members
}

impl Member {
    /// Whether a method with a stock name could be the mapper's own. One that a person wrote nearly always has other
    /// parameter names, or texts of its own.
    pub fn looks_stock(&self) -> bool {
        #[rustfmt::skip]
        const PARAMETERS: [&str; 22] = [
            "param", "val", "str", "count", "left", "right", "strFind", "decimals", "date", "days", "index", "notused",
            "d", "denominator", "numerator", "divisor", "x", "y", "angle", "num", "logBase", "exponent",
        ];
        let is_usual = |parameter: &String| {
            let name = parameter.split_whitespace().last().unwrap_or("");
            PARAMETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit()))
        };
        let texts = ["", "0", "T", "X", "yyyy-MM-dd"];
        self.parameters.iter().all(is_usual) && self.literals.iter().all(|text| texts.contains(&text.trim_matches('"')))
    }
}
