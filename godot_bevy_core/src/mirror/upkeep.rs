//! Keeps an entity's name and parent as its node has them.

use bevy_ecs::prelude::*;
use godot::prelude::*;
use tracing::trace;

use super::{
    GodotChildOf, GodotNodeHandle, Mirrored, NodeEntityIndex, SceneTreeMessage,
    classes::Classes,
    components::{fingerprint, name_of},
    journal::Change,
    lifecycle::{Links, State},
    relationship::unlist_if_despawned,
};
use crate::basics::engine::{children, find_node};

pub(super) fn in_tree(id: InstanceId) -> Option<Gd<Node>> {
    find_node::<Node>(id).filter(|node| node.is_inside_tree())
}

pub(super) fn mirroring_entity(world: &World, id: InstanceId) -> Option<Entity> {
    let entity = world.resource::<NodeEntityIndex>().get(id)?;
    let link = world.resource::<Links>().in_state(entity, State::Mirrored);
    link.map(|_| entity)
}

pub(super) fn rename(world: &mut World, entity: Entity, node: &Gd<Node>, change: &Change) {
    let (name, current) = (name_of(node), world.get::<Name>(entity));
    let given = world
        .resource::<Links>()
        .get(entity)
        .map(|it| it.given_name);
    if current != Some(&name) && (change.was_renamed || given == Some(current.map(fingerprint))) {
        trace!("{entity} is renamed to `{name}`");
        (world.resource_mut::<Links>()).edit(entity, |it| it.given_name = Some(fingerprint(&name)));
        world.entity_mut(entity).insert(name);
        let node = GodotNodeHandle::new(node);
        world.write_message(SceneTreeMessage::Renamed { entity, node });
    }
}

pub(super) fn set_parent(world: &mut World, entity: Entity, parent: Option<Entity>) {
    let parent = parent.filter(|&parent| world.get_entity(parent).is_ok());
    let link = world.resource::<Links>().in_state(entity, State::Mirrored);
    let Some(link) = link.filter(|_| world.get(entity).map(GodotChildOf::parent) != parent) else {
        return;
    };
    trace!("{entity} moves under {parent:?}");
    world.write_message(SceneTreeMessage::Reparented {
        entity,
        node: GodotNodeHandle::from_instance_id(link.node),
        parent,
    });
    match parent {
        Some(parent) => world.entity_mut(entity).insert(GodotChildOf(parent)),
        None => world.entity_mut(entity).remove::<GodotChildOf>(),
    };
    unlist_if_despawned(world, entity, parent);
}

/// For a node that gets its entity after some of its children have.
pub(super) fn link_children(world: &mut World, parent: InstanceId) {
    let Some(node) = in_tree(parent) else { return };
    let ids: Vec<_> = children(&node)
        .map(|it| it.instance_id_unchecked())
        .collect();
    for child in ids {
        if let Some(child) = mirroring_entity(world, child) {
            set_parent(world, child, mirroring_entity(world, parent));
        }
    }
}

/// Gives a mirrored entity whatever it lacks of the mirror's components.
pub(super) fn restore_parts(world: &mut World, entity: Entity) {
    let link = world.resource::<Links>().in_state(entity, State::Mirrored);
    let Some((link, node)) = link.and_then(|it| Some((it, find_node::<Node>(it.node)?))) else {
        return;
    };
    trace!("{entity} gets back the mirror's components");
    let plan = world.non_send::<Classes>().plan(link.class).clone();
    let (name, groups) = (name_of(&node), plan.groups.borrow_mut().of(&node));
    let parent = node.get_parent().map(|it| it.instance_id_unchecked());
    if world.get::<Name>(entity).is_none() {
        (world.resource_mut::<Links>()).edit(entity, |it| it.given_name = Some(fingerprint(&name)));
    }
    let mut target = world.entity_mut(entity);
    plan.markers.iter().for_each(|it| (it.insert)(&mut target));
    target.insert_if_new((Mirrored, name, groups));
    set_parent(
        world,
        entity,
        parent.and_then(|it| mirroring_entity(world, it)),
    );
    link_children(world, link.node);
}
