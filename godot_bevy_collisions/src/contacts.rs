//! What touches what, as far as observers have been told.

use bevy_ecs::{
    entity::{EntityHashMap, EntityIndexMap},
    prelude::*,
};
use bevy_platform::hash::FixedHasher;
use godot::obj::InstanceId;
use godot_bevy_core::GodotNodeHandle;
use indexmap::IndexMap;

use crate::{CollisionEnded, CollisionStarted};

/// The collisions that have started and not ended. Either side can be asked, although only one
/// needs [`DetectCollisions`](crate::DetectCollisions).
#[derive(Resource, Debug, Default)]
pub struct Collisions {
    detected: EntityHashMap<Contacts>,
    /// For each entity, those that have detected it, and as what.
    detectors: EntityHashMap<EntityIndexMap<Touched>>,
}

#[derive(Debug, Default)]
struct Contacts {
    own_node: Option<GodotNodeHandle>,
    others: IndexMap<Touched, Option<Entity>, FixedHasher>,
}

/// The other side of a collision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Touched {
    /// A node, which may have an entity.
    Node(InstanceId),
    /// An entity that has no node.
    Entity(Entity),
}

impl Touched {
    pub(crate) fn node(self) -> Option<GodotNodeHandle> {
        match self {
            Self::Node(id) => Some(GodotNodeHandle::from_instance_id(id)),
            Self::Entity(_) => None,
        }
    }
}

impl From<GodotNodeHandle> for Touched {
    fn from(node: GodotNodeHandle) -> Self {
        Self::Node(node.instance_id())
    }
}

impl From<Entity> for Touched {
    fn from(entity: Entity) -> Self {
        Self::Entity(entity)
    }
}

impl Collisions {
    /// The entities that `entity` touches. One that was despawned stays until its node is freed.
    pub fn touching(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let detected = self.detected_by(entity).filter_map(|(_, other)| *other);
        detected.chain(self.unnoticed_detectors(entity))
    }

    /// The nodes that `entity` touches, those without an entity too.
    pub fn touching_nodes(&self, entity: Entity) -> impl Iterator<Item = GodotNodeHandle> {
        let detectors = self.unnoticed_detectors(entity);
        (self.detected_by(entity).filter_map(|(it, _)| it.node()))
            .chain(detectors.filter_map(|it| self.detected.get(&it)?.own_node))
    }

    /// Whether either of the two has detected the other.
    pub fn are_touching(&self, a: Entity, b: Entity) -> bool {
        self.has_detected(a, b) || self.has_detected(b, a)
    }

    /// Records a collision, and returns whether it is new. A test with no engine can call this too.
    pub fn start(&mut self, started: CollisionStarted) -> bool {
        self.start_at(started, None)
    }

    /// The opposite of [`start`](Self::start). `other` is its `other_node`, or else its `other`.
    /// Returns the event, if there was such a collision.
    pub fn end(&mut self, entity: Entity, other: impl Into<Touched>) -> Option<CollisionEnded> {
        let touched = other.into();
        let other = self
            .detected
            .get_mut(&entity)?
            .others
            .swap_remove(&touched)?;
        Some(self.ended(entity, touched, other))
    }

    pub(crate) fn start_at(
        &mut self,
        started: CollisionStarted,
        own_node: Option<GodotNodeHandle>,
    ) -> bool {
        let node = started.other_node.map(Touched::from);
        let Some(touched) = node.or(started.other.map(Touched::from)) else {
            return false;
        };
        let contacts = self.detected.entry(started.entity).or_default();
        contacts.own_node = own_node.or(contacts.own_node);
        let indexmap::map::Entry::Vacant(contact) = contacts.others.entry(touched) else {
            return false;
        };
        if let Some(other) = *contact.insert(started.other) {
            let detectors = self.detectors.entry(other).or_default();
            detectors.insert(started.entity, touched);
        }
        true
    }

    pub(crate) fn end_all(&mut self, entity: Entity) -> Vec<CollisionEnded> {
        let others = self.detected.remove(&entity).unwrap_or_default().others;
        (others.into_iter())
            .map(|(touched, other)| self.ended(entity, touched, other))
            .collect()
    }

    fn ended(&mut self, entity: Entity, touched: Touched, other: Option<Entity>) -> CollisionEnded {
        if let Some(other) = other
            && let Some(detectors) = self.detectors.get_mut(&other)
            && detectors.get(&entity) == Some(&touched)
        {
            detectors.swap_remove(&entity);
            if detectors.is_empty() {
                self.detectors.remove(&other);
            }
        }
        CollisionEnded {
            entity,
            other,
            other_node: touched.node(),
        }
    }

    fn detected_by(&self, entity: Entity) -> impl Iterator<Item = (&Touched, &Option<Entity>)> {
        (self.detected.get(&entity).into_iter()).flat_map(|it| &it.others)
    }

    /// Those that have detected `entity`, and that it has not detected.
    fn unnoticed_detectors(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let detectors = self.detectors.get(&entity).into_iter().flatten();
        (detectors.map(|(it, _)| *it)).filter(move |&it| !self.has_detected(entity, it))
    }

    fn has_detected(&self, detector: Entity, other: Entity) -> bool {
        (self.detectors.get(&other)).is_some_and(|it| it.contains_key(&detector))
    }
}
