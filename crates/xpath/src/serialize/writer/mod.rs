//! The streaming serializer for XML, XHTML, HTML and text.

mod escaping;

use std::ops::Range;

use self::escaping::Place;
use super::options::Repertoire;
use super::{Method, Options, html};
use crate::functions::{escape_html_uri, normalized};
use crate::name::{Name, QName, is_blank, ns};
use crate::tree::Sink;
use crate::{Error, Result};

/// Writes events as text. It writes every namespace declaration that it is sent.
pub struct Serializer<'o> {
    options: &'o Options,
    /// `None` until the first element or text decides it.
    method: Option<Method>,
    html5: bool,
    indent: bool,
    /// XML with none of the options that change what happens at each node.
    simple: bool,
    /// Text needs no more than the usual escapes.
    plain_text: bool,
    repertoire: Repertoire,
    out: String,
    open: Vec<Open>,
    in_tag: bool,
    seen_element: bool,
    /// White space added here would touch text, or an inline HTML element.
    after_text: bool,
    /// Where the last text began, if it was only white space that indentation may replace.
    blank: Option<usize>,
    error: Option<Error>,
}

#[derive(Default)]
struct Open {
    /// Where the name stands in the output.
    name: Range<usize>,
    html: bool,
    cdata: bool,
    /// No white space may be added inside.
    verbatim: bool,
    has_text: bool,
    /// A `meta` element that the added one replaces.
    discard_from: Option<usize>,
    /// The default namespace, where the serializer declares that itself.
    default_uri: smol_str::SmolStr,
}

