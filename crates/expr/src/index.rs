//! The subscription index.
//!
//! It only narrows the field: a subscription is left out when an equality that it depends on cannot hold, and the
//! caller evaluates the rest. So the answers are those of evaluating every one.

use std::borrow::Cow;

use foldhash::{HashMap, HashMapExt};

use crate::syntax::{Comparison, Node};
use crate::{Expression, Scope, Value, number};

#[derive(Debug, Default)]
pub struct Index {
    probes: Vec<Probe>,
    /// Subscriptions that depend on no equality.
    always: Vec<usize>,
}

/// One token that subscriptions compare with fixed values.
#[derive(Debug)]
struct Probe {
    /// An expression that reads the token, and the way down to it.
    within: Expression,
    route: Vec<usize>,
    by_key: HashMap<String, Vec<usize>>,
}

/// `token == key`, found at `route` in a subscription.
#[derive(Clone)]
struct Equality {
    token: String,
    key: String,
    route: Vec<usize>,
}

impl Index {
    pub fn new<'a>(subscriptions: impl Iterator<Item = &'a Expression> + Clone) -> Index {
        let mut uses: HashMap<(String, String), usize> = HashMap::new();
        for subscription in subscriptions.clone() {
            each_equality(&subscription.root, &mut |found| *uses.entry((found.token, found.key)).or_default() += 1);
        }
        let cost = |all: &[Equality]| all.iter().map(|one| uses[&(one.token.clone(), one.key.clone())]).sum();

        let mut index = Index::default();
        let mut probe_of: HashMap<String, usize> = HashMap::new();
        for (position, subscription) in subscriptions.enumerate() {
            let Some(equalities) = needed(&subscription.root, &[], &cost) else {
                index.always.push(position);
                continue;
            };
            for Equality { token, key, route } in equalities {
                let probe = *probe_of.entry(token).or_insert_with(|| {
                    index.probes.push(Probe { within: subscription.clone(), route, by_key: HashMap::new() });
                    index.probes.len() - 1
                });
                index.probes[probe].by_key.entry(key).or_default().push(position);
            }
        }
        index
    }

    /// The positions of the subscriptions that may hold or fail, in order.
    pub fn candidates(&self, scope: &dyn Scope) -> Vec<usize> {
        let mut found = self.always.clone();
        for probe in &self.probes {
            let token = probe.route.iter().try_fold(&*probe.within.root, |node, step| node.child(*step));
            match token.map(|token| token.value(scope)) {
                Some(Ok(value)) if !value.items().iter().any(|item| matches!(item, Value::Boolean(_))) => {
                    found.extend(value.items().iter().filter_map(|item| probe.by_key.get(&*key(item))).flatten());
                }
                // A boolean equals text of many spellings, and an error is for each subscription to report.
                _ => found.extend(probe.by_key.values().flatten()),
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// Values that are equal have the same key.
fn key(value: &Value) -> Cow<'_, str> {
    value.to_number().map_or_else(|| value.to_text(), |number| number::canonical(&number).into())
}

/// The cheapest set of equalities without any of which `node` is false.
fn needed(node: &Node, route: &[usize], cost: &dyn Fn(&[Equality]) -> usize) -> Option<Vec<Equality>> {
    let of_children =
        || node.children().enumerate().map(|(step, child)| needed(child, &[route, &[step]].concat(), cost));
    match node {
        Node::And(_) => of_children().flatten().min_by_key(|equalities| cost(equalities)),
        Node::Or(_) => of_children().collect::<Option<Vec<_>>>().map(|sets| sets.concat()),
        _ => equalities(node, route),
    }
}

fn each_equality(node: &Node, visit: &mut dyn FnMut(Equality)) {
    match node {
        Node::And(_) | Node::Or(_) => node.children().for_each(|child| each_equality(child, visit)),
        _ => equalities(node, &[]).into_iter().flatten().for_each(visit),
    }
}

/// Reads `token == fixed`, `fixed == token` and `token in [fixed, …]`.
fn equalities(node: &Node, route: &[usize]) -> Option<Vec<Equality>> {
    let Node::Compare(Comparison::Equal, left, right) = node else { return None };
    [(0, left, right), (1, right, left)].into_iter().find_map(|(step, token, other)| {
        let token = token.spelling().filter(|_| token.fixed().is_none())?;
        let values = match &**other {
            Node::List(items) => items.iter().map(Node::fixed).collect::<Option<Vec<_>>>()?,
            single => single.fixed()?.items().iter().collect(),
        };
        let equality =
            |value: &Value| Equality { token: token.clone(), key: key(value).into(), route: [route, &[step]].concat() };
        // `in []` can still fail on its token, so it is evaluated.
        let indexable = !values.is_empty() && !values.iter().any(|value| matches!(value, Value::Boolean(_)));
        indexable.then(|| values.into_iter().map(equality).collect())
    })
}
