//! The scene tree's shape, as a Bevy relationship.

use bevy_ecs::{
    entity::{EntityIndexSet, MapEntities, index_set},
    prelude::*,
    relationship::RelationshipSourceCollection,
};

/// The entity of the node's parent. It is absent if the parent has no entity.
///
/// The mirror writes this; to change it, move the node. Bevy's `ChildOf` stays the game's own.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use godot_bevy_core::prelude::*;
/// fn depth(In(entity): In<Entity>, parents: Query<&GodotChildOf>) -> usize {
///     parents.iter_ancestors(entity).count()
/// }
/// ```
#[derive(Component, Debug, Clone, Copy, PartialEq, Eq)]
#[relationship(relationship_target = GodotChildren)]
pub struct GodotChildOf(pub Entity);

impl GodotChildOf {
    /// The parent's entity.
    pub fn parent(&self) -> Entity {
        self.0
    }
}

/// The entities of the node's children. It is absent if there are none.
///
/// Their order is not the tree's, because Godot does not tell when a child is moved.
#[derive(Component, Debug)]
#[relationship_target(relationship = GodotChildOf)]
pub struct GodotChildren(ChildSet);

impl GodotChildren {
    /// The children's entities.
    pub fn iter(&self) -> <&Self as IntoIterator>::IntoIter {
        self.into_iter()
    }

    /// Whether `entity` is one of the children.
    pub fn contains(&self, entity: &Entity) -> bool {
        self.0.0.contains(entity)
    }
}

impl<'a> IntoIterator for &'a GodotChildren {
    type Item = Entity;
    type IntoIter = std::iter::Copied<index_set::Iter<'a>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// Call after inserting a [`GodotChildOf`]. If an `Add` observer has despawned the child, Bevy has
/// still listed it afterwards.
pub(super) fn unlist_if_despawned(world: &mut World, child: Entity, parent: Option<Entity>) {
    if world.get_entity(child).is_err()
        && let Some(Ok(mut parent)) = parent.map(|parent| world.get_entity_mut(parent))
        && let Some(mut children) = parent.get_mut::<GodotChildren>()
    {
        children.0.remove(child);
        if children.is_empty() {
            parent.remove::<GodotChildren>();
        }
    }
}

/// How [`GodotChildren`] stores its entities.
///
/// Bevy's ordered collections remove in linear time, so emptying a large parent would be quadratic.
#[derive(Debug, Default)]
pub struct ChildSet(EntityIndexSet);

impl MapEntities for ChildSet {
    fn map_entities<M: EntityMapper>(&mut self, mapper: &mut M) {
        self.0.map_entities(mapper);
    }
}

impl RelationshipSourceCollection for ChildSet {
    type SourceIter<'a> = std::iter::Copied<index_set::Iter<'a>>;

    fn new() -> Self {
        Self::default()
    }

    fn with_capacity(capacity: usize) -> Self {
        Self(EntityIndexSet::with_capacity(capacity))
    }

    fn reserve(&mut self, additional: usize) {
        self.0.reserve(additional);
    }

    fn add(&mut self, entity: Entity) -> bool {
        self.0.add(entity)
    }

    fn remove(&mut self, entity: Entity) -> bool {
        self.0.swap_remove(&entity)
    }

    fn iter(&self) -> Self::SourceIter<'_> {
        self.0.iter().copied()
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn clear(&mut self) {
        self.0.clear();
    }

    fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    fn extend_from_iter(&mut self, entities: impl IntoIterator<Item = Entity>) {
        self.0.extend(entities);
    }
}
