//! Listens to the scene tree, and notes which nodes have changed since the last batch.

use std::{
    cell::{Cell, RefCell},
    mem::take,
    rc::Rc,
};

use bevy_platform::hash::FixedHasher;
use godot::prelude::*;
use indexmap::IndexMap;

use super::descent;
use crate::{access::NodeCache, app};

/// Tells whether a mirrored node is alive, without an engine call unless some node has left the
/// tree since the last batch. A non-send resource, for features that keep a `Gd` per entity.
#[derive(Clone, Default)]
pub struct Liveness {
    is_in_doubt: Rc<Cell<bool>>,
}

impl Liveness {
    /// The caller must have let go of each node for which `SceneTreeMessage::Removed` was written.
    #[inline]
    pub fn is_alive(&self, node: InstanceId) -> bool {
        !self.is_in_doubt.get() || node.lookup_validity()
    }
}

/// What has become of one node.
#[derive(Default)]
pub(super) struct Change {
    /// The last signal was of its leaving. The opposite proves nothing, because a listener before
    /// ours may remove a node as it enters.
    pub is_out: bool,
    /// How often it has entered the tree.
    pub entries: u8,
    pub was_renamed: bool,
    /// Whether an entity may be mirroring it.
    pub is_known: bool,
    /// Unset until the batch has visited it.
    pub is_excluded: Cell<Option<bool>>,
}

impl Change {
    pub fn entered() -> Self {
        Self {
            entries: 1,
            ..Self::default()
        }
    }

    fn known() -> Self {
        Self {
            is_known: true,
            ..Self::default()
        }
    }

    pub fn is_newcomer(&self) -> bool {
        !self.is_known && !self.is_out
    }

    pub fn has_moved(&self) -> bool {
        self.entries > 0 || self.is_out
    }
}

/// In the order in which the nodes first changed.
pub(super) type Changes = IndexMap<InstanceId, Change, FixedHasher>;

/// A non-send resource, present once the app has started inside Godot.
pub(super) struct Watcher {
    tree: Gd<SceneTree>,
    connections: [(&'static str, Callable); 3],
    pub journal: Rc<Journal>,
}

impl Watcher {
    /// Starts with every node of the tree noted as having entered it.
    pub fn new(mut tree: Gd<SceneTree>, cache: NodeCache, liveness: Liveness) -> Self {
        let journal = Rc::new(Journal {
            changes: RefCell::default(),
            liveness,
        });
        let mut unvisited = Vec::from_iter(app::root(&tree));
        while let Some(node) = unvisited.pop() {
            unvisited.extend(descent::children(&node).rev());
            journal.entered(node.instance_id_unchecked());
        }

        cache.start_caching();
        let connections = [
            listen("node_added", &journal, Journal::entered),
            listen("node_removed", &journal, move |journal, id| {
                cache.evict(id);
                journal.left(id);
            }),
            listen("node_renamed", &journal, Journal::renamed),
        ];
        for (signal, callable) in &connections {
            tree.connect(*signal, callable);
        }
        Self {
            tree,
            connections,
            journal,
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if self.tree.is_instance_valid() {
            for (signal, callable) in &self.connections {
                self.tree.disconnect(*signal, callable);
            }
        }
    }
}

fn listen(
    signal: &'static str,
    journal: &Rc<Journal>,
    note: impl Fn(&Journal, InstanceId) + 'static,
) -> (&'static str, Callable) {
    let journal = journal.clone();
    let callable = Callable::from_fn(signal, move |arguments| {
        // Not `object_id`, which panics if an earlier listener has freed the node.
        if let [node] = arguments
            && let Some(id) = node.object_id_unchecked()
        {
            note(&journal, id);
        }
    });
    (signal, callable)
}

#[derive(Default)]
pub(super) struct Journal {
    changes: RefCell<Changes>,
    liveness: Liveness,
}

impl Journal {
    pub fn take(&self) -> Changes {
        self.liveness.is_in_doubt.set(false);
        take(&mut self.changes.borrow_mut())
    }

    pub fn take_newcomers(&self) -> Changes {
        let mut changes = self.changes.borrow_mut();
        changes.extract_if(.., |_, it| it.is_newcomer()).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.changes.borrow().is_empty()
    }

    /// Whether the node has entered or left the tree since the last [`take`](Self::take).
    pub fn has_moved(&self, id: InstanceId) -> bool {
        self.changes
            .borrow()
            .get(&id)
            .is_some_and(Change::has_moved)
    }

    /// Tells that the node was mirrored ahead of its batch.
    pub fn mark_known(&self, id: InstanceId) {
        if let Some(change) = self.changes.borrow_mut().get_mut(&id) {
            change.is_known = true;
        }
    }

    /// Mirrored nodes that have left the tree, and have been freed since the last call.
    pub fn take_freed(&self) -> Vec<InstanceId> {
        let mut freed = Vec::new();
        for (&id, change) in self.changes.borrow_mut().iter_mut() {
            if change.is_known && change.has_moved() && !id.lookup_validity() {
                (change.is_known, change.is_out) = (false, true);
                freed.push(id);
            }
        }
        freed
    }

    fn entered(&self, id: InstanceId) {
        let mut changes = self.changes.borrow_mut();
        if changes.len() == changes.capacity() {
            // An app that is not processing must not hoard the nodes that came and went meanwhile.
            changes.retain(|_, change| change.is_known || !change.is_out);
            let kept = changes.len();
            changes.reserve(kept);
        }
        let change = changes.entry(id).or_default();
        change.is_out = false;
        change.entries = change.entries.saturating_add(1);
    }

    fn left(&self, id: InstanceId) {
        self.liveness.is_in_doubt.set(true);
        let mut changes = self.changes.borrow_mut();
        changes.entry(id).or_insert_with(Change::known).is_out = true;
    }

    fn renamed(&self, id: InstanceId) {
        let mut changes = self.changes.borrow_mut();
        changes.entry(id).or_insert_with(Change::known).was_renamed = true;
    }
}
