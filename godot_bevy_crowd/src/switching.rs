//! Changes an entity between baked and nodes, so that it is drawn once in every frame.
//!
//! Both changes are made in `First`. Until then the entity stays as it was.

use std::mem::take;

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use godot::prelude::*;
use godot_bevy_core::{AwaitsNode, GodotNodeHandle, IncludeDisabled, write_last_edits};
use godot_bevy_scene::{
    GodotScene,
    forms::{Library, Requests},
};

use crate::{BakedScene, bake::Kinds, crowds, request::Hooks, spawning};

/// The entity has lost its [`BakedScene`], and may keep its seat until it has nodes.
#[derive(Component)]
#[component(on_despawn = on_despawn, clone_behavior = Ignore)]
pub(crate) struct Unbaking;

pub(crate) fn on_despawn(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    crowds::release(&mut world, entity, true);
}

pub(crate) fn on_remove(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if crowds::is_placed(&world, entity) {
        world.commands().queue(
            move |world: &mut World| match world.get_entity_mut(entity) {
                Ok(mut entity) => _ = entity.insert(Unbaking),
                Err(_) => crowds::release(&mut world.into(), entity, true),
            },
        );
    }
}

pub(crate) fn on_godot_scene(
    inserted: On<Insert, GodotScene>,
    baked: Query<(), (With<BakedScene>, IncludeDisabled)>,
    mut commands: Commands,
) {
    if baked.contains(inserted.entity) {
        replace::<BakedScene, GodotScene>(&mut commands, inserted.entity);
    }
}

pub(crate) fn replace<Old: Component, New: Component>(commands: &mut Commands, entity: Entity) {
    commands.queue(move |world: &mut World| {
        if world.get::<New>(entity).is_some() {
            world.entity_mut(entity).remove::<Old>();
        }
    });
}

pub(crate) fn release_unbaked(
    world: &mut World,
    unbaking: &mut QueryState<
        (Entity, Has<BakedScene>, Has<GodotScene>, Has<AwaitsNode>),
        (With<Unbaking>, IncludeDisabled),
    >,
) {
    for (entity, is_baked, wants_nodes, is_waiting) in Vec::from_iter(unbaking.iter(world)) {
        if !(wants_nodes && is_waiting)
            && let Ok(mut unbaking) = world.get_entity_mut(entity)
        {
            unbaking.remove::<Unbaking>();
            if !is_baked {
                crowds::release(&mut world.into(), entity, false);
            }
        }
    }
}

/// Frees the nodes of the entities that are about to be baked, or have asked for new ones since.
pub(crate) fn take_nodes(world: &mut World) {
    for entity in take(&mut world.resource_mut::<Hooks>().with_nodes) {
        let is_replaced = match world.get::<BakedScene>(entity) {
            Some(_) => world.contains_non_send::<Library>() && Kinds::of(world, entity).is_ok(),
            None => Requests::<GodotScene>::is_waiting(world, entity),
        };
        let Some(&handle) = world.get::<GodotNodeHandle>(entity).filter(|_| is_replaced) else {
            continue;
        };
        write_last_edits(world, entity);
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.remove::<GodotNodeHandle>();
        }
        if let Ok(mut node) = Gd::<Node>::try_from_instance_id(handle.instance_id()) {
            node.queue_free();
            if let Some(mut parent) = node.get_parent() {
                spawning::find_parent_again(world, entity, parent.instance_id());
                parent.remove_child(&node);
            }
        }
    }
}