impl<'o> Serializer<'o> {
    pub fn new(options: &'o Options) -> Serializer<'o> {
        let (repertoire, error) =
            options.repertoire().map_or_else(|error| (Repertoire::Unicode, Some(error)), |found| (found, None));
        let mut serializer = Serializer {
            options,
            method: None,
            html5: false,
            indent: false,
            simple: false,
            plain_text: repertoire == Repertoire::Unicode
                && options.character_map.is_empty()
                && options.normalization_form.is_none(),
            repertoire,
            out: String::with_capacity(1024),
            open: Vec::with_capacity(8),
            in_tag: false,
            seen_element: false,
            after_text: false,
            blank: None,
            error,
        };
        options.method.inspect(|&method| serializer.begin(method));
        serializer
    }

    /// The bytes written so far.
    #[inline]
    pub fn size(&self) -> usize {
        self.out.len()
    }

    /// The method in use, once it is known.
    pub fn method(&self) -> Option<Method> {
        self.method
    }

    pub fn finish(mut self) -> Result<String> {
        self.decide(Method::Xml);
        self.error.take().map_or_else(|| Ok(self.finish_lossy()), Err)
    }

    pub(super) fn finish_lossy(mut self) -> String {
        if self.indent && self.seen_element && self.method != Some(Method::Html) && !self.after_text {
            self.out.push('\n');
        }
        self.out
    }

    #[cold]
    fn fail(&mut self, code: &str, message: impl Into<String>) {
        self.error.get_or_insert(Error::new(code, message));
    }

    #[inline]
    fn decide(&mut self, method: Method) {
        if self.method.is_none() {
            self.begin(method);
        }
    }

    fn begin(&mut self, method: Method) {
        let options = self.options;
        let version = options.version.as_deref();
        let html_version = options
            .html_version
            .or(version.filter(|_| method == Method::Html).map(|version| version.parse().unwrap_or(0.0)));
        self.method = Some(method);
        self.html5 = html_version.map_or(method == Method::Html, |version| version >= 5.0);
        self.indent = method != Method::Text && options.indent.unwrap_or(method != Method::Xml);
        self.simple = method == Method::Xml && !self.indent && options.cdata_section_elements.is_empty();
        if let Some(form) = options.normalization_form.as_deref().filter(|form| normalized("", form).is_none()) {
            self.fail("SESU0011", format!("normalization form \"{form}\" is not supported"));
        }
        match method {
            Method::Html if html_version.is_some_and(|version| !(1.0..=5.0).contains(&version)) => {
                self.fail("SESU0013", "this version of HTML is not supported")
            }
            Method::Xml | Method::Xhtml => self.declaration(version.unwrap_or("1.0")),
            _ => {}
        }
    }

    fn declaration(&mut self, version: &str) {
        let options = self.options;
        if !matches!(version, "1.0" | "1.1") {
            self.fail("SESU0013", format!("XML version \"{version}\" is not supported"));
        } else if options.undeclare_prefixes && version == "1.0" {
            self.fail("SEPM0010", "XML 1.0 cannot undeclare prefixes");
        } else if !options.omit_xml_declaration {
            let before = self.out.split_off(0);
            let standalone =
                options.standalone.map_or("", |yes| if yes { " standalone=\"yes\"" } else { " standalone=\"no\"" });
            self.out.extend([
                "<?xml version=\"",
                version,
                "\" encoding=\"",
                options.encoding_name(),
                "\"",
                standalone,
                "?>",
            ]);
            self.out.extend([if self.indent && !before.is_empty() { "\n" } else { "" }, &before]);
        } else if options.standalone.is_some() || version != "1.0" && options.doctype_system.is_some() {
            self.fail("SEPM0009", "these parameters need the XML declaration, which is omitted");
        }
    }

    fn first_element(&mut self, name: Name<'_>) {
        self.decide(match name.uri {
            "" if name.local.eq_ignore_ascii_case("html") => Method::Html,
            ns::XHTML if name.local == "html" => Method::Xhtml,
            _ => Method::Xml,
        });
        self.seen_element = true;
        let (is_html, options) = (self.method == Some(Method::Html), self.options);
        let (system, public) = (options.doctype_system.as_deref(), options.doctype_public.as_deref());
        let public = public.filter(|_| is_html || system.is_some());
        let bare = self.html5
            && self.method != Some(Method::Xml)
            && name.local.eq_ignore_ascii_case("html")
            && matches!(name.uri, "" | ns::XHTML);
        if self.method == Some(Method::Text) || system.is_none() && public.is_none() && !bare {
            return;
        }
        self.out.push_str(if self.out.is_empty() { "<!DOCTYPE " } else { "\n<!DOCTYPE " });
        if is_html {
            self.out.push_str("html")
        } else {
            self.shown(name).write(&mut self.out)
        }
        self.out.push_str(if public.is_some() {
            " PUBLIC"
        } else if system.is_some() {
            " SYSTEM"
        } else {
            ""
        });
        for literal in [public, system].into_iter().flatten() {
            let quote = if literal.contains('"') { "'" } else { "\"" };
            self.out.extend([" ", quote, literal, quote]);
        }
        self.out.push_str(if self.indent { ">" } else { ">\n" });
    }

    #[inline]
    fn close_tag(&mut self) {
        if self.in_tag {
            self.in_tag = false;
            self.out.push('>');
            if !self.simple {
                self.after_start_tag();
            }
        }
    }

    fn inside_html(&self, local: &str) -> bool {
        self.open.last().is_some_and(|open| open.html && self.out[open.name.clone()].eq_ignore_ascii_case(local))
    }

    fn adds_meta(&self) -> bool {
        self.options.include_content_type != Some(false) && self.inside_html("head")
    }

    fn after_start_tag(&mut self) {
        if self.adds_meta() {
            self.new_line(self.open.len());
            let (media_type, encoding) =
                (self.options.media_type.as_deref().unwrap_or("text/html"), self.options.encoding_name());
            self.out.push_str("<meta http-equiv=\"Content-Type\" content=\"");
            self.escape(&format!("{media_type}; charset={encoding}"), Place::Attribute);
            self.out.push_str(if self.method == Some(Method::Html) { "\">" } else { "\" />" });
        }
    }

    /// Starts a new line, if white space may be added here.
    fn new_line(&mut self, depth: usize) {
        let blank = self.blank.take();
        if self.indent && !self.after_text && self.open.last().is_none_or(|open| !open.verbatim) && !self.out.is_empty()
        {
            self.out.truncate(blank.unwrap_or(usize::MAX));
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("   ", depth.min(100)));
        }
    }

    /// HTML5 knows its own elements, and those of SVG and MathML, only without a prefix.
    fn drops_prefixes(&self) -> bool {
        self.html5 && matches!(self.method, Some(Method::Html | Method::Xhtml))
    }

