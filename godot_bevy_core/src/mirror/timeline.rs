//! Puts events and the tree's changes in one order.
//!
//! `queue_free` sends no signal, and its node leaves the tree only after its replacement has
//! entered. So the first events after an entry also find out what has been queued by then.

use std::sync::{
    Arc,
    atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
};

use bevy_ecs::prelude::*;
use godot::{init::is_main_thread, prelude::*};
use parking_lot::{Mutex, MutexGuard};

use crate::basics::engine::{children, find_node, join_deletion_queue, lineage, scene_tree};

/// How many events after an entry look for queued nodes, at about a microsecond each.
const PROBES: u32 = 16;
/// Before `First`, looking means asking each sibling, so only this many of a frame's events do.
const SEARCHES: u32 = 4;

/// A point among the changes of the scene tree.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(u64);

impl Moment {
    pub(super) const NEVER: Self = Self(u64::MAX);
}

#[derive(Clone, Copy, Default)]
pub(super) struct Departure {
    pub moment: Moment,
    /// Whether `queue_free` had been called earlier, on the node or an ancestor.
    pub was_queued: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Running,
    /// Godot is freeing its queued nodes.
    Deleting,
    /// What is queued now will still be in the tree when events are delivered.
    BeforeFirst,
}

/// Tells the [`Moment`] at which an event is sent, on any thread. Deliver the event through an
/// [`EventView`](super::EventView) of that moment.
#[derive(Resource, Clone, Default)]
pub struct Timeline(Arc<Shared>);

#[derive(Default)]
struct Shared {
    clock: AtomicU64,
    probes_left: AtomicU32,
    /// The clock when the last `First` ended.
    settled: AtomicU64,
    queue: Mutex<DeletionQueue>,
}

/// What is known of Godot's deletion queue.
#[derive(Default)]
pub(super) struct DeletionQueue {
    phase: Phase,
    /// When Godot last began to empty it.
    pub emptied: Moment,
    /// The last node that entered before this frame's `First`.
    early_entry: Option<InstanceId>,
    searches: u32,
    /// Nodes that were seen to be queued, and when.
    pub found: Vec<(InstanceId, Moment)>,
    probes: Vec<Probe>,
}

/// A place that an event has taken in the queue.
struct Probe {
    joined: Moment,
    reached: Moment,
}

impl Timeline {
    /// The present moment.
    #[inline]
    pub fn now(&self) -> Moment {
        if self.0.probes_left.load(Relaxed) > 0 && is_main_thread() {
            self.probe();
        }
        self.clock()
    }

    /// Whether a node has entered or left the tree since the last `First`.
    #[inline]
    pub fn has_changes(&self) -> bool {
        self.clock().0 != self.0.settled.load(Relaxed) || self.0.probes_left.load(Relaxed) > 0
    }

    /// Godot begins to free its queued nodes, at the end of a physics step or of a frame.
    pub(super) fn begin_deletions(&self, is_in_step: bool) {
        let next = if is_in_step {
            Phase::Running
        } else {
            Phase::BeforeFirst
        };
        let mut queue = self.queue();
        (queue.emptied, queue.phase) = (self.clock(), next);
        // Without an entry, nothing can have been replaced.
        if self.has_changes() {
            queue.phase = Phase::Deleting;
            self.join_queue(move |timeline| timeline.queue().phase = next);
        }
    }

    pub(super) fn note_entry(&self, id: InstanceId) -> Moment {
        self.0.probes_left.store(PROBES, Relaxed);
        let mut queue = self.queue();
        if queue.phase == Phase::BeforeFirst {
            queue.early_entry = Some(id);
        }
        self.tick()
    }

    pub(super) fn note_departure(&self) -> Departure {
        Departure {
            moment: self.tick(),
            was_queued: self.queue().phase == Phase::Deleting,
        }
    }

    /// `First` has ended. Entries count as recent until Godot has emptied its queue.
    pub(super) fn settle(&self, has_recent_entries: bool) {
        self.0.settled.store(self.clock().0, Relaxed);
        let probes = if has_recent_entries { PROBES } else { 0 };
        self.0.probes_left.store(probes, Relaxed);
        let mut queue = self.queue();
        *queue = DeletionQueue {
            emptied: queue.emptied,
            ..DeletionQueue::default()
        };
    }

    /// Looks for queued nodes beside the one that entered before `First`, and beside its ancestors.
    pub(super) fn search(&self, queue: &mut DeletionQueue) {
        let entered = queue.early_entry.and_then(find_node);
        for parent in entered.into_iter().flat_map(lineage).skip(1) {
            let queued = children(&parent).filter(|it| it.is_queued_for_deletion());
            let found = queued.map(|it| (it.instance_id_unchecked(), self.clock()));
            queue.found.extend(found);
        }
    }

    pub(super) fn queue(&self) -> MutexGuard<'_, DeletionQueue> {
        self.0.queue.lock()
    }

    #[cold]
    fn probe(&self) {
        self.0.probes_left.fetch_sub(1, Relaxed);
        let (joined, mut queue) = (self.tick(), self.queue());
        self.join_queue(move |timeline| {
            let reached = timeline.clock();
            timeline.queue().probes.push(Probe { joined, reached });
        });
        // The probe comes back too late for an event that this frame delivers.
        if queue.early_entry.is_some() && queue.searches < SEARCHES {
            queue.searches += 1;
            self.search(&mut queue);
        }
    }

    fn join_queue(&self, action: impl FnOnce(&Self) + 'static) {
        if let (Some(mut tree), timeline) = (scene_tree(), self.clone()) {
            join_deletion_queue(&mut tree, move || action(&timeline));
        }
    }

    #[inline]
    fn clock(&self) -> Moment {
        Moment(self.0.clock.load(Relaxed))
    }

    /// Only the main thread calls this.
    pub(super) fn tick(&self) -> Moment {
        self.0.clock.store(self.clock().0 + 1, Relaxed);
        self.clock()
    }
}

impl DeletionQueue {
    /// The first moment at which the node is known to have been queued, or else to have left.
    pub fn queued_by(&self, departure: Departure) -> Moment {
        let behind = (self.probes).partition_point(|it| it.reached < departure.moment);
        let probe = self.probes.get(behind).filter(|_| departure.was_queued);
        probe.map_or(departure.moment, |it| it.joined.min(departure.moment))
    }
}
