//! Entities that stand under a node without having one. There may be a million, so each takes four
//! bytes, and those under one node share the rest.

use bevy_ecs::{prelude::*, world::DeferredWorld};
use bevy_platform::collections::HashMap;
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_core::NodeEntityIndex;
use slab::Slab;

use super::{Anchors, Parent};
use crate::{matrices::Base, propagation, state::SyncState};

/// The node under which an entity stands that has no node of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ParentNode {
    /// The node.
    pub id: InstanceId,
    /// Whether it counts only while the entity has no `ChildOf`.
    pub is_fallback: bool,
    /// Whether the entity moves with it, as a `Node2D` does not with a `Node3D`.
    pub is_followed: bool,
}

impl ParentNode {
    /// That of `entity`.
    pub fn of(world: &World, entity: Entity) -> Option<Self> {
        let nodeless = &world.get_non_send::<SyncState>()?.anchors.nodeless;
        Some(nodeless.parents[nodeless.key_of(entity)?].node)
    }

    /// Makes the entity's `Transform` relative to this. Call [`clear`](Self::clear) at the latest as
    /// the entity is despawned.
    pub fn set(self, world: &mut DeferredWorld, entity: Entity) {
        let Some(state) = world.get_non_send_mut::<SyncState>() else {
            return;
        };
        let nodeless = &mut state.into_inner().anchors.nodeless;
        let old = nodeless.key_of(entity).map(|it| nodeless.parents[it].node);
        if old == Some(self) {
            return;
        }
        nodeless.remove(entity);
        let (key, is_new) = nodeless.insert(entity, self);
        let mut is_at_origin = nodeless.parents[key].base.is_origin;
        if is_new {
            let own_entity = world.resource::<NodeEntityIndex>().get(self.id);
            let global = own_entity.and_then(|it| world.get(it).copied());
            let anchors = &mut world.non_send_mut::<SyncState>().into_inner().anchors;
            is_at_origin = !anchors.update_shared(key, own_entity, |_| global);
        }
        if !is_at_origin || old.is_some() || world.get::<ChildOf>(entity).is_some() {
            propagation::update_global_transform(world, entity);
        }
    }

    /// The entity no longer stands under a node, unless it has one of its own.
    pub fn clear(world: &mut DeferredWorld, entity: Entity, is_despawned: bool) {
        if let Some(mut state) = world.get_non_send_mut::<SyncState>()
            && state.anchors.nodeless.remove(entity)
            && !is_despawned
        {
            state.anchors.dirty.push(entity);
        }
    }
}

pub(crate) struct SharedParent {
    node: ParentNode,
    children: u32,
    /// Whether the node has turned out to have no transform, or has been freed.
    is_fixed: bool,
    pub base: Base,
    /// In this propagation.
    pub has_moved: bool,
}

#[derive(Default)]
pub(crate) struct Nodeless {
    /// For each entity index, one more than its key in `parents`, or else zero.
    by_entity: Vec<u32>,
    pub parents: Slab<SharedParent>,
    by_node: HashMap<ParentNode, usize>,
}

impl Nodeless {
    #[inline]
    pub fn key_of(&self, entity: Entity) -> Option<usize> {
        (*self.by_entity.get(entity.index_u32() as usize)? as usize).checked_sub(1)
    }

    /// Whether the entity's parent has `key`, more quickly than [`key_of`](Self::key_of) tells.
    #[inline]
    pub fn has_key(&self, key: usize) -> impl Fn(Entity) -> bool {
        let (by_entity, wanted) = (&self.by_entity[..], key as u32 + 1);
        move |entity| by_entity.get(entity.index_u32() as usize) == Some(&wanted)
    }

    #[inline]
    pub(super) fn parent_of(&self, entity: Entity, child_of: Option<&ChildOf>) -> Option<Parent> {
        let key = self.key_of(entity)?;
        (child_of.is_none() || !self.parents[key].node.is_fallback).then_some(Parent::Shared(key))
    }

    pub fn has_moved(&self, entity: Entity) -> bool {
        (self.key_of(entity)).is_some_and(|it| self.parents[it].has_moved)
    }

    /// Returns the parent's key, and whether it had no other child.
    fn insert(&mut self, entity: Entity, node: ParentNode) -> (usize, bool) {
        let key = *self.by_node.entry(node).or_insert_with(|| {
            self.parents.insert(SharedParent {
                node,
                children: 0,
                is_fixed: !node.is_followed,
                base: Base::ORIGIN,
                has_moved: false,
            })
        });
        let index = entity.index_u32() as usize;
        if index >= self.by_entity.len() {
            self.by_entity.resize(index + 1, 0);
        }
        self.by_entity[index] = key as u32 + 1;
        self.parents[key].children += 1;
        (key, self.parents[key].children == 1)
    }

    fn remove(&mut self, entity: Entity) -> bool {
        let Some(key) = self.key_of(entity) else {
            return false;
        };
        self.by_entity[entity.index_u32() as usize] = 0;
        self.parents[key].children -= 1;
        if self.parents[key].children == 0 {
            self.by_node.remove(&self.parents.remove(key).node);
        }
        true
    }
}

impl Anchors {
    /// Call when the nodes' own `GlobalTransform`s are right. Returns whether any parent has moved.
    pub fn update_all_shared(
        &mut self,
        index: &NodeEntityIndex,
        global_of: impl Fn(Entity) -> Option<GlobalTransform>,
    ) -> bool {
        let mut has_moves = false;
        for key in 0..self.nodeless.parents.capacity() {
            if let Some(shared) = self.nodeless.parents.get(key).filter(|it| !it.is_fixed) {
                let has_moved = self.update_shared(key, index.get(shared.node.id), &global_of);
                self.nodeless.parents[key].has_moved = has_moved;
                has_moves |= has_moved;
            }
        }
        has_moves
    }

    /// A node that has been freed stays where it was.
    fn update_shared(
        &mut self,
        key: usize,
        own_entity: Option<Entity>,
        global_of: impl FnOnce(Entity) -> Option<GlobalTransform>,
    ) -> bool {
        let SharedParent { node, is_fixed, .. } = self.nodeless.parents[key];
        let global = match (!is_fixed).then(|| self.resolve(node.id, own_entity, None)) {
            Some(Parent::Entity(entity)) => global_of(entity),
            Some(Parent::Outside(id)) => Some(self.outside[&id].global),
            _ => {
                self.nodeless.parents[key].is_fixed = true;
                None
            }
        };
        let base = &mut self.nodeless.parents[key].base;
        let moved = global.filter(|it| !base.is_at(it));
        moved.inspect(|it| *base = Base::new(it)).is_some()
    }
}
