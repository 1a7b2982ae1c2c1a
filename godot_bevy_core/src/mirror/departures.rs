//! How an entity parts from its node: it is marked as leaving, and goes at the end of `First`.

use bevy_ecs::{
    entity::{EntityIndexMap, EntityIndexSet},
    prelude::*,
};
use godot::prelude::*;

use super::{
    GodotChildOf, GodotChildren, GodotNodeHandle, Groups, Mirrored, NodeEntityIndex,
    ProtectedNodeEntity, SceneTreeMessage, claims::Dowries, classes::Classes,
    components::fingerprint, watcher::Watcher,
};

/// The entities that are on their way into or out of the mirror, with their nodes.
#[derive(Resource, Default)]
pub(super) struct Transitions {
    /// They have a handle, but its node is not mirrored yet.
    pub waiting: EntityIndexMap<InstanceId>,
    /// Those of `waiting` whose nodes no batch has looked at.
    pub newly_waiting: EntityIndexSet,
    pub leaving: EntityIndexMap<InstanceId>,
    pub dowries: Dowries,
    /// Clones of mirrored entities, to be taken out of the relationship.
    pub clones: Vec<Entity>,
}

impl Transitions {
    pub fn begin_waiting(&mut self, entity: Entity, id: InstanceId) {
        self.waiting.insert(entity, id);
        self.newly_waiting.insert(entity);
    }

    pub fn begin_leaving(&mut self, entity: Entity, id: InstanceId) {
        self.waiting.swap_remove(&entity);
        self.leaving.insert(entity, id);
    }
}

/// Takes the handles from entities whose nodes have been freed. Runs before each stretch of
/// schedules.
pub(crate) fn forget_freed_nodes(world: &mut World) {
    let Some(watcher) = world.get_non_send::<Watcher>() else {
        return;
    };
    let mut freed = watcher.journal.take_freed();
    // No signal tells of a node that is freed outside the tree.
    let waiting = world.resource::<Transitions>().waiting.values();
    freed.extend(waiting.filter(|id| !id.lookup_validity()));

    let mut transitions = world.resource_mut::<Transitions>();
    transitions.leaving.reserve(freed.len());
    for id in freed {
        if let Some(entity) = world.resource::<NodeEntityIndex>().get(id) {
            world
                .resource_mut::<Transitions>()
                .begin_leaving(entity, id);
            cut_off(world, entity);
        }
    }
}

/// Lets the entity of a node that has left the mirrored tree go.
pub(super) fn detach(world: &mut World, id: InstanceId) {
    if let Some(entity) = world.resource::<NodeEntityIndex>().get(id)
        && announce_end(world, entity)
    {
        world
            .resource_mut::<Transitions>()
            .begin_leaving(entity, id);
    }
}

/// Takes the handle from an entity that is leaving, and must not use its node meanwhile.
pub(super) fn cut_off(world: &mut World, entity: Entity) {
    if world
        .resource::<Transitions>()
        .leaving
        .contains_key(&entity)
    {
        announce_end(world, entity);
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.remove::<GodotNodeHandle>();
        }
    }
}

/// Returns whether the entity was still mirroring a node.
fn announce_end(world: &mut World, entity: Entity) -> bool {
    let Some(mut mirrored) = world.get_mut::<Mirrored>(entity).filter(|it| !it.has_ended) else {
        return false;
    };
    mirrored.has_ended = true;
    let node = mirrored.node;
    world.write_message(SceneTreeMessage::Removed { entity, node });
    true
}

/// Sends off the entities that are leaving.
pub(super) fn dismiss(world: &mut World) {
    while let Some(clone) = world.resource_mut::<Transitions>().clones.pop() {
        if let Ok(mut clone) = world.get_entity_mut(clone)
            && !clone.contains::<Mirrored>()
        {
            clone.remove::<(GodotChildOf, GodotChildren)>();
        }
    }
    let leaving: Vec<Entity> = world
        .resource::<Transitions>()
        .leaving
        .keys()
        .copied()
        .collect();
    for entity in leaving {
        // An observer may have given it another node meanwhile.
        let Some(id) = world
            .resource_mut::<Transitions>()
            .leaving
            .swap_remove(&entity)
        else {
            continue;
        };
        // Once it is out of the index, despawning the entity does not free the node.
        world.resource_mut::<NodeEntityIndex>().release(id, entity);
        let Ok(leaver) = world.get_entity_mut(entity) else {
            continue;
        };
        if leaver.contains::<ProtectedNodeEntity>() {
            strip(world, entity);
            if world.get(entity) == Some(&GodotNodeHandle::from_instance_id(id)) {
                world.entity_mut(entity).remove::<GodotNodeHandle>();
            }
        } else {
            leaver.despawn();
        }
    }
}

/// Removes what the mirror gave an entity, except for its handle.
pub(super) fn strip(world: &mut World, entity: Entity) {
    let Some(&mirrored) = world.get::<Mirrored>(entity) else {
        return;
    };
    let plan = world.non_send::<Classes>().plan(mirrored.class);
    let mut given: Vec<_> = plan.markers.iter().map(|marker| marker.component).collect();
    given.extend([
        world.register_component::<Mirrored>(),
        world.register_component::<Groups>(),
        world.register_component::<GodotChildOf>(),
        world.register_component::<GodotChildren>(),
    ]);
    if mirrored.given_name == world.get(entity).map(fingerprint) {
        given.push(world.register_component::<Name>());
    }
    world.entity_mut(entity).remove_by_ids(&given);
}
