//! Handles, the index that follows them, and what happens when a game moves one.

use std::borrow::Borrow;

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use bevy_platform::collections::HashMap;
use godot::prelude::*;

use super::{
    Mirrored, batch,
    departures::{self, Transitions},
};
use crate::GodotHost;

/// Refers to a node from any thread. Use [`GodotAccess`](crate::GodotAccess) to get the node.
///
/// As a component, it makes its entity the node's one entity:
///
/// - Despawning the entity queues the node for deletion, unless `First` has found it detached.
/// - Removing or replacing the handle leaves the node alive, and without an entity until it next
///   enters the tree.
/// - An entity that is given a handle *adopts* the node once that is in the tree, and keeps the
///   components it came with. An entity that had the node before is treated as detached.
#[derive(Component, Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[component(immutable, clone_behavior = Ignore)]
#[component(on_insert = on_insert, on_discard = on_discard, on_despawn = on_despawn)]
pub struct GodotNodeHandle(InstanceId);

impl GodotNodeHandle {
    /// A handle to `node`, which may be a `Gd` or a reference to one.
    pub fn new<T: Inherits<Node>>(node: impl Borrow<Gd<T>>) -> Self {
        Self(node.borrow().instance_id_unchecked())
    }

    /// A handle to the node with this id.
    pub fn from_instance_id(id: InstanceId) -> Self {
        Self(id)
    }

    /// The node's id.
    pub fn instance_id(self) -> InstanceId {
        self.0
    }
}

/// Finds the entity of a node.
///
/// It follows the [`GodotNodeHandle`] components. The entity of a node that was freed or detached
/// is still found until it goes, at the end of `First`.
#[derive(Resource, Debug, Default)]
pub struct NodeEntityIndex(pub(super) HashMap<InstanceId, Entity>);

impl NodeEntityIndex {
    /// The entity of the node with this id.
    pub fn get(&self, id: InstanceId) -> Option<Entity> {
        self.0.get(&id).copied()
    }

    /// How many nodes have an entity.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether no node has an entity.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns whether the node was this entity's.
    pub(super) fn release(&mut self, id: InstanceId, entity: Entity) -> bool {
        self.get(id) == Some(entity) && self.0.remove(&id).is_some()
    }
}

/// The id in the entity's handle, unless the app lacks the mirror.
fn followed_id(world: &World, entity: Entity) -> Option<InstanceId> {
    let handle = world.get::<GodotNodeHandle>(entity)?;
    world.contains_resource::<Transitions>().then_some(handle.0)
}

fn on_insert(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(id) = followed_id(&world, entity) else {
        return;
    };
    let holder = world.resource_mut::<NodeEntityIndex>().0.insert(id, entity);
    let was_leaving = world
        .resource_mut::<Transitions>()
        .leaving
        .swap_remove(&entity);
    match was_leaving {
        // The mirror indexes the entities that it spawns beforehand.
        None if holder == Some(entity) => return,
        Some(old_id) if old_id != id => {
            world
                .resource_mut::<NodeEntityIndex>()
                .release(old_id, entity);
        }
        _ => {}
    }

    let displaced = holder.filter(|&holder| holder != entity);
    let mut transitions = world.resource_mut::<Transitions>();
    transitions.begin_waiting(entity, id);
    if let Some(displaced) = displaced {
        transitions.begin_leaving(displaced, id);
    }
    world.commands().queue(move |world: &mut World| {
        if let Some(displaced) = displaced {
            departures::cut_off(world, displaced);
        }
        let had_node = drop_stale_node(world, entity);
        // Mirrored things stay mirrored, without a frame's gap.
        if had_node || displaced.is_some() {
            batch::adopt_now(world, entity);
        }
    });
}

fn on_discard(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(id) = followed_id(&world, entity) else {
        return;
    };
    if world
        .resource::<Transitions>()
        .leaving
        .contains_key(&entity)
        || !world.resource_mut::<NodeEntityIndex>().release(id, entity)
    {
        return;
    }
    world
        .resource_mut::<Transitions>()
        .waiting
        .swap_remove(&entity);
    world.commands().queue(move |world: &mut World| {
        // If the handle was replaced, `on_insert` takes over.
        if world.get::<GodotNodeHandle>(entity).is_none() {
            drop_stale_node(world, entity);
        }
    });
}

fn on_despawn(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(id) = followed_id(&world, entity) else {
        return;
    };
    if !world.resource_mut::<NodeEntityIndex>().release(id, entity) {
        return;
    }
    world
        .resource_mut::<Transitions>()
        .waiting
        .swap_remove(&entity);
    // A node that was detached has parted from its entity already.
    if !world.resource::<Transitions>().leaving.contains_key(&entity)
        && world.contains_non_send::<GodotHost>()
        && let Ok(mut node) = Gd::<Node>::try_from_instance_id(id)
        // Freeing the root viewport crashes the engine.
        && (node.get_parent().is_some() || !node.is_inside_tree())
    {
        node.queue_free();
    }
}

/// Takes back what the mirror gave the entity for a node that it no longer has, and returns
/// whether there was one.
fn drop_stale_node(world: &mut World, entity: Entity) -> bool {
    let Some(&mirrored) = world.get::<Mirrored>(entity) else {
        return false;
    };
    if !mirrored.has_ended && world.get(entity) == Some(&mirrored.node) {
        world
            .resource_mut::<Transitions>()
            .waiting
            .swap_remove(&entity);
        return false;
    }
    departures::strip(world, entity);
    true
}
