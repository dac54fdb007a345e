//! URI references, resolved as text by RFC 3986. Nothing here opens anything.

/// Resolves `reference` against `base`. A relative base gives a relative result, which keeps any leading `..`.
pub fn resolve(base: &str, reference: &str) -> String {
    let (target, base) = (Parts::new(reference), Parts::new(base));
    let (scheme, authority, path, query) = if !target.scheme.is_empty() {
        (target.scheme, target.authority, remove_dots(target.path), target.query)
    } else if !target.authority.is_empty() {
        (base.scheme, target.authority, remove_dots(target.path), target.query)
    } else if target.path.is_empty() {
        (
            base.scheme,
            base.authority,
            base.path.to_owned(),
            if target.query.is_empty() { base.query } else { target.query },
        )
    } else {
        let folder = match base.path.rfind('/') {
            _ if target.path.starts_with('/') => "",
            Some(slash) => &base.path[..=slash],
            None if base.authority.is_empty() => "",
            None => "/",
        };
        (base.scheme, base.authority, remove_dots(&[folder, target.path].concat()), target.query)
    };
    [scheme, authority, &path, query, target.fragment].concat()
}

pub fn is_absolute(uri: &str) -> bool {
    !Parts::new(uri).scheme.is_empty()
}

/// Whether the text could be a URI reference, allowing the characters that an IRI or `xs:anyURI` may hold.
pub fn is_valid(uri: &str) -> bool {
    let parts = Parts::new(uri);
    let escapes = uri.split('%').skip(1).all(|rest| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2);
    let stray_colon = parts.scheme.is_empty() && parts.path.split('/').next().is_some_and(|first| first.contains(':'));
    escapes && !stray_colon && uri.matches('#').count() < 2
}

/// Each part keeps its delimiter.
struct Parts<'a> {
    scheme: &'a str,
    authority: &'a str,
    path: &'a str,
    query: &'a str,
    fragment: &'a str,
}

impl<'a> Parts<'a> {
    fn new(uri: &'a str) -> Parts<'a> {
        let (rest, fragment) = uri.split_at(uri.find('#').unwrap_or(uri.len()));
        let (rest, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
        let scheme_end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c));
        let scheme_end =
            scheme_end.filter(|&at| rest[at..].starts_with(':') && rest.as_bytes()[0].is_ascii_alphabetic());
        let (scheme, rest) = rest.split_at(scheme_end.map_or(0, |at| at + 1));
        let path_start = rest.strip_prefix("//").map_or(0, |host| host.find('/').unwrap_or(host.len()) + 2);
        let (authority, path) = rest.split_at(path_start);
        Parts { scheme, authority, path, query, fragment }
    }
}

fn remove_dots(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut kept: Vec<&str> = Vec::new();
    let mut segments = path[root.len()..].split('/').peekable();
    while let Some(segment) = segments.next() {
        match segment {
            "." => {}
            ".." if root.is_empty() && kept.last().is_none_or(|last| *last == "..") => kept.push(".."),
            ".." => _ = kept.pop(),
            _ => kept.push(segment),
        }
        if segments.peek().is_none() && matches!(segment, "." | "..") {
            kept.push("");
        }
    }
    root.to_owned() + &kept.join("/")
}
