//! Keeps an entity's name and parent as its node has them.

use bevy_ecs::prelude::*;
use godot::prelude::*;

use super::{
    GodotChildOf, GodotNodeHandle, Mirrored, NodeEntityIndex, SceneTreeMessage,
    components::{fingerprint, name_of},
    descent,
    relationship::unlist_if_despawned,
    watcher::Change,
};

/// For a node that gets its entity after some of its children have.
pub(super) fn link_children(world: &mut World, parent: InstanceId) {
    let Some(node) = in_tree(parent) else { return };
    let children = descent::children(&node).map(|it| it.instance_id_unchecked());
    for child in children.collect::<Vec<_>>() {
        if let Some(child) = mirroring_entity(world, child) {
            link(world, child, mirroring_entity(world, parent));
        }
    }
}

pub(super) fn in_tree(id: InstanceId) -> Option<Gd<Node>> {
    let node = Gd::<Node>::try_from_instance_id(id).ok();
    node.filter(|node| node.is_inside_tree())
}

pub(super) fn mirroring_entity(world: &World, id: InstanceId) -> Option<Entity> {
    let entity = world.resource::<NodeEntityIndex>().get(id)?;
    world
        .get::<Mirrored>(entity)
        .is_some_and(|it| !it.has_ended)
        .then_some(entity)
}

pub(super) fn rename(world: &mut World, entity: Entity, node: &Gd<Node>, change: &Change) {
    let name = name_of(node);
    let mut target = world.entity_mut(entity);
    let (is_new, current) = (target.get() != Some(&name), target.get().map(fingerprint));
    match target.get_mut::<Mirrored>() {
        Some(mut it) if is_new && (change.was_renamed || it.given_name == current) => {
            it.given_name = Some(fingerprint(&name));
        }
        _ => return,
    }
    target.insert(name);
    let node = GodotNodeHandle::new(node);
    world.write_message(SceneTreeMessage::Renamed { entity, node });
}

pub(super) fn link(world: &mut World, entity: Entity, parent: Option<Entity>) {
    let parent = parent.filter(|&parent| world.get_entity(parent).is_ok());
    let Some(&Mirrored { node, .. }) = world.get(entity) else {
        return;
    };
    if world.get(entity).map(GodotChildOf::parent) == parent {
        return;
    }
    world.write_message(SceneTreeMessage::Reparented {
        entity,
        node,
        parent,
    });
    match parent {
        Some(parent) => world.entity_mut(entity).insert(GodotChildOf(parent)),
        None => world.entity_mut(entity).remove::<GodotChildOf>(),
    };
    unlist_if_despawned(world, entity, parent);
}
