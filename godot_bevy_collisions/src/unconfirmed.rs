//! Weeds out the starts that Godot reports for a reparented node before it has looked.
//!
//! A node that comes back into the tree is said to touch all that it touched when it left, wherever
//! it is now. Up to two steps later, Godot takes back what was wrong.

use bevy_ecs::{
    entity::{EntityHashMap, EntityIndexMap},
    prelude::*,
};
use bevy_platform::{collections::HashSet, hash::FixedHasher};
use godot_bevy_core::GodotNodeHandle;
use indexmap::IndexMap;

use crate::sensor::Report;

/// The starts that are held back, each with the physics step in which it counts as true.
#[derive(Resource, Default)]
pub(crate) struct UnconfirmedStarts(EntityIndexMap<IndexMap<GodotNodeHandle, u64, FixedHasher>>);

impl UnconfirmedStarts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the doubtful starts out of `reports`, and adds those that are now confirmed. Within one
    /// step, physics does not end a collision and start it again.
    pub fn filter(&mut self, reports: &mut Vec<(Entity, Report)>, step: u64) {
        let mut ended = EntityHashMap::<HashSet<_>>::new();
        reports.retain(|&(entity, report)| match report {
            Report::Entered(other) if ended.get(&entity).is_some_and(|it| it.contains(&other)) => {
                self.0.entry(entity).or_default().insert(other, step + 2);
                false
            }
            Report::Entered(_) => true,
            Report::Exited(other) => {
                ended.entry(entity).or_default().insert(other);
                self.0.get_mut(&entity).map(|it| it.swap_remove(&other));
                true
            }
            Report::AllExited | Report::Cancelled => {
                ended.remove(&entity);
                self.0.swap_remove(&entity);
                true
            }
        });
        self.0.retain(|&entity, starts| {
            let confirmed = starts.extract_if(.., |_, due| *due <= step);
            reports.extend(confirmed.map(|(other, _)| (entity, Report::Entered(other))));
            !starts.is_empty()
        });
    }
}
