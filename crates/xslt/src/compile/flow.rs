//! Instructions that repeat, sort, group, merge and catch.

use std::sync::Arc;

use xpath::functions::regex::Regex;
use xpath::name::{QName, is_ncname, ns, trim};
use xpath::syntax::Expr;
use xpath::{NodeKind, Result, fail};

use super::Compiler;
use super::constructors::BOOLEANS;
use super::element::{Child, Element, leading};
use crate::program::{
    Analyze, Avt, CATCH_VARIABLES, ForEach, Group, Grouping, Instruction, Iterate, Merge, MergeSource, Op, Sort,
    Source, Try,
};

impl Compiler<'_> {
    pub fn sorts(&mut self, elements: &[&Element]) -> Result<Vec<Sort>> {
        elements.iter().enumerate().map(|(index, element)| element.locate(|| self.sort(element, index == 0))).collect()
    }

    fn sort(&mut self, element: &Element, first: bool) -> Result<Sort> {
        if !first && element.get("stable").is_some() {
            fail!("XTSE1017", "only the first xsl:sort may say whether it is stable");
        }
        let bare = element.get("select").is_none() && element.children.is_empty();
        let code = if element.xsl() == "sort" { "XTSE1015" } else { "XTSE3200" };
        let sort = Sort {
            key: if bare { Source::Select(Expr::Context) } else { self.select_or_items(element, code)? },
            order: self.avt_among(element, "order", &["ascending", "descending"])?,
            data_type: self.avt(element, "data-type")?,
            case_order: self.avt_among(element, "case-order", &["upper-first", "lower-first"])?,
            lang: self.avt(element, "lang")?,
            collation: self.avt(element, "collation")?,
            stable: self.avt_among(element, "stable", BOOLEANS)?,
            statics: self.enter(element),
        };
        sort.lang
            .as_ref()
            .and_then(Avt::fixed)
            .map(crate::run::check_language)
            .transpose()
            .map_err(|error| error.recode("XTSE0020"))?;
        Ok(sort)
    }

    pub fn for_each(&mut self, element: &Element) -> Result<Op> {
        let (sorts, rest) = leading(&element.children, "sort");
        let (select, sorts) = (self.expression(element, "select")?, self.sorts(&sorts)?);
        let outer = std::mem::take(&mut self.uses_size);
        let body = self.body(element, rest)?;
        let sized = std::mem::replace(&mut self.uses_size, outer);
        Ok(Op::ForEach(Box::new(ForEach { select, sorts, body, sized })))
    }

    pub fn perform_sort(&mut self, element: &Element) -> Result<Op> {
        let (sorts, rest) = leading(&element.children, "sort");
        let source = match self.optional(element, "select")? {
            _ if sorts.is_empty() => fail!("XTSE0010", "xsl:perform-sort needs an xsl:sort"),
            Some(_) if rest.iter().any(|child| !child.is("fallback") && !child.is_blank()) => {
                fail!("XTSE1040", "xsl:perform-sort has both select and content")
            }
            Some(select) => Source::Select(select),
            None => self.items(element, rest)?,
        };
        Ok(Op::PerformSort(Box::new((source, self.sorts(&sorts)?))))
    }

    pub fn group(&mut self, element: &Element) -> Result<Op> {
        let ways = [
            self.optional(element, "group-by")?.map(Grouping::Key),
            self.optional(element, "group-adjacent")?.map(Grouping::Adjacent),
            self.pattern(element, "group-starting-with")?.map(Grouping::StartingWith),
            self.pattern(element, "group-ending-with")?.map(Grouping::EndingWith),
        ];
        let mut ways = ways.into_iter().flatten();
        let (Some(by), None) = (ways.next(), ways.next()) else {
            fail!("XTSE1080", "xsl:for-each-group needs exactly one way to group")
        };
        if matches!(by, Grouping::StartingWith(_) | Grouping::EndingWith(_))
            && element.get("collation").or(element.get("composite")).is_some()
        {
            fail!("XTSE1090", "grouping by a pattern takes no collation and is not composite");
        }
        let (sorts, rest) = leading(&element.children, "sort");
        Ok(Op::Group(Box::new(Group {
            select: self.expression(element, "select")?,
            by,
            composite: element.flag("composite") == Some(true),
            collation: self.avt(element, "collation")?,
            statics: self.enter(element),
            sorts: self.sorts(&sorts)?,
            body: self.body(element, rest)?,
        })))
    }

    pub fn iterate(&mut self, element: &Element) -> Result<Op> {
        let select = self.expression(element, "select")?;
        let (declared, rest) = leading(&element.children, "param");
        let (completions, rest) = leading(rest, "on-completion");
        self.scoped(|compiler| {
            let parameters = compiler.parameters(&declared)?;
            for (parameter, element) in parameters.iter().zip(declared) {
                let lacks_default = element.get("select").is_none() && element.children.is_empty();
                if parameter.required || parameter.tunnel {
                    fail!("XTSE0020", "a parameter of xsl:iterate cannot be required or a tunnel");
                } else if lacks_default && parameter.default.of.as_ref().is_some_and(|of| !of.occurs.allows(0)) {
                    fail!("XTSE3520", "a parameter of xsl:iterate needs an initial value of its type");
                }
            }
            let on_completion = match completions[..] {
                [] => Vec::new(),
                [only] => compiler.select_or_body(only, "XTSE3125")?,
                _ => fail!("XTSE0010", "xsl:iterate may have only one xsl:on-completion"),
            };
            let outer = compiler.iteration.replace(parameters.iter().map(|parameter| parameter.name).collect());
            let body = compiler.body(element, rest)?;
            compiler.iteration = outer;
            Ok(Op::Iterate(Box::new(Iterate { select, parameters, on_completion, body })))
        })
    }

    /// `xsl:break` and `xsl:next-iteration`.
    pub fn leave_iteration(&mut self, element: &Element) -> Result<Op> {
        let Some(parameters) = self.iteration.clone() else {
            fail!("XTSE3120", "xsl:{} is not inside xsl:iterate", element.xsl())
        };
        for node in element.node().lineage().take_while(|node| !node.is(ns::XSL, "iterate")) {
            let among =
                |node: xpath::tree::NodeRef<'_>, names: &[&str]| names.iter().any(|name| node.is(ns::XSL, name));
            let last = xpath::tree::Axis::FollowingSibling.walk(node, |next| match next.kind() {
                NodeKind::Element => {
                    among(next, &["fallback", "catch", "when", "otherwise"]) || next.attribute("", "use-when").is_some()
                }
                kind => kind != NodeKind::Text || xpath::name::is_blank(next.text()),
            });
            if !last || node != element.node() && !among(node, &["if", "choose", "when", "otherwise", "try", "catch"]) {
                fail!("XTSE3120", "xsl:{} must be the last thing that xsl:iterate does", element.xsl());
            }
        }
        if element.xsl() == "break" {
            return self.select_or_body(element, "XTSE3125").map(Op::Break);
        }
        let arguments = self.arguments(element, &[])?;
        if let Some(extra) = arguments.iter().find(|argument| !parameters.contains(&argument.name)) {
            fail!("XTSE3130", "xsl:iterate has no parameter ${}", self.program.parameter_names[extra.name]);
        }
        Ok(Op::NextIteration(arguments))
    }

    pub fn try_catch(&mut self, element: &Element) -> Result<Op> {
        let (content, handlers) =
            element.children.split_at(element.children.iter().take_while(|child| !child.is("catch")).count());
        let ignorable = |child: &Child| child.is("fallback") || child.is_blank();
        if handlers.is_empty() || !handlers.iter().all(|child| child.is("catch") || ignorable(child)) {
            fail!("XTSE0010", "xsl:try must end with one xsl:catch or more");
        }
        let body = match self.optional(element, "select")? {
            Some(_) if !content.iter().all(ignorable) => fail!("XTSE3140", "xsl:try has both select and content"),
            Some(select) => vec![Instruction { op: Op::Sequence(select), place: element.place.clone() }],
            None => self.body(element, content)?,
        };
        self.scoped(|compiler| {
            let (slot, mut catches) = (compiler.locals.len(), Vec::new());
            CATCH_VARIABLES.iter().for_each(|local| _ = compiler.declare(QName::new("err", ns::ERR, local)));
            for handler in handlers.iter().filter_map(Child::element).filter(|child| child.xsl() == "catch") {
                let errors = compiler.name_tests(handler, handler.get("errors").unwrap_or("*"), "")?;
                catches.push((errors, handler.locate(|| compiler.select_or_body(handler, "XTSE3150"))?));
            }
            Ok(Op::Try(Box::new(Try { body, base_uri: element.inherited.base_uri.clone(), slot, catches })))
        })
    }

    pub fn analyze_string(&mut self, element: &Element) -> Result<Op> {
        const PARTS: [&str; 3] = ["matching-substring", "non-matching-substring", "fallback"];
        let children = element.only(&PARTS)?;
        let rank = |child: &Element| PARTS.iter().position(|part| *part == child.xsl());
        if !children.is_sorted_by(|a, b| rank(a) < rank(b) || b.xsl() == "fallback") {
            fail!("XTSE0010", "xsl:analyze-string may hold xsl:matching-substring and then xsl:non-matching-substring");
        } else if children.iter().all(|child| child.xsl() == "fallback") {
            fail!("XTSE1130", "xsl:analyze-string needs xsl:matching-substring or xsl:non-matching-substring");
        }
        let mut part = |name: &str| {
            children
                .iter()
                .find(|child| child.xsl() == name)
                .map_or(Ok(Vec::new()), |child| self.body(child, &child.children))
        };
        let (matching, non_matching) = (part(PARTS[0])?, part(PARTS[1])?);
        let (regex, flags) = (self.avt_or(element, "regex", "")?, self.avt_or(element, "flags", "")?);
        let compiled =
            regex.fixed().zip(flags.fixed()).and_then(|(regex, flags)| Regex::new(regex, flags).ok()).map(Arc::new);
        Ok(Op::AnalyzeString(Box::new(Analyze {
            select: self.expression(element, "select")?,
            regex,
            flags,
            compiled,
            matching,
            non_matching,
        })))
    }

    pub fn merge(&mut self, element: &Element) -> Result<Op> {
        let (declared, rest) = leading(&element.children, "merge-source");
        let (actions, rest) = leading(rest, "merge-action");
        let ([action], false, true) =
            (&actions[..], declared.is_empty(), rest.iter().all(|child| child.is("fallback") || child.is_blank()))
        else {
            fail!("XTSE0010", "xsl:merge needs one xsl:merge-source or more, and then one xsl:merge-action")
        };
        let mut sources: Vec<MergeSource> = Vec::new();
        for element in declared {
            let source = element.locate(|| self.merge_source(element))?;
            if sources.iter().any(|earlier| earlier.keys.len() != source.keys.len()) {
                fail!("XTSE2200", "the merge sources have different numbers of keys");
            } else if sources.iter().any(|earlier| earlier.name.is_some() && earlier.name == source.name) {
                fail!("XTSE3190", "two merge sources have the same name");
            }
            sources.push(source);
        }
        Ok(Op::Merge(Box::new(Merge { sources, action: self.body(action, &action.children)? })))
    }

    fn merge_source(&mut self, element: &Element) -> Result<MergeSource> {
        let (name, keys) = (element.get("name").map(trim), element.only(&["merge-key"])?);
        if name.is_some_and(|name| !is_ncname(name)) {
            fail!("XTSE0020", "the name of a merge source cannot have a prefix");
        } else if keys.is_empty() {
            fail!("XTSE0010", "xsl:merge-source needs an xsl:merge-key");
        }
        self.check_accumulators(element, element.get("use-accumulators").unwrap_or(""))?;
        let anchors = match (self.optional(element, "for-each-item")?, self.optional(element, "for-each-source")?) {
            (Some(_), documents) if documents.is_some() || element.get("use-accumulators").is_some() => {
                fail!("XTSE3195", "for-each-item excludes for-each-source and use-accumulators")
            }
            (items, documents) => items.map(|items| (items, false)).or(documents.map(|documents| (documents, true))),
        };
        let sort_first = element.flag("sort-before-merge") == Some(true);
        Ok(MergeSource {
            name: name.map(String::from),
            anchors,
            select: self.expression(element, "select")?,
            sort_first,
            keys: self.sorts(&keys)?,
        })
    }
}
