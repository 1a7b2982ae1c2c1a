//! Takes in the overlaps that another feature finds, for what Godot's physics does not have.

use std::rc::Rc;

use bevy_ecs::{entity::EntityHashSet, prelude::*};
use bevy_platform::{collections::HashSet, hash::FixedHasher};
use indexmap::IndexSet;

use crate::{
    Touched,
    reports::{Report, Reports},
    steps::Steps,
};

/// Says which entities detect what in this physics step. Call it in `EndOfStep`, in every step that
/// is not paused. The differences from the last call become events, in the order of `overlaps`.
pub fn report_overlaps(world: &World, overlaps: Vec<(Entity, Touched)>) {
    if let Some(steps) = world.get_non_send::<Rc<Steps>>() {
        let overlaps = overlaps.into_iter().collect();
        (steps.overlaps.borrow_mut()).replace(overlaps, &steps.reports);
        steps.hear_departures_if_needed();
    }
}

/// Ends the reported overlaps of an entity without a node, on both sides, without waiting for a step.
pub fn end_overlaps(world: &World, entity: Entity) {
    if let Some(steps) = world.get_non_send::<Rc<Steps>>() {
        (steps.overlaps.borrow_mut()).note_departure(Some(entity.into()), Some(entity));
    }
}

/// Not sorted, or the order of the events would depend on which ids the entities happen to have.
type OverlapSet = IndexSet<(Entity, Touched), FixedHasher>;

#[derive(Default)]
pub(crate) struct Overlaps {
    last: OverlapSet,
    pub has_nodes: bool,
    departed: HashSet<Touched>,
    departed_detectors: EntityHashSet,
}

impl Overlaps {
    pub fn note_departure(&mut self, touched: Option<Touched>, detector: Option<Entity>) {
        if !self.last.is_empty() {
            self.departed.extend(touched);
            self.departed_detectors.extend(detector);
        }
    }

    pub fn apply_departures(&mut self, reports: &Reports) {
        if self.departed.is_empty() && self.departed_detectors.is_empty() {
            return;
        }
        let has_departed = |(detector, other): &(Entity, Touched)| {
            self.departed_detectors.contains(detector) || self.departed.contains(other)
        };
        for (detector, other) in self.last.extract_if(.., has_departed) {
            reports.push(detector, Report::Ended(other));
        }
        self.departed.clear();
        self.departed_detectors.clear();
    }

    fn replace(&mut self, now: OverlapSet, reports: &Reports) {
        self.apply_departures(reports);
        for &(detector, other) in self.last.difference(&now) {
            reports.push(detector, Report::Ended(other));
        }
        for &(detector, other) in now.difference(&self.last) {
            reports.push(detector, Report::Started(other));
        }
        self.has_nodes = now.iter().any(|it| it.1.node().is_some());
        self.last = now;
    }
}
