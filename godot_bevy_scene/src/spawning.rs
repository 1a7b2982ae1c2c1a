//! Instantiates the requested scenes before the mirror's batch, and announces them after it.

use std::mem::{replace, take};

use bevy_ecs::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{AwaitsNode, GodotNodeHandle, write_last_edits};
use godot_bevy_transform::{ChildOfFollowsNode, propagate_transforms};

use crate::{
    GodotScene, SceneError, SceneReady,
    changes::Patches,
    early::{EarlyRoot, EarlyRoots},
    library::Library,
    parents::Parent,
    placement::{self, Names},
    request::Requests,
    serving::{fail, serve},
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
    serve::<GodotScene>(world, spawn);
    let mut early = take(&mut world.non_send_mut::<EarlyRoots>().0);
    early.retain(|&entity, _| Requests::<GodotScene>::is_waiting(world, entity));
    world.non_send_mut::<EarlyRoots>().0 = early;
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
            instance
                .patches
                .patch_components::<GodotScene>(world, entity);
            ready.push((entity, root));
        } else if !replace(&mut instance.was_passed_over, true) {
            // An observer may have moved it in the middle of the batch.
            world.resource_mut::<Instantiated>().0.push(instance);
        } else {
            abandon(world, entity, root);
            fail::<GodotScene>(world, entity, SceneError::NotMirrored);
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

fn node(id: InstanceId) -> Option<Gd<Node>> {
    Gd::try_from_instance_id(id).ok()
}
