//! Instantiates the requested scenes before the mirror's batch, and announces them after it.

use std::mem::{replace, take};

use bevy_ecs::{entity::EntityHashSet, prelude::*};
use godot::prelude::*;
use godot_bevy_core::{AwaitsNode, GodotNodeHandle, report, write_last_edits};
use godot_bevy_transform::{ChildOfFollowsNode, propagate_transforms};

use crate::{
    GodotScene, SceneError, SceneFailed, SceneReady,
    changes::Patches,
    early::{EarlyRoot, EarlyRoots},
    library::Library,
    parents::{Choice, Parent, Parents, ancestors},
    placement::{self, Names},
    request::{Request, Requests},
};

/// The roots that were added to the tree, and have not been announced.
#[derive(Resource, Default)]
pub(crate) struct Instantiated(Vec<Instance>);

struct Instance {
    entity: Entity,
    root: GodotNodeHandle,
    patches: Patches,
    /// Whether a batch has run without mirroring it.
    was_passed_over: bool,
}

pub(crate) fn instantiate(world: &mut World) {
    let requests = take(&mut world.resource_mut::<Requests>().0);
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
            if let Err(error) = serve(world, entity, request, &mut parents) {
                parents.failed.insert(entity);
                fail(world, entity, error);
            }
        }
    }
    let mut early = take(&mut world.non_send_mut::<EarlyRoots>().0);
    early.retain(|entity, _| world.resource::<Requests>().0.contains_key(entity));
    world.non_send_mut::<EarlyRoots>().0 = early;
}

fn serve(
    world: &mut World,
    entity: Entity,
    request: Request,
    parents: &mut Parents,
) -> Result<(), SceneError> {
    // The game may have changed its mind.
    if world.get::<GodotScene>(entity).is_none() {
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.remove::<AwaitsNode>();
        }
        return Ok(());
    }
    match parents.choose(world, entity, request)? {
        Choice::Under(parent) => return spawn(world, entity, parent),
        Choice::Later(again) => {
            let mut requests = world.resource_mut::<Requests>();
            requests.0.entry(entity).or_insert(again);
        }
        Choice::GoneWithLevel => _ = world.despawn(entity),
    }
    Ok(())
}

fn spawn(world: &mut World, entity: Entity, mut parent: Parent) -> Result<(), SceneError> {
    let old_root = (world.get::<GodotNodeHandle>(entity)).and_then(|it| node(it.instance_id()));
    if old_root.is_some_and(|it| it.is_inside_tree() && !it.is_queued_for_deletion()) {
        return Err(SceneError::HasNode);
    }
    let scene = world
        .entity(entity)
        .get::<GodotScene>()
        .expect("it was just there");
    let (source, patches) = (scene.source().clone(), scene.changes.spend());
    let early = world.non_send_mut::<EarlyRoots>().0.remove(&entity);

    // Each of these runs the game's code, which may free either node or despawn the entity.
    let mut root = match early.and_then(EarlyRoot::take) {
        Some(root) => root,
        None => {
            let packed = world.non_send::<Library>().get(&source)?;
            let root = packed.instantiate().ok_or(SceneError::Damaged)?;
            patches.set_up(&root, &source);
            root
        }
    };
    let handle = GodotNodeHandle::from_instance_id(root.instance_id_unchecked());
    if root.is_instance_valid() {
        placement::place(world, entity, &root, parent.offset, (&patches, &source));
    }
    if let Ok(mut entity) = world.get_entity_mut(entity)
        && root.is_instance_valid()
    {
        // Before the node is in the tree, so that the entity adopts it in the batch, with its carriers.
        entity.insert(handle);
    }
    if world.get(entity) == Some(&handle) {
        write_last_edits(world, entity);
    }
    let problem = if !root.is_instance_valid() {
        Some(SceneError::RootFreed)
    } else if !parent.node.is_instance_valid() {
        Some(SceneError::ParentFreed)
    } else {
        (world.get(entity) != Some(&handle)).then_some(SceneError::NotMirrored)
    };
    if let Some(error) = problem {
        abandon(world, entity, handle);
        return Err(error);
    }

    // Only now, when the name that the mirror gave it for an earlier node has gone.
    if let Some(name) = world.get::<Name>(entity).filter(|it| !it.is_empty()) {
        root.set_name(name.as_str());
    }
    (world.resource_mut::<Names>()).make_unique(&mut root, &parent.node);
    if let Some(chosen) = world.get(entity).map(ChildOf::parent)
        && world.get(chosen) == Some(&GodotNodeHandle::new(&parent.node))
    {
        world
            .entity_mut(entity)
            .insert(ChildOfFollowsNode::new(chosen));
    }
    parent.node.add_child(&root);
    world.resource_mut::<Instantiated>().0.push(Instance {
        entity,
        root: handle,
        patches,
        was_passed_over: false,
    });
    Ok(())
}

/// Every scene is patched and placed before the first is announced.
pub(crate) fn announce(world: &mut World) {
    let mut ready = Vec::new();
    for mut instance in take(&mut world.resource_mut::<Instantiated>().0) {
        let Instance { entity, root, .. } = instance;
        if world.get(entity) != Some(&root) {
            continue;
        }
        if world.get::<AwaitsNode>(entity).is_none() {
            instance.patches.patch_components(world, entity);
            ready.push((entity, root));
        } else if !replace(&mut instance.was_passed_over, true) {
            // An observer may have moved it in the middle of the batch.
            world.resource_mut::<Instantiated>().0.push(instance);
        } else {
            abandon(world, entity, root);
            fail(world, entity, SceneError::NotMirrored);
        }
    }
    if !ready.is_empty() {
        propagate_transforms(world);
    }
    for (entity, root) in ready {
        if world.get(entity) == Some(&root) {
            world.trigger(SceneReady { entity });
            world.flush();
        }
    }
}

/// Parts the entity from a root that it cannot have, and frees that.
fn abandon(world: &mut World, entity: Entity, root: GodotNodeHandle) {
    if world.get(entity) == Some(&root) {
        world.entity_mut(entity).remove::<GodotNodeHandle>();
    }
    if let Some(mut root) = node(root.instance_id()) {
        root.queue_free();
    }
}

fn fail(world: &mut World, entity: Entity, error: SceneError) {
    let Ok(mut failed) = world.get_entity_mut(entity) else {
        return;
    };
    if let Some(scene) = failed.get::<GodotScene>() {
        report::error(format_args!(
            "{} cannot be spawned: {error}",
            scene.source()
        ));
    }
    failed.remove::<(GodotScene, AwaitsNode)>();
    world.trigger(SceneFailed { entity, error });
    world.flush();
}

fn node(id: InstanceId) -> Option<Gd<Node>> {
    Gd::try_from_instance_id(id).ok()
}
