//! Keeps the anchors right as nodes come, move and go.

use std::mem::{replace, take};

use bevy_ecs::{prelude::*, world::DeferredWorld};
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{AwaitsNode, GodotChildOf, GodotChildren, GodotNodeHandle, NodeEntityIndex};

use super::Parent;
use crate::{child_of, matrices::Distortion, propagation, state::SyncState};

/// A node in the tree, as its row has found it.
pub(crate) struct Attachment<'a> {
    pub node: InstanceId,
    /// `None` if it is `top_level`.
    pub parent: Option<InstanceId>,
    pub is_3d: bool,
    pub is_unscaled: bool,
    pub distortion: Option<&'a Distortion>,
    /// Whether the entity is about to get the node's `Transform`.
    pub is_new_entity: bool,
}

pub(crate) fn attach(world: &mut DeferredWorld, entity: Entity, node: &Attachment) {
    let parent_entity = (node.parent).and_then(|it| world.resource::<NodeEntityIndex>().get(it));
    let anchors = &mut world.non_send_mut::<SyncState>().into_inner().anchors;
    let parent = node.parent.map_or(Parent::None, |it| {
        anchors.resolve(it, parent_entity, Some(node.is_3d))
    });
    anchors.has_outside_move |= matches!(parent, Parent::Outside(_));
    let anchor = anchors.anchors.get_or_default(entity);
    let is_new = !replace(&mut anchor.is_attached, true);
    (anchor.is_3d, anchor.is_unscaled, anchor.is_fallback) = (node.is_3d, node.is_unscaled, false);
    anchor.is_nested &= !is_new;
    if anchor.is_distorted || node.distortion.is_some() {
        anchors.set_distortion(entity, node.distortion);
    }
    // Children that had to ask Godot for this node no longer need to.
    let children = (is_new && !anchors.outside.is_empty())
        .then(|| anchors.outside.remove(&node.node))
        .flatten();
    if node.is_new_entity {
        anchors.new_entity = Some(entity);
        anchors.set_parent(entity, parent);
        child_of::follow_anchor(world, entity);
    } else if anchors.set_parent(entity, parent) || is_new {
        note_move(world, entity);
    }
    for child in children.into_iter().flat_map(|it| it.children) {
        move_to(world, child, Parent::Entity(entity));
    }
}

/// The entity no longer tells where `node` is, so its children ask Godot.
pub(crate) fn detach(world: &mut DeferredWorld, entity: Entity, node: InstanceId) {
    let anchors = &mut world.non_send_mut::<SyncState>().into_inner().anchors;
    let anchor = anchors.anchors.get_mut(entity);
    if !anchor.is_some_and(|it| take(&mut it.is_attached)) {
        return;
    }
    anchors.unattached.insert(entity);
    let Some(listed) = world.get::<GodotChildren>(entity) else {
        return;
    };
    let anchors = &world.non_send::<SyncState>().anchors;
    let is_child = |it: &Entity| anchors.parent_of(*it, None) == Parent::Entity(entity);
    let children: Vec<_> = listed.iter().filter(is_child).collect();
    let global = world.get(entity).copied().unwrap_or_default();
    let anchors = &mut world.non_send_mut::<SyncState>().into_inner().anchors;
    if !children.is_empty()
        && node.lookup_validity()
        && let Some(parent) = anchors.outside_parent(node)
    {
        parent.global = global;
        for child in children {
            move_to(world, child, Parent::Outside(node));
        }
    }
}

/// A game has taken an entity's `Transform` away, or is despawning it.
pub(crate) fn forget_transform(removed: On<Remove, Transform>, mut world: DeferredWorld) {
    let entity = removed.entity;
    if removed.trigger().new_archetype.is_none() {
        return;
    }
    if let Some(handle) = world.get::<GodotNodeHandle>(entity).copied() {
        detach(&mut world, entity, handle.instance_id());
    }
    let children = world.get::<Children>(entity).map(|it| it.to_vec());
    (world.non_send_mut::<SyncState>().anchors.dirty).extend(children.into_iter().flatten());
    // It would go stale.
    world.commands().queue(move |world: &mut World| {
        if let Ok(mut entity) = world.get_entity_mut(entity)
            && !entity.contains::<Transform>()
        {
            entity.remove::<GlobalTransform>();
        }
    });
}

/// The node under which an entity with `AwaitsNode` is going to get its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExpectedParent {
    /// This one.
    Node(InstanceId),
    /// That of its `ChildOf`, or else this one.
    ChildOfOr(InstanceId),
}

/// Makes the `GlobalTransform` of an entity with `AwaitsNode` right before it has its node.
pub fn expect_parent(world: &mut DeferredWorld, entity: Entity, expected: ExpectedParent) {
    let (ExpectedParent::Node(id) | ExpectedParent::ChildOfOr(id)) = expected;
    let parent_entity = world.resource::<NodeEntityIndex>().get(id);
    let Some(state) = world.get_non_send_mut::<SyncState>() else {
        return;
    };
    let anchors = &mut state.into_inner().anchors;
    let anchor = anchors.anchors.get_or_default(entity);
    if !anchor.is_attached {
        anchor.is_fallback = matches!(expected, ExpectedParent::ChildOfOr(_));
        anchors.unattached.insert(entity);
        anchors.unlisted.insert(entity);
        let parent = anchors.resolve(id, parent_entity, None);
        anchors.set_parent(entity, parent);
        propagation::update_one(world, entity);
    }
}

/// Drops the anchors of entities that have been dismissed, or no longer wait for a node.
pub(crate) fn tidy(world: &mut World) {
    let mut anchors = take(&mut world.non_send_mut::<SyncState>().anchors);
    let (mut dropped, mut has_dropped) = (Vec::new(), false);
    for entity in take(&mut anchors.unattached) {
        if anchors.get(entity).is_some_and(|it| it.is_attached) {
            continue;
        }
        if world.get::<AwaitsNode>(entity).is_some() {
            anchors.unattached.insert(entity);
            continue;
        }
        anchors.anchors.remove(entity);
        anchors.distortions.remove(&entity);
        has_dropped = true;
        dropped.extend(world.get_entity(entity).is_ok().then_some(entity));
    }
    if has_dropped {
        for parent in anchors.outside.values_mut() {
            (parent.children).retain(|&it| anchors.anchors.get(it).is_some());
        }
    }
    anchors.outside.retain(|_, it| !it.children.is_empty());
    let mut unlisted = take(&mut anchors.unlisted);
    unlisted.retain(|&entity| {
        let listed = world.get(entity).map(GodotChildOf::parent);
        matches!(anchors.parent_of(entity, None), Parent::Entity(it) if Some(it) != listed)
    });
    anchors.unlisted = unlisted;
    world.non_send_mut::<SyncState>().anchors = anchors;
    for entity in dropped {
        note_move(&mut world.into(), entity);
    }
}

fn move_to(world: &mut DeferredWorld, entity: Entity, parent: Parent) {
    (world.non_send_mut::<SyncState>().anchors).set_parent(entity, parent);
    note_move(world, entity);
}

fn note_move(world: &mut DeferredWorld, entity: Entity) {
    let anchors = &mut world.non_send_mut::<SyncState>().into_inner().anchors;
    anchors.dirty.push(entity);
    anchors.unlisted.insert(entity);
    child_of::follow_anchor(world, entity);
}
