//! Takes an entity's nodes away, and keeps what they knew of its place and its animation.

use std::mem::take;

use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{GodotNodeHandle, NodeEntityIndex, write_last_edits};
use godot_bevy_scene::{
    GodotScene,
    forms::{Library, Request, Requests, SceneRequest, explicit_parent_of},
};
use godot_bevy_transform::{ChildOfFollowsNode, propagate_transforms};

use super::FormerParent;
use crate::{
    BakedScene, SpriteAnimation, bake::Kinds, draw::History, looks, request::Hooks, spawning,
};

/// For the entities that are about to be baked, or have asked for new nodes since.
pub(crate) fn take_nodes(world: &mut World) {
    for entity in take(&mut world.resource_mut::<Hooks>().with_nodes) {
        let is_replaced = match world.get::<BakedScene>(entity) {
            Some(_) => world.contains_non_send::<Library>() && Kinds::of(world, entity).is_ok(),
            None => Requests::<GodotScene>::is_waiting(world, entity),
        };
        if is_replaced {
            take_node(world, entity);
        }
    }
}

fn take_node(world: &mut World, entity: Entity) -> Option<()> {
    let id = world.get::<GodotNodeHandle>(entity)?.instance_id();
    write_last_edits(world, entity);
    world
        .get_entity_mut(entity)
        .ok()?
        .remove::<GodotNodeHandle>();
    let mut node = Gd::<Node>::try_from_instance_id(id).ok()?;
    node.queue_free();
    let mut parent = node.get_parent()?;
    let animation =
        (world.get::<SpriteAnimation>(entity).is_none()).then(|| looks::animation_of(&node));
    parent.remove_child(&node);
    if let Some(animation) = animation.flatten() {
        world.get_entity_mut(entity).ok()?.insert(animation);
    }
    let level = parent.instance_id_unchecked();
    if (world.get::<BakedScene>(entity)).is_some_and(|it| explicit_parent_of(it.scene()).is_none())
    {
        stay_under(world, entity, level);
    }
    spawning::find_parent_again(world, entity, level);
    let transform = *world.get::<Transform>(entity)?;
    if parent.is_instance_valid()
        && parent.is_inside_tree()
        && parent.get_tree().is_physics_interpolation_enabled()
    {
        world.non_send_mut::<History>().carry_on(entity, &transform);
    }
    Some(())
}

/// The node may have been reparented since the entity asked, and its `Transform` with it.
fn stay_under(world: &mut World, entity: Entity, parent: InstanceId) {
    let parent_entity = world.resource::<NodeEntityIndex>().get(parent);
    let mut switching = world.entity_mut(entity);
    let (child_of, follows_node) = (
        switching.get().map(ChildOf::parent),
        switching.take::<ChildOfFollowsNode>().is_some(),
    );
    let former = switching.take::<FormerParent>().map(|it| it.0);
    let former = former.filter(|&it| follows_node || child_of.is_none_or(|now| now == it));
    let wanted = match former.filter(|&it| Some(it) != parent_entity) {
        Some(former) if rebase(world, entity, former).is_some() => Some(former),
        _ if follows_node => parent_entity,
        _ => child_of,
    };
    if wanted != child_of {
        match wanted {
            Some(wanted) => world.entity_mut(entity).insert(ChildOf(wanted)),
            None => world.entity_mut(entity).remove::<ChildOf>(),
        };
    }
    let request = Request {
        level: Some(parent),
        cloned_child_of: wanted.filter(|&it| ![parent_entity, former].contains(&Some(it))),
        ..Request::default()
    };
    (world.resource_mut::<Requests<BakedScene>>().waiting).insert(entity, request);
}

/// Makes the entity's `Transform` relative to `parent` again.
fn rebase(world: &mut World, entity: Entity, parent: Entity) -> Option<()> {
    propagate_transforms(world);
    let base = world.get::<GlobalTransform>(parent);
    let base = base.filter(|it| it.affine().matrix3.determinant().is_normal())?;
    let global = world.get::<GlobalTransform>(entity);
    let global = global.filter(|it| it.affine().matrix3.determinant().is_normal())?;
    let local = global.reparented_to(base);
    *world.get_mut(entity)? = local;
    Some(())
}
