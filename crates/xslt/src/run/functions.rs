//! The transformation as the host of its expressions: global variables and function calls.

use std::sync::Arc;

use foldhash::HashMap;
use xpath::eval::{Context, Focus, Host, load_document};
use xpath::limits::Charge;
use xpath::name::{Name, QName};
use xpath::syntax::{HostCall, Statics, Target};
use xpath::tree::{Axis, NodeRef, TreeBuilder};
use xpath::value::{Item, ItemType, Key, Seq, SeqType, Type, to_number};
use xpath::{Error, Node, NodeKind, Result, fail};

use super::{Env, Output, Run, documents};
use crate::library::{self, Callee, Standard, string_argument};

/// The results of functions that remember them, by function and arguments.
pub(super) type Remembered = HashMap<(usize, Vec<Vec<Identity>>), (Seq, Charge)>;

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Identity {
    Node((u64, u32, u32)),
    Value(Type, Key, String),
}

impl Host for Run<'_> {
    fn global(&self, cx: &mut Context<'_>, index: usize) -> Result<Seq> {
        let ((known, begun), global) = (&self.globals[index], &self.program.globals[index]);
        if let Some(value) = known.get() {
            return Ok(value.clone());
        }
        if begun.replace(true) {
            fail!("XTDE0640", "variable ${} depends on itself", global.name);
        }
        let focus = self
            .input
            .context
            .as_ref()
            .filter(|_| !self.program.context_item.absent)
            .map(Focus::on)
            .unwrap_or_default();
        let env = Env { focus, mode: self.program.default_mode, ..Env::default() };
        let value = match self.input.parameters.iter().rfind(|(name, _)| global.parameter && *name == global.name) {
            Some((_, given)) => global.value.check(given.clone(), "XTTE0590"),
            None if global.parameter && global.value.is_mandatory() => {
                Err(Error::new("XTDE0700", format!("no value is given for the required parameter ${}", global.name)))
            }
            None => self.isolated(cx, |cx| {
                self.value(cx, &global.value, &env, if global.parameter { "XTTE0600" } else { "XTTE0570" })
            }),
        };
        begun.set(false);
        let value = value.inspect_err(|_| self.global_failed.set(true))?;
        Ok(known.get_or_init(|| value).clone())
    }

    fn call(&self, cx: &mut Context<'_>, call: &HostCall, focus: Focus<'_>, arguments: &mut [Seq]) -> Result<Seq> {
        match Callee::of(call) {
            Callee::Stylesheet(index) => self.call_function(cx, index, arguments, call.statics.compatible),
            Callee::Standard(Standard::Key) => self.key(cx, call, focus, arguments),
            Callee::Standard(function) => self.standard(cx, function, call, focus, arguments),
            Callee::External => {
                cx.tick(1000)?;
                self.host
                    .call(&call.name, arguments)
                    .map_err(|cause| Error::new("XTDE1420", format!("{}() failed: {cause}", call.name)))
            }
            Callee::Mapper(wanted) => {
                let result = self.totals.borrow_mut().call(&call.name.local, arguments, self.input.now, wanted);
                cx.tick(100 + result.first().map_or(0, |item| item.string().len())).map(|()| result)
            }
            Callee::Missing => {
                fail!("XTDE1425", "there is no function {}() that takes {} arguments", call.name, arguments.len())
            }
        }
    }

    fn function(&self, name: &QName, arity: usize, statics: &Arc<Statics>) -> Option<Target> {
        if let Some(&index) = self.program.function_names.get(&(name.clone(), arity)) {
            let function = &self.program.functions[index];
            return Some(Callee::Stylesheet(index).target(
                name,
                function.parameters.clone(),
                function.value.of.clone().unwrap_or(SeqType::ANY),
                statics,
            ));
        }
        library::find(name, arity, statics)
            .or_else(|| self.host.has_function(name, arity).then(|| Callee::External.untyped(name, arity, statics)))
    }

    fn read(&self, uri: &str) -> Result<Vec<u8>, String> {
        self.host.read(uri)
    }

    fn document(&self, uri: &str) -> Result<Node> {
        let document = self
            .program
            .modules
            .get(uri)
            .map_or_else(|| load_document(self.host.read(uri), uri), |module| Ok(module.clone()))?;
        Ok(documents::strip_space(self.program, &document).unwrap_or(document))
    }

    fn trace(&self, text: &str) {
        self.host.message(&text.into());
    }
}

