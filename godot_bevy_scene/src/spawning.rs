//! Instantiates the requested scenes before the mirror's batch, and announces them after it.

use std::mem::take;

use bevy_ecs::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{AwaitsNode, GodotHost, GodotNodeHandle, ProtectedNodeEntity, report};

use crate::{
    GodotScene, SceneError, SceneFailed, SceneReady,
    library::Library,
    placement::Placement,
    request::{Request, Requests},
};

/// The roots that were added to the tree, and have not been announced.
#[derive(Resource, Default)]
pub(crate) struct Instantiated(Vec<Instance>);

struct Instance {
    entity: Entity,
    root: GodotNodeHandle,
    /// Whether a batch has run without mirroring it.
    was_passed_over: bool,
}

pub(crate) fn instantiate(world: &mut World) {
    let (mut parents, mut placements) = (Parents::default(), Vec::new());
    for (entity, request) in take(&mut world.resource_mut::<Requests>().0) {
        // The game may have changed its mind.
        let Some(scene) = world.get::<GodotScene>(entity).cloned() else {
            continue;
        };
        let spawned = match parents.find(world, entity, &scene, request) {
            Ok(Some(parent)) => spawn(world, entity, &scene, parent, &mut placements),
            other => other.map(|_| ()),
        };
        if let Err(error) = spawned {
            fail(world, entity, error);
        }
    }
    // Last, because a parent's script may lay out all its children whenever it gets one.
    for (entity, root, placement) in placements {
        if let Ok(mut entity) = world.get_entity_mut(entity)
            && root.instance_id().lookup_validity()
        {
            placement.finish(&mut entity);
        }
    }
}

pub(crate) fn announce(world: &mut World) {
    for mut instance in take(&mut world.resource_mut::<Instantiated>().0) {
        let Instance { entity, root, .. } = instance;
        if world.get(entity) != Some(&root) {
            continue;
        }
        if world.get::<AwaitsNode>(entity).is_none() {
            world.trigger(SceneReady { entity });
            world.flush();
        } else if !std::mem::replace(&mut instance.was_passed_over, true) {
            // An observer may have moved it in the middle of the batch.
            world.resource_mut::<Instantiated>().0.push(instance);
        } else {
            world.entity_mut(entity).remove::<GodotNodeHandle>();
            if let Some(mut root) = node(root.instance_id()) {
                root.queue_free();
            }
            fail(world, entity, SceneError::NotMirrored);
        }
    }
}

fn spawn(
    world: &mut World,
    entity: Entity,
    scene: &GodotScene,
    mut parent: Gd<Node>,
    placements: &mut Vec<(Entity, GodotNodeHandle, Placement)>,
) -> Result<(), SceneError> {
    let old_root = world
        .get::<GodotNodeHandle>(entity)
        .and_then(|it| node(it.instance_id()));
    if old_root.is_some_and(|it| it.is_inside_tree() && !it.is_queued_for_deletion()) {
        return Err(SceneError::HasNode);
    }
    let packed = world.non_send::<Library>().get(&scene.source)?;
    let mut root = packed.instantiate().ok_or(SceneError::Damaged)?;
    let handle = GodotNodeHandle::new(&root);
    let placement = Placement::apply(world.entity(entity), &root);

    // A script's `_init` has run by now.
    if !parent.is_instance_valid() {
        root.free();
        return Err(SceneError::ParentFreed);
    }
    // Before the node is in the tree, so that the entity adopts it in the batch, with its carriers.
    world.entity_mut(entity).insert(handle);
    if !root.is_instance_valid() || !parent.is_instance_valid() {
        return Ok(());
    }
    // Only now, when the name that the mirror gave it for an earlier node has gone.
    if let Some(name) = world.get::<Name>(entity).filter(|it| !it.is_empty()) {
        root.set_name(name.as_str());
    }
    parent.add_child(&root);
    placements.extend(placement.map(|placement| (entity, handle, placement)));
    world.resource_mut::<Instantiated>().0.push(Instance {
        entity,
        root: handle,
        was_passed_over: false,
    });
    Ok(())
}

fn fail(world: &mut World, entity: Entity, error: SceneError) {
    let Ok(mut failed) = world.get_entity_mut(entity) else {
        return;
    };
    if let Some(scene) = failed.get::<GodotScene>() {
        report::error(format_args!("{} cannot be spawned: {error}", scene.source));
    }
    failed.remove::<(GodotScene, AwaitsNode)>();
    world.trigger(SceneFailed { entity, error });
    world.flush();
}

/// Remembers the last parent, since most scenes of a frame share one.
#[derive(Default)]
struct Parents(Option<Gd<Node>>);

impl Parents {
    /// `None` if the request has been put off, or has gone with its level.
    fn find(
        &mut self,
        world: &mut World,
        entity: Entity,
        scene: &GodotScene,
        request: Request,
    ) -> Result<Option<Gd<Node>>, SceneError> {
        if let Some(parent) = scene.parent {
            return self
                .get(parent.instance_id())
                .map(Some)
                .ok_or(SceneError::ParentFreed);
        }
        if let Some(level) = request.level {
            if let Some(level) = self.get(level).filter(|it| it.is_inside_tree()) {
                return Ok(Some(level));
            }
            if world.get::<ProtectedNodeEntity>(entity).is_none()
                && world.get::<GodotNodeHandle>(entity).is_none()
            {
                world.despawn(entity);
                return Ok(None);
            }
        }
        let tree = world.non_send::<GodotHost>().tree();
        let level = tree.get_current_scene();
        // While the scene is being changed there is none, until the end of the frame.
        if level.is_none() && !request.has_waited {
            let again = Request {
                level: None,
                has_waited: true,
            };
            world
                .resource_mut::<Requests>()
                .0
                .entry(entity)
                .or_insert(again);
            return Ok(None);
        }
        Ok(level.or_else(|| tree.get_root().map(Gd::upcast)))
    }

    fn get(&mut self, id: InstanceId) -> Option<Gd<Node>> {
        if self
            .0
            .as_ref()
            .is_none_or(|it| it.instance_id_unchecked() != id || !it.is_instance_valid())
        {
            self.0 = node(id);
        }
        self.0.clone()
    }
}

fn node(id: InstanceId) -> Option<Gd<Node>> {
    Gd::try_from_instance_id(id).ok()
}
