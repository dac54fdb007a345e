//! Finding nodes by name without looking at every node.

use super::{Axis, Document, NodeKind, NodeRef};
use crate::value::NodeTest;

/// Name tags are folded into this many buckets.
pub(super) const BUCKETS: usize = 1024;
/// Below this many nodes, a scan is as quick as the index.
const SMALL_SUBTREE: usize = 2048;

/// The elements of a tree by the bucket of their name, and in document order within each.
#[derive(Debug)]
pub(super) struct NameIndex {
    starts: Vec<u32>,
    elements: Vec<u32>,
}

impl NameIndex {
    fn new(document: &Document) -> NameIndex {
        let elements = || (0..).zip(&document.records).filter(|(_, record)| record.kind == NodeKind::Element);
        let mut starts = vec![0; BUCKETS + 2];
        elements().for_each(|(_, record)| starts[usize::from(record.tag) % BUCKETS + 2] += 1);
        (1..starts.len()).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
        let mut sorted = vec![0; starts[BUCKETS + 1] as usize];
        for (id, record) in elements() {
            let next = &mut starts[usize::from(record.tag) % BUCKETS + 1];
            sorted[*next as usize] = id;
            *next += 1;
        }
        NameIndex { starts, elements: sorted }
    }

    fn within(&self, tag: u16, ids: std::ops::Range<u32>) -> &[u32] {
        let bucket = usize::from(tag) % BUCKETS;
        let all = &self.elements[self.starts[bucket] as usize..self.starts[bucket + 1] as usize];
        &all[all.partition_point(|&id| id < ids.start)..all.partition_point(|&id| id < ids.end)]
    }
}

impl<'a> NodeRef<'a> {
    /// False if no node of this tree can pass the test.
    #[inline]
    pub fn tree_may_hold(self, test: &NodeTest) -> bool {
        let bucket = usize::from(test.name.tag) % BUCKETS;
        test.name.local.is_none()
            || self.document.names[bucket / 64] & 1 << (bucket % 64) != 0
            || test.kind == Some(NodeKind::Namespace)
    }

    /// Visits the nodes of an axis that pass a test, until `visit` returns false. Adds the effort to `work`.
    #[inline]
    pub fn search(
        self,
        axis: Axis,
        test: &NodeTest,
        work: &mut usize,
        mut visit: impl FnMut(NodeRef<'a>, &mut usize) -> bool,
    ) -> bool {
        let (records, tag) = (&self.document.records[..], test.name.tag);
        let (mut next, end) = match axis {
            Axis::Child if test.name.local.is_some() && self.namespace == 0 && self.weight() < SMALL_SUBTREE => {
                (self.content(), self.record().end)
            }
            Axis::Attribute if test.name.local.is_some() && self.namespace == 0 => (self.id + 1, self.content()),
            _ => return self.search_widely(axis, test, work, &mut visit),
        };
        *work += 8 + (end - next) as usize / 16;
        while next < end {
            let (id, record) = (next, &records[next as usize]);
            next = record.end;
            if record.tag == tag && test.matches(self.at(id)) && !visit(self.at(id), work) {
                return false;
            }
        }
        true
    }

    fn search_widely(
        self,
        axis: Axis,
        test: &NodeTest,
        work: &mut usize,
        visit: &mut dyn FnMut(NodeRef<'a>, &mut usize) -> bool,
    ) -> bool {
        if !self.tree_may_hold(test) {
            return true;
        }
        let mut offer = |node: NodeRef<'a>| {
            *work += 1;
            !test.matches(node) || visit(node, work)
        };
        let named = test.name.local.is_some() && test.kind == Some(NodeKind::Element);
        let index = || {
            self.document
                .by_name
                .get_or_init(|| NameIndex::new(self.document))
                .within(test.name.tag, self.id + 1..self.record().end)
        };
        match axis {
            Axis::Descendant if named && self.namespace == 0 && self.weight() > SMALL_SUBTREE / 16 => {
                index().iter().all(|&id| offer(self.at(id)))
            }
            // Among very many children, such as the lines of an invoice, the index finds the few of another name.
            Axis::Child
                if named
                    && self.children().nth(64).is_some()
                    && self.is_searched_often()
                    && index().len() * 64 < self.weight() =>
            {
                index().iter().map(|&id| self.at(id)).filter(|node| node.record().parent == self.id).all(offer)
            }
            _ => axis.walk(self, offer),
        }
    }

    /// A tree that is searched only a few times is not worth indexing.
    fn is_searched_often(self) -> bool {
        self.document.by_name.get().is_some()
            || self.document.searches.fetch_add(1, std::sync::atomic::Ordering::Relaxed) > 16
    }
}
