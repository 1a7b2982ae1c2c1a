//! What touches what, as far as observers have been told.

use bevy_ecs::{entity::EntityHashMap, prelude::*};
use bevy_platform::hash::FixedHasher;
use godot_bevy_core::GodotNodeHandle;
use indexmap::IndexMap;

use crate::{CollisionEnded, CollisionStarted};

/// What each entity with [`DetectCollisions`](crate::DetectCollisions) touches now: the collisions
/// that have started and not ended.
#[derive(Resource, Debug, Default)]
pub struct Collisions(EntityHashMap<IndexMap<GodotNodeHandle, Option<Entity>, FixedHasher>>);

impl Collisions {
    /// The entities that `entity` touches. One that was despawned stays until its node is freed.
    pub fn touching(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let contacts = self.0.get(&entity).into_iter().flatten();
        contacts.filter_map(|(_, other)| *other)
    }

    /// The nodes that `entity` touches, those without an entity too.
    pub fn touching_nodes(&self, entity: Entity) -> impl Iterator<Item = GodotNodeHandle> {
        self.0
            .get(&entity)
            .into_iter()
            .flatten()
            .map(|(node, _)| *node)
    }

    /// Whether either of the two has detected the other.
    pub fn are_touching(&self, a: Entity, b: Entity) -> bool {
        self.touching(a).any(|it| it == b) || self.touching(b).any(|it| it == a)
    }

    /// Records a collision, and returns whether it is new. A test with no engine can call this too.
    pub fn start(&mut self, started: CollisionStarted) -> bool {
        let contacts = self.0.entry(started.entity).or_default();
        let known = contacts.len();
        contacts.entry(started.other_node).or_insert(started.other);
        contacts.len() > known
    }

    /// The opposite of [`start`](Self::start). Returns the event, if there was such a collision.
    pub fn end(&mut self, entity: Entity, node: GodotNodeHandle) -> Option<CollisionEnded> {
        let other = self.0.get_mut(&entity)?.swap_remove(&node)?;
        Some(ended(entity, (node, other)))
    }

    pub(crate) fn end_all(
        &mut self,
        entity: Entity,
    ) -> impl Iterator<Item = CollisionEnded> + use<> {
        let contacts = self.0.remove(&entity).into_iter().flatten();
        contacts.map(move |contact| ended(entity, contact))
    }
}

fn ended(entity: Entity, (other_node, other): (GodotNodeHandle, Option<Entity>)) -> CollisionEnded {
    CollisionEnded {
        entity,
        other,
        other_node,
    }
}
