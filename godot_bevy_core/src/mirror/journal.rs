//! Which nodes have changed since the last batch.

use std::cell::{Cell, RefCell};

use bevy_platform::hash::FixedHasher;
use godot::prelude::*;
use indexmap::IndexMap;

use super::timeline::{Departure, Moment};

/// What has become of one node.
#[derive(Default)]
pub(super) struct Change {
    /// The last signal was of its leaving. The opposite proves nothing, because a listener before
    /// ours may remove a node as it enters.
    pub is_out: bool,
    /// How often it has entered the tree.
    pub entries: u8,
    pub first_entry: Moment,
    /// The fields of its last [`Departure`], which take less memory apart.
    left: Moment,
    was_queued: bool,
    pub was_renamed: bool,
    /// Whether its rows have heard of its last entry.
    pub is_announced: bool,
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

    pub fn last_departure(&self) -> Departure {
        Departure {
            moment: self.left,
            was_queued: self.was_queued,
        }
    }

    pub fn has_moved(&self) -> bool {
        self.entries > 0 || self.is_out
    }
}

/// In the order in which the nodes first changed.
pub(super) type Changes = IndexMap<InstanceId, Change, FixedHasher>;

#[derive(Default)]
pub(super) struct Journal(pub RefCell<Changes>);

impl Journal {
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub fn has_moved(&self, id: InstanceId) -> bool {
        self.0.borrow().get(&id).is_some_and(Change::has_moved)
    }

    pub fn is_out(&self, id: InstanceId) -> bool {
        self.0.borrow().get(&id).is_some_and(|it| it.is_out)
    }

    /// Tells that the node was mirrored ahead of its batch.
    pub fn mark_known(&self, id: InstanceId) {
        if let Some(change) = self.0.borrow_mut().get_mut(&id) {
            change.is_known = true;
        }
    }

    /// Mirrored nodes that have left the tree, and have been freed since the last call.
    pub fn take_freed(&self) -> Vec<(InstanceId, Departure)> {
        let mut freed = Vec::new();
        for (&id, change) in self.0.borrow_mut().iter_mut() {
            if change.is_known && change.has_moved() && !id.lookup_validity() {
                (change.is_known, change.is_out) = (false, true);
                freed.push((id, change.last_departure()));
            }
        }
        freed
    }

    /// Mirrored nodes that have entered the tree again since the last call.
    pub fn take_moved(&self) -> Vec<InstanceId> {
        let mut moved = Vec::new();
        for (&id, change) in self.0.borrow_mut().iter_mut() {
            if change.is_known && change.entries > 0 && !change.is_announced {
                change.is_announced = true;
                moved.push(id);
            }
        }
        moved
    }

    pub fn entered(&self, id: InstanceId, moment: Moment) {
        let mut changes = self.0.borrow_mut();
        if changes.len() == changes.capacity() {
            // An app that is not processing must not hoard the nodes that came and went meanwhile.
            changes.retain(|id, it| it.is_known || !it.is_out || id.lookup_validity());
            let kept = changes.len();
            changes.reserve(kept);
        }
        let change = changes.entry(id).or_default();
        if change.entries == 0 {
            change.first_entry = moment;
        }
        (change.is_out, change.is_announced) = (false, false);
        change.entries = change.entries.saturating_add(1);
    }

    pub fn left(&self, id: InstanceId, departure: Departure) {
        let mut changes = self.0.borrow_mut();
        let change = changes.entry(id).or_insert_with(Change::known);
        change.is_out = true;
        (change.left, change.was_queued) = (departure.moment, departure.was_queued);
    }

    pub fn renamed(&self, id: InstanceId) {
        let mut changes = self.0.borrow_mut();
        changes.entry(id).or_insert_with(Change::known).was_renamed = true;
    }
}