impl Run<'_> {
    pub(super) fn call_function(
        &self,
        cx: &mut Context<'_>,
        index: usize,
        arguments: &mut [Seq],
        compatible: bool,
    ) -> Result<Seq> {
        let function = &self.program.functions[index];
        for (position, (argument, of)) in (1..).zip(arguments.iter_mut().zip(&function.parameters)) {
            let mut value = std::mem::take(argument);
            if compatible && !of.matches(&value) {
                value = of.loosen(value);
            }
            *argument = of.coerce(value).map_err(|error| error.within(format_args!("argument {position}")))?;
        }
        let identity = |item: &Item| {
            item.node()
                .map(|node| Identity::Node(node.key()))
                .or_else(|| Some(Identity::Value(item.atomic_type()?, Key::exact(item), item.string().into())))
        };
        let memo = function
            .remembers
            .then(|| arguments.iter().map(|value| value.iter().map(identity).collect()).collect::<Option<Vec<_>>>())
            .flatten()
            .map(|key| (index, key));
        if let Some(known) =
            memo.as_ref().and_then(|memo| self.remembered.borrow().get(memo).map(|(value, _)| value.clone()))
        {
            return Ok(known);
        }
        let result = self.isolated(cx, |cx| {
            arguments.iter_mut().enumerate().for_each(|(slot, value)| cx.set(slot, std::mem::take(value)));
            self.value(cx, &function.value, &Env::default(), "XTTE0780")
        })?;
        if let Some(memo) = memo {
            let charge = Charge::new((1 + memo.1.iter().map(Vec::len).sum::<usize>()) * 2 * size_of::<Identity>());
            self.remembered.borrow_mut().insert(memo, (result.clone(), charge));
        }
        Ok(result)
    }

    fn standard(
        &self,
        cx: &mut Context<'_>,
        function: Standard,
        call: &HostCall,
        focus: Focus<'_>,
        arguments: &[Seq],
    ) -> Result<Seq> {
        let absent = |code: &str| Error::new(code, format!("{}() has no value here", call.name));
        let subject = || {
            arguments.first().map_or_else(|| focus.item().map(|item| Seq::One(item.clone())), |given| Ok(given.clone()))
        };
        // Inside a function item, there is no current group or the like.
        let current = || Some(self.current.borrow()).filter(|_| !call.referenced);
        Ok(match function {
            Standard::CurrentGroup => {
                current().and_then(|current| current.group.clone()).ok_or_else(|| absent("XTDE1061"))?
            }
            Standard::CurrentGroupingKey => {
                current().and_then(|current| current.grouping_key.clone()).ok_or_else(|| absent("XTDE1071"))?
            }
            Standard::CurrentMergeKey => current()
                .and_then(|current| Some(current.merge.as_ref()?.key.clone()))
                .ok_or_else(|| absent("XTDE3510"))?,
            Standard::CurrentMergeGroup => {
                let wanted = arguments
                    .first()
                    .map(|name| string_argument(name, call).map(|name| name.string().into_owned()))
                    .transpose()?;
                let current = current();
                let merge =
                    current.as_ref().and_then(|current| current.merge.as_ref()).ok_or_else(|| absent("XTDE3480"))?;
                let mut sources =
                    merge.sources.iter().filter(|(name, _)| wanted.is_none() || *name == wanted).peekable();
                sources.peek().ok_or_else(|| absent("XTDE3490"))?;
                sources.flat_map(|(_, items)| items).cloned().collect()
            }
            Standard::RegexGroup => {
                let group = SeqType::atomic(Type::Integer, xpath::value::Occurs::Once).coerce(arguments[0].clone())?;
                let group = to_number(&group[0]);
                current()
                    .filter(|_| group >= 0.0)
                    .and_then(|current| current.captures.get(group as usize).cloned())
                    .unwrap_or("".into())
                    .into()
            }
            Standard::CurrentOutputUri => self
                .output_uri
                .borrow()
                .as_deref()
                .filter(|_| self.temporary.get() == 0 && !call.referenced)
                .map(Item::uri)
                .into(),
            Standard::Document => documents::document(cx, call, arguments)?,
            Standard::UnparsedEntityUri | Standard::UnparsedEntityPublicId => {
                let wants_uri = function == Standard::UnparsedEntityUri;
                let root =
                    arguments.get(1).map_or(focus.item, |node| node.first()).and_then(Item::node).map(NodeRef::root);
                let root = root
                    .filter(|root| root.kind() == NodeKind::Document)
                    .ok_or_else(|| absent(if wants_uri { "XTDE1370" } else { "XTDE1380" }))?;
                match root.unparsed_entity(&string_argument(&arguments[0], call)?.string()) {
                    Some((system, _)) if wants_uri => {
                        Item::uri(&xpath::uri::resolve(&root.base_uri().unwrap_or_default(), system)).into()
                    }
                    None if wants_uri => Item::uri("").into(),
                    found => found.map_or("", |(_, public)| public).into(),
                }
            }
            Standard::CopyOf | Standard::Snapshot => {
                let copy = if function == Standard::CopyOf { Output::copy_of } else { snapshot };
                subject()?
                    .iter()
                    .map(|item| {
                        Ok(item
                            .node()
                            .map(|node| copy(cx, node))
                            .transpose()?
                            .flatten()
                            .map_or_else(|| item.clone(), Item::Node))
                    })
                    .collect::<Result<Seq>>()?
            }
            Standard::AccumulatorBefore | Standard::AccumulatorAfter => {
                self.accumulated(cx, call, focus, &arguments[0], function == Standard::AccumulatorAfter)?
            }
            Standard::StreamAvailable => false.into(),
            Standard::NodeSet => {
                let text =
                    |item: &Item| TreeBuilder::leaf(NodeKind::Text, Name::local(""), &item.string(), None).into();
                arguments[0].iter().map(|item| if item.node().is_some() { item.clone() } else { text(item) }).collect()
            }
            Standard::ObjectType => match &*arguments[0] {
                [Item::Boolean(_)] => "boolean",
                [item] if item.is_numeric() => "number",
                [item] if ItemType::Atomic(Type::AnyAtomic).matches(item) => "string",
                _ => "node-set",
            }
            .into(),
            _ => {
                let declared = |name: &QName, arity| {
                    self.program.function_names.contains_key(&(name.clone(), arity))
                        || self.host.has_function(name, arity)
                };
                library::introspect(function, call, arguments, &declared)?
            }
        })
    }
}

