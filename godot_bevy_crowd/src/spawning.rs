//! Gives the requested entities their components and a seat in their parent's crowd.

use std::rc::Rc;

use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use godot::obj::InstanceId;
use godot_bevy_core::{AwaitsNode, IncludeDisabled, ProtectedNodeEntity};
use godot_bevy_scene::{
    SceneError, SceneReady,
    forms::{Library, Parent, Patches, Request, Requests, SceneRequest, changes_of, serve},
};
use godot_bevy_transform::{ParentNode, propagate_transforms};

use crate::{
    BakedScene,
    bake::{Kind, Kinds},
    crowds::{self, Crowds},
    request::Hooks,
};

/// Every entity is patched and placed before the first is announced.
pub(crate) fn spawn_all(world: &mut World) {
    if world.resource::<Requests<BakedScene>>().waiting.is_empty()
        || !world.contains_non_send::<Library>()
    {
        return;
    }
    let (mut ready, mut has_patches, mut last_kind) = (Vec::new(), false, None);
    serve::<BakedScene>(world, |world, entity, parent| {
        let patches = spawn(world, entity, &parent, &mut last_kind)?;
        if let Some(patches) = patches {
            has_patches |= patches.has_place();
            patches.patch_components::<BakedScene>(world, entity);
            ready.push(entity);
        }
        Ok(())
    });
    if has_patches {
        propagate_transforms(world);
    }
    for entity in ready {
        if world.get::<BakedScene>(entity).is_some() {
            world.trigger(SceneReady { entity });
            world.flush();
        }
    }
}

/// Returns the patches that are due, unless the entity has only come to another parent.
fn spawn(
    world: &mut World,
    entity: Entity,
    parent: &Parent,
    last_kind: &mut Option<Rc<Kind>>,
) -> Result<Option<Patches>, SceneError> {
    let is_asked_for = |kind: &Rc<Kind>| {
        let (last, now) = (kind.spent.borrow(), world.get::<BakedScene>(entity));
        last.as_ref().map(BakedScene::source) == now.map(BakedScene::source)
    };
    let kind = last_kind.take().filter(is_asked_for);
    let kind = &*last_kind.insert(kind.map_or_else(|| Kinds::of(world, entity), Ok)?);
    // Baking has run the game's code.
    let Some(asker) = world.get_entity(entity).ok() else {
        return Ok(None);
    };
    let Some(scene) = asker.get::<BakedScene>() else {
        return Ok(None);
    };
    if !parent.node.is_instance_valid() {
        return Err(SceneError::ParentFreed);
    }
    if !asker.contains::<AwaitsNode>() {
        crowds::seat(world, entity, kind, parent)?;
        return Ok(None);
    }
    let (patches, given) = (changes_of(scene.scene()).spend(), asker.get::<Transform>());
    let mut transform = given.copied().unwrap_or(kind.transform);
    patches.place(&mut transform, scene.source());
    let (spent, has_transform) = (scene.spent(&mut kind.spent.borrow_mut()), given.is_some());

    if patches.has_place()
        && let Some(mut given) = world.get_mut::<Transform>(entity)
    {
        *given = transform;
    }
    crowds::seat(world, entity, kind, parent)?;
    world.resource_mut::<Hooks>().served = Some(entity);
    match has_transform {
        true => kind.template.give(world, entity, spent),
        false => kind.template.give(world, entity, (spent, transform)),
    }
    if let Some(animation) = kind.animation
        && let Ok(mut entity) = world.get_entity_mut(entity)
    {
        entity.insert_if_new(animation);
    }
    Ok(Some(patches))
}

pub(crate) fn on_first_child(
    added: On<Add, Children>,
    unplaced: Query<(), (With<BakedScene>, Without<Transform>)>,
    mut commands: Commands,
) {
    let entity = added.entity;
    if unplaced.contains(entity) {
        commands.queue(move |world: &mut World| _ = place_early(world, entity));
    }
}

/// Gives a waiting entity its `Transform`, because its children need to know where it will stand.
/// A scene that fails is reported when its turn comes.
pub(crate) fn place_early(world: &mut World, entity: Entity) -> Option<()> {
    let is_due = Requests::<BakedScene>::is_waiting(world, entity)
        && world.contains_non_send::<Library>()
        && world.get::<Transform>(entity).is_none();
    world.get::<BakedScene>(entity).filter(|_| is_due)?;
    let kind: Rc<Kind> = Kinds::of(world, entity).ok()?;
    let (scene, mut transform) = (world.get::<BakedScene>(entity)?, kind.transform);
    (changes_of(scene.scene()).spend_place()).place(&mut transform, scene.source());
    world.entity_mut(entity).insert(transform);
    Some(())
}

/// A baked entity has no node to reparent, so its `ChildOf` goes on choosing its parent.
pub(crate) fn on_new_parent(
    inserted: On<Insert, ChildOf>,
    baked: Query<(), (With<BakedScene>, Without<AwaitsNode>, IncludeDisabled)>,
    mut commands: Commands,
) {
    let entity = inserted.entity;
    if baked.contains(entity) {
        commands.queue(move |world: &mut World| {
            if let Some(parent) = ParentNode::of(world, entity).filter(|it| it.is_fallback) {
                find_parent_again(world, entity, parent.id);
            }
        });
    }
}

/// For `root` and its baked descendants. They go under `level` if `ChildOf` leads to no node.
pub(crate) fn find_parent_again(world: &mut World, root: Entity, level: InstanceId) {
    let mut unvisited = vec![root];
    while let Some(entity) = unvisited.pop() {
        let children = world.get::<Children>(entity).into_iter().flatten();
        // A circle of `ChildOf`s would lead back to it.
        unvisited.extend(children.filter(|&&it| it != root));
        if world.get::<BakedScene>(entity).is_some()
            && ParentNode::of(world, entity).is_some_and(|it| it.is_fallback)
        {
            let request = Request {
                level: Some(level),
                ..Request::default()
            };
            let mut requests = world.resource_mut::<Requests<BakedScene>>();
            requests.waiting.entry(entity).or_insert(request);
            world.non_send_mut::<Crowds>().note_nested(entity);
        }
    }
}

/// The entities of a crowd go with its parent, before any node of the next level is mirrored.
pub(crate) fn end_levels(
    world: &mut World,
    members: &mut QueryState<Entity, (crowds::MayBeSeated, IncludeDisabled)>,
) {
    let mut crowds = world.non_send_mut::<Crowds>();
    let has_dropped = crowds.drop_empty();
    if crowds.stages.iter().any(|(_, it)| it.has_gone()) {
        let crowds = world.non_send::<Crowds>();
        let has_gone = |it: &Entity| crowds.stage_of(*it).is_some_and(|it| it.has_gone());
        for entity in Vec::from_iter(members.iter(world).filter(has_gone)) {
            let Ok(mut member) = world.get_entity_mut(entity) else {
                continue;
            };
            if member.contains::<AwaitsNode>()
                || Requests::<BakedScene>::is_waiting(member.world(), entity)
            {
                world.non_send_mut::<Crowds>().unseat(entity);
            } else if member.contains::<ProtectedNodeEntity>() {
                member.remove::<BakedScene>();
                crowds::release(&mut world.into(), entity, false);
            } else {
                member.despawn();
            }
        }
        world.non_send_mut::<Crowds>().drop_empty();
    } else if !has_dropped {
        return;
    }
    Kinds::drop_unused(world);
}
