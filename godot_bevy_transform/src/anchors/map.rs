//! Where the anchors are kept.

use bevy_ecs::{entity::EntityIndex, prelude::*, storage::SparseSet};

use super::Anchor;

/// An array underneath, so that a query's entities are looked up in the order of memory.
#[derive(Default)]
pub(super) struct AnchorMap(SparseSet<EntityIndex, (Entity, Anchor)>);

impl AnchorMap {
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<&Anchor> {
        let (owner, anchor) = self.0.get(entity.index())?;
        (*owner == entity).then_some(anchor)
    }

    #[inline]
    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut Anchor> {
        let (owner, anchor) = self.0.get_mut(entity.index())?;
        (*owner == entity).then_some(anchor)
    }

    /// Replaces the anchor of a despawned entity that had the same index.
    pub fn get_or_insert(&mut self, entity: Entity) -> &mut Anchor {
        let new = || (entity, Anchor::default());
        let slot = self.0.get_or_insert_with(entity.index(), new);
        if slot.0 != entity {
            *slot = new();
        }
        &mut slot.1
    }

    pub fn remove(&mut self, entity: Entity) {
        if self.get(entity).is_some() {
            self.0.remove(entity.index());
        }
    }
}