    fn shown<'n>(&self, name: Name<'n>) -> Name<'n> {
        if self.drops_prefixes() && html::is_native(name.uri) { Name { prefix: "", ..name } } else { name }
    }

    fn start_with_options(&mut self, name: Name<'_>) {
        let html = match self.method {
            Some(Method::Text) => return,
            Some(Method::Html) => name.uri.is_empty() || self.html5 && name.uri == ns::XHTML,
            Some(Method::Xhtml) => name.uri == ns::XHTML || self.html5 && name.uri.is_empty(),
            _ => false,
        };
        let inline = html && html::is_inline(name.local);
        self.after_text |= inline;
        self.new_line(self.open.len());
        self.after_text = inline;
        let listed = |names: &[QName]| names.iter().any(|listed| listed.is(name.uri, name.local));
        let verbatim = self.open.last().is_some_and(|open| open.verbatim)
            || listed(&self.options.suppress_indentation)
            || html && html::is_formatted(name.local);
        let cdata = listed(&self.options.cdata_section_elements) && !(html && self.method == Some(Method::Html));
        if !self.drops_prefixes() {
            let name = self.start_tag(name);
            return self.open.push(Open { name, html, cdata, verbatim, ..Open::default() });
        }
        let outer = self.open.last().map(|open| open.default_uri.clone()).unwrap_or_default();
        let shown = self.shown(name);
        let default_uri = if shown.prefix.is_empty() { name.uri.into() } else { outer.clone() };
        let name = self.start_tag(shown);
        if default_uri != outer {
            self.write_attribute(Name::local("xmlns"), &default_uri, Place::Attribute);
        }
        self.open.push(Open { name, html, cdata, verbatim, default_uri, ..Open::default() });
    }

    #[inline]
    fn start_tag(&mut self, name: Name<'_>) -> Range<usize> {
        self.out.push('<');
        let start = self.out.len();
        name.write(&mut self.out);
        self.in_tag = true;
        start..self.out.len()
    }

    #[inline]
    fn end_tag(&mut self, name: Range<usize>) {
        self.out.push_str("</");
        self.out.extend_from_within(name);
        self.out.push('>');
    }

    fn end_with_options(&mut self) {
        if self.adds_meta() {
            self.close_tag();
        }
        let Some(open) = self.open.last() else { return };
        let (name, discard_from, is_html, has_text) = (open.name.clone(), open.discard_from, open.html, open.has_text);
        let local = self.out[name.clone()].rsplit(':').next().unwrap_or("");
        let (void, inline) = (is_html && html::is_void(local, self.html5), is_html && html::is_inline(local));
        match (std::mem::take(&mut self.in_tag), self.method) {
            (empty, Some(Method::Html)) if void => self.out.push_str(if empty { ">" } else { "" }),
            (true, Some(Method::Xhtml)) if void => self.out.push_str(" />"),
            (true, method) if !is_html && method != Some(Method::Xhtml) => self.out.push_str("/>"),
            (true, _) => {
                self.out.push('>');
                self.end_tag(name);
            }
            (false, _) => {
                // White space that is an element's only content is data.
                self.after_text |= inline
                    || has_text && self.method == Some(Method::Xml)
                    || self.blank.is_some_and(|blank| self.is_only_content(blank, &name));
                self.new_line(self.open.len() - 1);
                self.end_tag(name);
            }
        }
        self.open.pop();
        self.after_text =
            inline || self.method == Some(Method::Xml) && self.open.last().is_some_and(|open| open.has_text);
        self.out.truncate(discard_from.unwrap_or(usize::MAX));
    }

    fn is_only_content(&self, text_start: usize, name: &Range<usize>) -> bool {
        !self.out[name.end..text_start].contains('<')
    }

    fn attribute_with_options(&mut self, name: Name<'_>, value: &str) {
        let depth = self.open.len();
        let Some(open) = self.open.last_mut() else { return };
        if name.uri == ns::XML && name.local == "space" {
            open.verbatim = value == "preserve";
        }
        let (is_html_element, element) = (open.html, open.name.clone());
        if self.drops_prefixes()
            && html::is_native(name.uri)
            && !self.out[element.end..].contains(&format!(" xmlns:{}=", name.prefix))
        {
            self.write_attribute(Name { prefix: "xmlns", uri: "", local: name.prefix }, name.uri, Place::Attribute);
        }
        if !is_html_element || !name.uri.is_empty() {
            return self.write_attribute(name, value, Place::Attribute);
        }

        let is_html = self.method == Some(Method::Html);
        let sets_charset =
            name.local.eq_ignore_ascii_case("http-equiv") && value.trim().eq_ignore_ascii_case("content-type");
        let in_head = depth > 1 && self.out[self.open[depth - 2].name.clone()].eq_ignore_ascii_case("head");
        if sets_charset && in_head && self.options.include_content_type != Some(false) && self.inside_html("meta") {
            self.open[depth - 1].discard_from = Some(self.out[..element.start - 1].trim_end().len());
        }
        let place = if is_html { Place::HtmlAttribute } else { Place::Attribute };
        if is_html && name.local.eq_ignore_ascii_case(value) && html::is_boolean_attribute(value) {
            self.out.extend([" ", name.local]);
        } else if self.options.escape_uri_attributes != Some(false)
            && html::is_uri_attribute(&self.out[element], name.local)
        {
            let (escaped, plain) = (
                escape_html_uri(&normalized(value, "NFC").unwrap_or_default()),
                std::mem::replace(&mut self.plain_text, true),
            );
            self.write_attribute(name, &escaped, place);
            self.plain_text = plain;
        } else {
            self.write_attribute(name, value, place);
        }
    }

    #[inline]
    fn write_attribute(&mut self, name: Name<'_>, value: &str, place: Place) {
        self.out.push(' ');
        name.write(&mut self.out);
        self.out.push_str("=\"");
        self.escape(value, place);
        self.out.push('"');
    }

    fn text_with_options(&mut self, text: &str, escaped: bool) {
        let blank = is_blank(text);
        if !blank {
            self.decide(Method::Xml);
        }
        self.close_tag();
        self.blank = if blank && escaped && !self.after_text { self.blank.or(Some(self.out.len())) } else { None };
        self.after_text |= self.blank.is_none();
        if let Some(open) = self.open.last_mut() {
            open.has_text |= self.after_text;
        }
        match self.open.last() {
            _ if self.method == Some(Method::Text) => {
                self.mapped(text, |serializer, text| serializer.out.push_str(text))
            }
            _ if !escaped => self.out.push_str(text),
            Some(open)
                if open.html && self.method == Some(Method::Html) && html::is_raw(&self.out[open.name.clone()]) =>
            {
                self.out.push_str(text)
            }
            Some(Open { cdata: true, .. }) => self.cdata(text),
            _ => self.escape(text, Place::Text),
        }
    }

    /// Writes text without escaping it, for `disable-output-escaping`.
    pub fn raw_text(&mut self, text: &str) {
        if !text.is_empty() {
            self.text_with_options(text, false);
        }
    }

    fn leaf(&mut self, parts: &[&str]) {
        if self.method != Some(Method::Text) {
            self.close_tag();
            self.new_line(self.open.len());
            self.out.extend(parts.iter().copied());
        }
    }
}

