//! Goes through the requests for scenes, whether those are to be nodes or something else.

use std::mem::take;

use bevy_ecs::{entity::EntityHashSet, prelude::*};
use godot_bevy_core::{AwaitsNode, GodotNodeHandle, report};

use crate::{
    SceneError, SceneFailed,
    parents::{Choice, Parent, Parents, ancestors},
    request::{Forms, Request, Requests, SceneRequest},
};

/// Calls `spawn` for each entity whose parent is there, and has the others wait or fail.
pub fn serve<R: SceneRequest>(
    world: &mut World,
    mut spawn: impl FnMut(&mut World, Entity, Parent) -> Result<(), SceneError>,
) {
    let requests = take(&mut world.resource_mut::<Requests<R>>().waiting);
    let (mut parents, mut served_early) = (Parents::default(), EntityHashSet::new());
    for (position, (&entity, &request)) in requests.iter().enumerate() {
        if served_early.contains(&entity) {
            continue;
        }
        // A parent comes before its children, even if it asked after them.
        let mut waiting = Vec::new();
        for ancestor in ancestors(world, entity) {
            match requests.get_full(&ancestor) {
                Some((later, _, &request)) if later > position && served_early.insert(ancestor) => {
                    waiting.push((ancestor, request));
                }
                None if world.get::<GodotNodeHandle>(ancestor).is_none() => {}
                _ => break,
            }
        }
        for (entity, request) in waiting.into_iter().rev().chain([(entity, request)]) {
            let outcome = find_parent::<R>(world, entity, request, &mut parents)
                .and_then(|parent| parent.map_or(Ok(()), |it| spawn(world, entity, it)));
            if let Err(error) = outcome {
                parents.failed.insert(entity);
                fail::<R>(world, entity, error);
            }
        }
    }
    // The next frame will have about as many, unless this was a whole level.
    let next = &mut world.resource_mut::<Requests<R>>().into_inner().waiting;
    next.reserve(requests.len().min(4096));
}

fn find_parent<R: SceneRequest>(
    world: &mut World,
    entity: Entity,
    request: Request,
    parents: &mut Parents,
) -> Result<Option<Parent>, SceneError> {
    // The game may have changed its mind.
    if world.get::<R>(entity).is_none() {
        if let Ok(mut entity) = world.get_entity_mut(entity)
            && !has_other_request(&entity)
        {
            entity.remove::<AwaitsNode>();
        }
        return Ok(None);
    }
    match parents.choose(world, entity, request)? {
        Choice::Under(parent) => return Ok(Some(parent)),
        Choice::Later(again) => {
            let mut requests = world.resource_mut::<Requests<R>>();
            requests.waiting.entry(entity).or_insert(again);
        }
        Choice::GoneWithLevel => _ = world.despawn(entity),
    }
    Ok(None)
}

fn has_other_request(entity: &EntityWorldMut) -> bool {
    let forms = &entity.world().resource::<Forms>().0;
    forms.iter().any(|&it| entity.contains_id(it))
}

/// Reports the error, takes the entity's `R`, and triggers [`SceneFailed`].
pub fn fail<R: SceneRequest>(world: &mut World, entity: Entity, error: SceneError) {
    let Ok(mut failed) = world.get_entity_mut(entity) else {
        return;
    };
    if let Some(request) = failed.get::<R>() {
        let source = request.scene().source();
        report::error(format_args!("{source} cannot be spawned: {error}"));
    }
    failed.remove::<(R, AwaitsNode)>();
    world.trigger(SceneFailed { entity, error });
    world.flush();
}
