//! Weeds out the starts that Godot reports for a reparented node before it has looked.
//!
//! A node that comes back into the tree is said to touch all that it touched when it left, wherever
//! it is now. Up to two steps later, Godot takes back what was wrong.

use bevy_ecs::prelude::*;
use bevy_platform::{collections::HashSet, hash::FixedHasher};
use godot_bevy_core::GodotNodeHandle;
use indexmap::IndexMap;

use crate::sensor::Sighting;

/// An entity, and the serial number of its sensor: what an earlier one saw may still be queued.
pub(crate) type Witness = (Entity, u64);

/// The starts that are held back, each with the physics step in which it counts as true.
#[derive(Default)]
pub(crate) struct Doubts(IndexMap<(Witness, GodotNodeHandle), u64, FixedHasher>);

impl Doubts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `sightings` span one step at most, in which physics does not end a collision and start it.
    pub fn sift(&mut self, sightings: &mut Vec<(Witness, Sighting)>, step: u64) {
        let mut ended = HashSet::new();
        sightings.retain(|&(witness, sighting)| match sighting {
            Sighting::Entered(other) if ended.contains(&(witness, other)) => {
                self.0.insert((witness, other), step + 2);
                false
            }
            Sighting::Entered(_) => true,
            Sighting::Exited(other) => {
                ended.insert((witness, other));
                self.0.swap_remove(&(witness, other));
                true
            }
            Sighting::Blinded => {
                self.0.retain(|(it, _), _| *it != witness);
                true
            }
        });
        let confirmed = self.0.extract_if(.., |_, due| *due <= step);
        sightings
            .extend(confirmed.map(|((witness, other), _)| (witness, Sighting::Entered(other))));
    }
}