impl Sink for Serializer<'_> {
    #[inline]
    fn start_element(&mut self, name: Name<'_>) {
        self.close_tag();
        if self.open.is_empty() {
            if !self.seen_element {
                self.first_element(name);
            } else if self.method == Some(Method::Xml)
                && (self.options.doctype_system.is_some() || self.options.standalone.is_some())
            {
                self.fail("SEPM0004", "a document with a doctype or a standalone declaration can have only one root");
            }
        }
        if !self.simple {
            return self.start_with_options(name);
        }
        let name = self.start_tag(name);
        self.open.push(Open { name, ..Open::default() });
    }

    fn namespace(&mut self, prefix: &str, uri: &str) {
        let dropped = self.drops_prefixes() && (prefix.is_empty() || html::is_native(uri));
        if self.in_tag && !dropped && (prefix.is_empty() || !uri.is_empty() || self.options.undeclare_prefixes) {
            let name =
                if prefix.is_empty() { Name::local("xmlns") } else { Name { prefix: "xmlns", uri: "", local: prefix } };
            self.write_attribute(name, uri, Place::Attribute);
        }
    }

    #[inline]
    fn attribute(&mut self, name: Name<'_>, value: &str) {
        if self.simple {
            self.write_attribute(name, value, Place::Attribute)
        } else {
            self.attribute_with_options(name, value)
        }
    }

    #[inline]
    fn end_element(&mut self) {
        if !self.simple {
            return self.end_with_options();
        }
        match self.open.pop() {
            _ if std::mem::take(&mut self.in_tag) => self.out.push_str("/>"),
            open => self.end_tag(open.unwrap_or_default().name),
        }
    }

    #[inline]
    fn text(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        if !self.simple {
            return self.text_with_options(text, true);
        }
        self.close_tag();
        self.escape(text, Place::Text);
    }

    fn comment(&mut self, text: &str) {
        self.leaf(&["<!--", text, "-->"]);
    }

    fn processing_instruction(&mut self, target: &str, text: &str) {
        let is_html = self.method == Some(Method::Html);
        if is_html && text.contains('>') {
            self.fail("SERE0015", "a processing instruction in HTML cannot hold '>'");
        }
        self.leaf(&["<?", target, if text.is_empty() { "" } else { " " }, text, if is_html { ">" } else { "?>" }]);
    }
}
