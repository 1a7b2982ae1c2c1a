//! Changes an entity between baked and nodes, so that it is drawn once in every frame.
//!
//! Both changes are made in `First`. Until then the entity stays as it was.

mod from_nodes;
mod waiting;

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use godot_bevy_core::{AwaitsNode, GodotNodeHandle, IncludeDisabled};
use godot_bevy_scene::{GodotScene, SceneFailed};
use godot_bevy_transform::ParentNode;

use crate::{
    BakedScene,
    crowds::{self, Crowds},
    request::Hooks,
};
pub(crate) use from_nodes::take_nodes;
pub(crate) use waiting::{Held, hold_between_steps, resume};

/// The entity has lost its [`BakedScene`], and may keep its seat until it has nodes.
#[derive(Component)]
#[component(on_despawn = on_despawn, clone_behavior = Ignore)]
pub(crate) struct Unbaking;

/// The `ChildOf` parent that the entity followed while it was baked, which had no node to go under.
#[derive(Component)]
#[component(storage = "SparseSet", clone_behavior = Ignore)]
struct FormerParent(Entity);

pub(crate) fn on_despawn(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    crowds::release(&mut world, entity, true);
}

pub(crate) fn on_remove(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if !crowds::is_placed(&world, entity) {
        return;
    }
    let is_followed = ParentNode::of(&world, entity).is_some_and(|it| it.is_fallback);
    let parent = world.get(entity).map(ChildOf::parent);
    let parent = parent.filter(|&it| is_followed && world.get::<GodotNodeHandle>(it).is_none());
    world.commands().queue(move |world: &mut World| {
        let Ok(mut unbaking) = world.get_entity_mut(entity) else {
            return crowds::release(&mut world.into(), entity, true);
        };
        match parent {
            Some(parent) => unbaking.insert((Unbaking, FormerParent(parent))),
            None => unbaking.insert(Unbaking),
        };
    });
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

/// A baked entity whose next scene has failed stays what it was.
pub(crate) fn on_failure(failed: On<SceneFailed>, mut commands: Commands) {
    let entity = failed.entity;
    commands.queue(move |world: &mut World| _ = keep_baked(world, entity));
}

fn keep_baked(world: &mut World, entity: Entity) -> Option<()> {
    let failed = world
        .get_entity(entity)
        .ok()
        .filter(|it| it.contains::<Unbaking>())?;
    if failed.contains::<BakedScene>() || failed.contains::<GodotScene>() {
        return None;
    }
    let crowds = world.non_send::<Crowds>();
    let (kind, stage) = (&crowds.cohort_of(entity)?.kind, crowds.stage_of(entity)?);
    let (scene, id) = (kind.request(), stage.parent.instance_id_unchecked());
    let parent = ParentNode {
        id,
        is_followed: !stage.has_foreign_parent,
        ..ParentNode::of(world, entity)?
    };
    parent.set(&mut world.into(), entity);
    world.resource_mut::<Hooks>().served = Some(entity);
    world.entity_mut(entity).insert(scene);
    world.get_entity_mut(entity).ok()?.remove::<AwaitsNode>();
    Some(())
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
            match wants_nodes {
                true => unbaking.remove::<Unbaking>(),
                false => unbaking.remove::<(Unbaking, FormerParent)>(),
            };
            if !is_baked {
                crowds::release(&mut world.into(), entity, false);
            }
        }
    }
}