/// A deep copy of a node, inside copies of its ancestors that have only their attributes.
fn snapshot(cx: &mut Context<'_>, node: NodeRef<'_>) -> Result<Option<Node>> {
    let ancestors: Vec<NodeRef<'_>> = node.lineage().skip(1).collect();
    let Some(root) = ancestors.last() else { return Output::copy_of(cx, node) };
    let mut out =
        if root.kind() == NodeKind::Document { Output::tree(root.base_uri()) } else { Output::items(root.base_uri()) };
    let elements = || ancestors.iter().rev().filter(|ancestor| ancestor.kind() == NodeKind::Element);
    for &element in elements() {
        out.start_copy(element, true, true);
        element.attributes().try_for_each(|attribute| out.copy(cx, attribute, true))?;
    }
    out.copy(cx, node, true)?;
    elements().try_for_each(|_| out.end(cx))?;
    let copy = out.into_items();
    let parent =
        (1..ancestors.len()).try_fold(copy[0].node(), |outer, _| outer.map(|outer| outer.children().next())).flatten();
    let axis = match node.kind() {
        NodeKind::Attribute => Axis::Attribute,
        NodeKind::Namespace => Axis::Namespace,
        _ => Axis::Child,
    };
    let mut found = None;
    parent.inspect(|&parent| {
        _ = axis.walk(parent, |twin| !twin.is(node.uri(), node.local_name()) || found.replace(twin.owned()).is_some())
    });
    Ok(found)
}
