//! Listens to the scene tree, and notes which nodes have changed since the last batch.

use std::{
    cell::{Cell, RefCell},
    mem::take,
    rc::Rc,
};

use bevy_platform::hash::FixedHasher;
use godot::prelude::*;
use indexmap::IndexMap;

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
    pub fn is_alive<T: GodotClass>(&self, node: &Gd<T>) -> bool {
        !self.is_in_doubt.get() || node.is_instance_valid()
    }
}

/// What has become of one node.
pub(super) struct Change {
    /// The node, if it is in the tree.
    pub node: Option<Gd<Node>>,
    /// How often it has entered the tree.
    pub entries: u8,
    pub was_renamed: bool,
    /// Whether an entity may be mirroring it.
    pub is_known: bool,
}

impl Change {
    pub fn entered(node: Gd<Node>) -> Self {
        Self {
            entries: 1,
            is_known: false,
            ..Self::known(Some(node))
        }
    }

    fn known(node: Option<Gd<Node>>) -> Self {
        Self {
            node,
            entries: 0,
            was_renamed: false,
            is_known: true,
        }
    }

    pub fn has_moved(&self) -> bool {
        self.entries > 0 || self.node.is_none()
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
            let first_child = unvisited.len();
            unvisited.extend(children(&node).iter_shared());
            unvisited[first_child..].reverse();
            journal.entered(node);
        }

        cache.start_caching();
        let connections = [
            listen("node_added", &journal, |journal, node| {
                // An earlier listener may have removed it again.
                if let Ok(node) = node.try_to::<Gd<Node>>()
                    && node.is_inside_tree()
                {
                    journal.entered(node);
                }
            }),
            listen("node_removed", &journal, move |journal, node| {
                if let Some(id) = node.object_id() {
                    cache.evict(id);
                    journal.left(id);
                }
            }),
            listen("node_renamed", &journal, |journal, node| {
                if let Ok(node) = node.try_to() {
                    journal.renamed(node);
                }
            }),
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
    note: impl Fn(&Journal, &Variant) + 'static,
) -> (&'static str, Callable) {
    let journal = journal.clone();
    let callable = Callable::from_fn(signal, move |arguments| {
        if let [node] = arguments {
            note(&journal, node);
        }
    });
    (signal, callable)
}

/// Internal children are mirrored too.
pub(super) fn children(node: &Node) -> Array<Gd<Node>> {
    node.get_children_ex().include_internal(true).done()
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
            if change.is_known && change.node.is_none() && !id.lookup_validity() {
                change.is_known = false;
                freed.push(id);
            }
        }
        freed
    }

    fn entered(&self, node: Gd<Node>) {
        let mut changes = self.changes.borrow_mut();
        if changes.len() == changes.capacity() {
            // An app that is not processing must not hoard the nodes that came and went meanwhile.
            changes.retain(|_, change| change.is_known || change.node.is_some());
            let kept = changes.len();
            changes.reserve(kept);
        }
        match changes.get_mut(&node.instance_id_unchecked()) {
            Some(change) => {
                change.node = Some(node);
                change.entries = change.entries.saturating_add(1);
            }
            None => {
                changes.insert(node.instance_id_unchecked(), Change::entered(node));
            }
        }
    }

    fn left(&self, id: InstanceId) {
        self.liveness.is_in_doubt.set(true);
        let mut changes = self.changes.borrow_mut();
        changes
            .entry(id)
            .or_insert_with(|| Change::known(None))
            .node = None;
    }

    fn renamed(&self, node: Gd<Node>) {
        let mut changes = self.changes.borrow_mut();
        let change = changes.entry(node.instance_id_unchecked());
        change
            .or_insert_with(|| Change::known(Some(node)))
            .was_renamed = true;
    }
}
