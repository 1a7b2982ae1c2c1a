//! A map from entities that is an array underneath, as Bevy's sparse components are.

use bevy_ecs::prelude::*;

/// A map from entities, for loops that look up every entity of a query.
///
/// A query yields entities in about the order in which they were added, so looking each one up
/// reads memory in order too. A hash map would miss the cache for every one.
pub struct EntityMap<T> {
    /// For each entity index, where its row is. It means nothing unless that row names the entity.
    positions: Vec<u32>,
    pub(crate) rows: Vec<(Entity, T)>,
}

impl<T> Default for EntityMap<T> {
    fn default() -> Self {
        Self {
            positions: Vec::new(),
            rows: Vec::new(),
        }
    }
}

impl<T> EntityMap<T> {
    /// Replaces the value of `entity`, or that of a despawned entity whose index it has.
    #[inline]
    pub fn insert(&mut self, entity: Entity, value: T) {
        let index = entity.index_u32() as usize;
        if index >= self.positions.len() {
            self.positions.resize(index + 1, u32::MAX);
        }
        match self.rows.get_mut(self.positions[index] as usize) {
            Some(row) if row.0.index() == entity.index() => *row = (entity, value),
            _ => {
                self.positions[index] = self.rows.len() as u32;
                self.rows.push((entity, value));
            }
        }
    }

    /// Takes out the entity's value.
    pub fn remove(&mut self, entity: Entity) -> Option<T> {
        let position = self.position(entity)?;
        let (_, value) = self.rows.swap_remove(position);
        if let Some((moved, _)) = self.rows.get(position) {
            self.positions[moved.index_u32() as usize] = position as u32;
        }
        Some(value)
    }

    /// Removes all values, and keeps the memory.
    pub fn clear(&mut self) {
        self.rows.clear();
    }

    /// Whether it has no value.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The entity's value, which is the default if it had none.
    pub fn get_or_default(&mut self, entity: Entity) -> &mut T
    where
        T: Default,
    {
        if self.position(entity).is_none() {
            self.insert(entity, T::default());
        }
        self.get_mut(entity).expect("it was just inserted")
    }

    /// The entity's value.
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<&T> {
        self.position(entity).map(|it| &self.rows[it].1)
    }

    /// The entity's value, to change.
    #[inline]
    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut T> {
        self.position(entity).map(|it| &mut self.rows[it].1)
    }

    #[inline]
    fn position(&self, entity: Entity) -> Option<usize> {
        let position = *self.positions.get(entity.index_u32() as usize)? as usize;
        (self.rows.get(position)?.0 == entity).then_some(position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entity_is_not_taken_for_another_with_its_index() {
        let old = World::new().spawn_empty().id();
        let new =
            Entity::from_index_and_generation(old.index(), old.generation().after_versions(1));
        let mut map = EntityMap::default();
        map.insert(new, "new");
        assert_eq!(map.get(old), None);
        assert_eq!(map.get_mut(old), None);
        assert_eq!(map.remove(old), None);
        assert_eq!(map.remove(new), Some("new"));
        assert!(map.rows.is_empty());
    }
}
