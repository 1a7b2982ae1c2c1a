//! With physics interpolation, a switch waits for a frame that opens with a physics step. Only there
//! is an entity drawn on from where its `Transform` is, so neither form needs the other's past.

use std::mem::take;

use bevy_ecs::prelude::*;
use godot::{classes::Engine, prelude::*};
use godot_bevy_core::{GodotHost, IncludeDisabled};
use godot_bevy_scene::{
    GodotScene,
    forms::{Request, Requests, SceneRequest},
};

use super::Unbaking;
use crate::{BakedScene, request::Hooks};

#[derive(Resource, Default)]
pub(crate) struct Held {
    with_nodes: Vec<Entity>,
    for_nodes: Vec<(Entity, Request)>,
    for_baking: Vec<(Entity, Request)>,
}

pub(crate) fn hold_between_steps(
    world: &mut World,
    unbaking: &mut QueryState<Entity, (With<Unbaking>, IncludeDisabled)>,
) {
    let mut switching = Vec::from_iter(unbaking.iter(world));
    switching.extend(&world.resource::<Hooks>().with_nodes);
    if switching.is_empty()
        || Engine::singleton().is_in_physics_frame()
        || !world
            .non_send::<GodotHost>()
            .tree()
            .is_physics_interpolation_enabled()
    {
        return;
    }
    switching.sort_unstable();
    let held = Held {
        with_nodes: take(&mut world.resource_mut::<Hooks>().with_nodes),
        for_nodes: hold::<GodotScene>(world, &switching),
        for_baking: hold::<BakedScene>(world, &switching),
    };
    *world.resource_mut() = held;
}

pub(crate) fn resume(world: &mut World) {
    let held = take(&mut *world.resource_mut::<Held>());
    world
        .resource_mut::<Hooks>()
        .with_nodes
        .extend(held.with_nodes);
    put_back::<GodotScene>(world, held.for_nodes);
    put_back::<BakedScene>(world, held.for_baking);
}

fn hold<R: SceneRequest>(world: &mut World, entities: &[Entity]) -> Vec<(Entity, Request)> {
    let Some(mut requests) = world.get_resource_mut::<Requests<R>>() else {
        return Vec::new();
    };
    (requests
        .waiting
        .extract_if(.., |it, _| entities.binary_search(it).is_ok()))
    .collect()
}

fn put_back<R: SceneRequest>(world: &mut World, held: Vec<(Entity, Request)>) {
    for (entity, request) in held {
        (world.resource_mut::<Requests<R>>().waiting.entry(entity)).or_insert(request);
    }
}
