//! An entity's life with its node: the [`State`]s, and every change from one to another.
//!
//! The state is kept in [`Links`] and not in a component, which the game could remove.

use std::{mem::take, num::NonZeroU32};

use bevy_ecs::{entity::EntityIndexSet, lifecycle::HookContext, prelude::*, world::DeferredWorld};
use godot::prelude::*;
use tracing::trace;

use super::{
    GodotChildOf, GodotChildren, GodotNodeHandle, Groups, Mirrored, NodeEntityIndex,
    ProtectedNodeEntity, SceneTreeMessage, batch,
    claims::Adopters,
    classes::{ClassIndex, Classes},
    components::fingerprint,
    new_entity,
    node_cache::NodeCache,
    table::AnyTable,
    timeline::Departure,
    upkeep, visibility,
    watcher::Watcher,
};
use crate::basics::{engine, entity_map::EntityMap};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum State {
    /// It has a handle, but the node is outside the tree, excluded, or not looked at yet.
    Waiting,
    Mirrored,
    /// The node has been freed, has left the mirrored tree, or was given to another entity.
    Leaving,
    /// It has lost its handle, and is about to lose the rest.
    Released,
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub node: InstanceId,
    pub state: State,
    pub class: ClassIndex,
    /// Most entities have a row in no table, and need not be looked for in each.
    pub has_rows: bool,
    /// The fingerprint of the `Name` that the mirror last gave. It is set for as long as the entity
    /// has the mirror's *parts*: `Name`, `Groups`, relationships and class.
    pub given_name: Option<NonZeroU32>,
}

impl Link {
    pub fn has_parts(&self) -> bool {
        self.given_name.is_some()
    }
}

/// The link of each entity that has a node, or has just lost one.
#[derive(Resource, Default)]
pub(super) struct Links {
    links: EntityMap<Link>,
    /// These two may name entities that have moved on to another state.
    waiting: EntityIndexSet,
    leaving: Vec<Entity>,
    /// Those of `waiting` whose nodes no batch has looked at.
    pub newly_waiting: EntityIndexSet,
    pub adopters: Adopters,
    /// Clones of mirrored entities, to be taken out of the relationship.
    pub clones: Vec<Entity>,
    /// The children of despawned entities, whose nodes are about to be freed.
    orphans: Vec<Entity>,
}

impl Links {
    pub fn get(&self, entity: Entity) -> Option<Link> {
        self.links.get(entity).copied()
    }

    pub fn in_state(&self, entity: Entity, state: State) -> Option<Link> {
        self.get(entity).filter(|it| it.state == state)
    }

    /// The link of an entity that is waiting or mirrored.
    pub fn active(&self, entity: Entity) -> Option<Link> {
        let link = self.get(entity);
        link.filter(|it| matches!(it.state, State::Waiting | State::Mirrored))
    }

    pub fn has_node(&self, entity: Entity, node: InstanceId) -> bool {
        self.active(entity).is_some_and(|it| it.node == node)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Entity, Link)> {
        self.links.rows.iter().copied()
    }

    pub fn edit(&mut self, entity: Entity, edit: impl FnOnce(&mut Link)) {
        self.links.get_mut(entity).map(edit);
    }
}

/// To [`State::Mirrored`], from nothing or from [`State::Waiting`].
pub(super) fn begin_mirroring(world: &mut World, entity: Entity, mut link: Link) {
    trace!("{entity} mirrors the node {}", link.node);
    let links = &mut world.resource_mut::<Links>().into_inner().links;
    link.has_rows = links.get(entity).is_some_and(|it| it.has_rows);
    links.insert(entity, link);
    (world.resource_mut::<NodeEntityIndex>().0).insert(link.node, entity);
    let node = GodotNodeHandle::from_instance_id(link.node);
    world.write_message(SceneTreeMessage::Added { entity, node });
}

/// To [`State::Waiting`], from any state. Edits that an old node has not had go to the new one.
pub(super) fn on_handle_insert(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let (Some(links), Some(handle)) = (world.get_resource::<Links>(), world.get(entity)) else {
        return;
    };
    let (node, old) = (GodotNodeHandle::instance_id(*handle), links.get(entity));
    // The mirror is inserting it, or the game is inserting it again.
    if links.has_node(entity, node) {
        return;
    }
    trace!("{entity} waits for the node {node}");
    release(&mut world, entity);
    let displaced = (world.resource_mut::<NodeEntityIndex>().0).insert(node, entity);
    if let Some(displaced) = displaced {
        exchange_edits(&mut world, displaced);
        part(&mut world, displaced, State::Leaving);
    }
    let links = world.resource_mut::<Links>().into_inner();
    let link = Link {
        node,
        state: State::Waiting,
        class: ClassIndex::default(),
        has_rows: false,
        given_name: old.and_then(|it| it.given_name),
    };
    links.links.insert(entity, link);
    links.waiting.insert(entity);
    links.newly_waiting.insert(entity);
    world.commands().queue(move |world: &mut World| {
        displaced.inspect(|&it| take_handle(world, it));
        // What was mirrored stays mirrored, without a frame's gap.
        if strip(world, entity) || displaced.is_some() {
            batch::adopt_now(world, entity);
        }
        new_entity::open_waiting_rows(world, entity);
    });
}

/// To [`State::Released`].
pub(super) fn on_handle_remove(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if active(&world, entity).is_some() {
        exchange_edits(&mut world, entity);
        release(&mut world, entity);
        (world.commands()).queue(move |world: &mut World| _ = strip(world, entity));
    }
}

pub(super) fn on_handle_despawn(mut world: DeferredWorld, context: HookContext) {
    let entity = context.entity;
    let Some(link) = active(&world, entity) else {
        return forget_if_leaving(world, context);
    };
    for_each_table(&mut world, entity, |table| table.write);
    part(&mut world, entity, State::Released);
    forget(&mut world, entity);
    let children = Vec::from_iter(world.get::<GodotChildren>(entity).into_iter().flatten());
    world.resource_mut::<Links>().orphans.extend(children);

    let Some(mut node) = engine::find_node::<Node>(link.node) else {
        return;
    };
    if engine::is_internal(node.clone()) {
        trace!("{entity} is despawned, but its internal node stays and gets a new entity");
        if let Some(Watcher(watch)) = world.get_non_send().filter(|_| node.is_inside_tree()) {
            watch.journal.entered(link.node, Default::default());
            watch.journal.mark_known(link.node);
        }
    // Freeing the root viewport crashes the engine.
    } else if node.get_parent().is_some() || !node.is_inside_tree() {
        trace!("{entity} is despawned, and frees the node {}", link.node);
        node.queue_free();
    }
}

/// A hook of `Groups` too, because the entity of a freed node has no handle.
pub(super) fn forget_if_leaving(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if is_in_state(&world, entity, State::Leaving) {
        forget(&mut world, entity);
    }
}

/// `retain` takes parts that the game cannot name, so a mirrored entity gets them back.
pub(super) fn on_part_removed(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if is_in_state(&world, entity, State::Mirrored) {
        (world.commands()).queue(move |world: &mut World| upkeep::restore_parts(world, entity));
    }
}

/// To [`State::Leaving`], for the entities of freed nodes. Runs whenever Godot hands over to Bevy.
pub fn forget_freed_nodes(world: &mut World) {
    let Some(Watcher(watch)) = world.get_non_send() else {
        return;
    };
    let freed = watch.journal.take_freed();
    let Links { links, waiting, .. } = world.resource_mut::<Links>().into_inner();
    waiting.retain(|&it| links.get(it).is_some_and(|it| it.state == State::Waiting));
    // No signal tells of a node that is freed outside the tree.
    let is_freed = |entity: &&Entity| {
        links
            .get(**entity)
            .is_some_and(|it| !it.node.lookup_validity())
    };
    for entity in waiting.iter().filter(is_freed).copied().collect::<Vec<_>>() {
        part(&mut world.into(), entity, State::Leaving);
        take_handle(world, entity);
    }
    for (id, departure) in freed {
        if let Some(entity) = world.resource::<NodeEntityIndex>().get(id) {
            visibility::note_departure(world, entity, departure);
            part(&mut world.into(), entity, State::Leaving);
            take_handle(world, entity);
        }
    }
    visibility::hide_departed(world);
}

/// To [`State::Leaving`], for the entity of a node that has left the mirrored tree alive.
pub(super) fn detach(world: &mut World, id: InstanceId, departure: Departure) {
    if let Some(entity) = upkeep::mirroring_entity(world, id) {
        visibility::note_departure(world, entity, departure);
        exchange_edits(&mut world.into(), entity);
        part(&mut world.into(), entity, State::Leaving);
        world.entity_mut(entity).remove::<Mirrored>();
    }
}

/// A waiting entity's node has entered an excluded subtree.
pub(super) fn evict_waiting_rows(world: &mut World, id: InstanceId) {
    if let Some(entity) = world.resource::<NodeEntityIndex>().get(id) {
        for_each_table(&mut world.into(), entity, |it| match it.follows_handle {
            true => it.evict,
            false => |_, _| {},
        });
    }
}

/// Out of [`State::Leaving`]: despawns the entity, or strips a protected one.
pub(super) fn dismiss(world: &mut World) {
    visibility::end_first(world);
    let mut links = world.resource_mut::<Links>();
    let (clones, leaving) = (take(&mut links.clones), take(&mut links.leaving));
    for clone in clones {
        let has_parts = world
            .resource::<Links>()
            .get(clone)
            .is_some_and(|it| it.has_parts());
        if !has_parts && let Ok(mut clone) = world.get_entity_mut(clone) {
            clone.remove::<(GodotChildOf, GodotChildren)>();
        }
    }
    for entity in leaving {
        // An observer may have given it another node meanwhile.
        if !is_in_state(world, entity, State::Leaving) {
            continue;
        }
        if world.get::<ProtectedNodeEntity>(entity).is_some() {
            release(&mut world.into(), entity);
            trace!("{entity} outlives its node");
            world.entity_mut(entity).remove::<GodotNodeHandle>();
            strip(world, entity);
        } else {
            trace!("{entity} is despawned, because its node has left");
            forget(&mut world.into(), entity);
            let _ = world.try_despawn(entity);
        }
    }
}

/// Stops following the tree, so that every entity stays for the app's last frame.
pub fn freeze(world: &mut World) {
    forget_freed_nodes(world);
    world.remove_non_send::<Watcher>();
    world.non_send::<NodeCache>().in_tree.clear();
    visibility::end_first(world);
    world.resource_mut::<Links>().leaving.clear();
}

/// Leaves no edit on either side that the other has not seen.
pub fn exchange_all_edits(world: &mut World) {
    for (entity, _) in world.resource::<Links>().iter().collect::<Vec<_>>() {
        exchange_edits(&mut world.into(), entity);
    }
    world.flush();
}

/// A despawn frees a whole subtree, perhaps before `PostUpdate` has written its edits.
pub fn write_despawned_subtrees(world: &mut World) {
    while let Some(entity) = world.resource_mut::<Links>().orphans.pop() {
        let children = Vec::from_iter(world.get::<GodotChildren>(entity).into_iter().flatten());
        world.resource_mut::<Links>().orphans.extend(children);
        for_each_table(&mut world.into(), entity, |table| table.write);
        world.flush();
    }
}

/// Writes the pending edits of `root` and its descendants to their nodes. Call it before those
/// enter or leave the tree, so that scripts read the edits in `_ready` or `tree_exiting`.
pub fn write_last_edits(world: &mut World, root: Entity) {
    world.resource_mut::<Links>().orphans.push(root);
    write_despawned_subtrees(world);
}

/// Calls [`NodeRow::enter`](super::NodeRow::enter) for the mirrored nodes that have moved in the
/// tree. `GodotChildOf` still follows only in `First`.
pub fn announce_moves(world: &mut World) {
    let moved = world
        .get_non_send()
        .map(|Watcher(it)| it.journal.take_moved());
    for id in moved.into_iter().flatten() {
        if let Some(entity) = upkeep::mirroring_entity(world, id) {
            announce_move(world, entity);
        }
    }
}

pub(super) fn announce_move(world: &mut World, entity: Entity) {
    for_each_table(&mut world.into(), entity, |table| table.enter);
}

fn exchange_edits(world: &mut DeferredWorld, entity: Entity) {
    for_each_table(world, entity, |table| table.read);
    for_each_table(world, entity, |table| table.write);
}

/// Ends an active link: evicts its rows, and announces the end.
fn part(world: &mut DeferredWorld, entity: Entity, state: State) {
    let Some(link) = active(world, entity) else {
        return;
    };
    trace!(
        "{entity} parts from the node {}, and is {state:?}",
        link.node
    );
    if link.has_rows {
        for_each_table(world, entity, |table| table.evict);
    }
    let mut links = world.resource_mut::<Links>();
    links.edit(entity, |it| it.state = state);
    if state == State::Leaving {
        links.leaving.push(entity);
    }
    if link.state == State::Mirrored {
        let node = GodotNodeHandle::from_instance_id(link.node);
        world.write_message(SceneTreeMessage::Removed { entity, node });
    }
}

/// Ends a link in any state, and takes it out of the index.
fn release(world: &mut DeferredWorld, entity: Entity) {
    part(world, entity, State::Released);
    if let Some(link) = world.resource_mut::<Links>().links.get_mut(entity) {
        link.state = State::Released;
        let node = link.node;
        (world.resource_mut::<NodeEntityIndex>()).release(node, entity);
    }
}

/// For an entity that is despawned after its link has ended.
fn forget(world: &mut DeferredWorld, entity: Entity) {
    if let Some(link) = world.resource_mut::<Links>().links.remove(entity) {
        (world.resource_mut::<NodeEntityIndex>()).release(link.node, entity);
    }
}

/// For an entity that must not use its node while it is leaving.
fn take_handle(world: &mut World, entity: Entity) {
    if is_in_state(world, entity, State::Leaving)
        && let Ok(mut entity) = world.get_entity_mut(entity)
    {
        entity.remove::<(GodotNodeHandle, Mirrored)>();
    }
}

/// Removes the parts that the entity has from an earlier node, and returns whether it had any.
pub(super) fn strip(world: &mut World, entity: Entity) -> bool {
    let mut links = world.resource_mut::<Links>();
    let link = match links.get(entity) {
        Some(link) if link.state == State::Released => links.links.remove(entity),
        Some(link) if link.state == State::Waiting => Some(link),
        _ => None,
    };
    let Some(link) = link.filter(|it| it.has_parts()) else {
        return false;
    };
    links.edit(entity, |it| it.given_name = None);
    visibility::cancel_departure(world, entity);
    let mut parts: Vec<_> = world.non_send::<Classes>().markers().collect();
    let given = world.register_bundle::<(Mirrored, Groups, GodotChildOf, GodotChildren)>();
    parts.extend(given.explicit_components());
    if link.given_name == world.get(entity).map(fingerprint) {
        parts.push(world.register_component::<Name>());
    }
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        entity.remove_by_ids(&parts);
    }
    true
}

fn for_each_table(
    world: &mut DeferredWorld,
    entity: Entity,
    action: impl Fn(&AnyTable) -> fn(&mut DeferredWorld, Entity),
) {
    if let Some(link) = active(world, entity).filter(|it| it.has_rows) {
        let plan = world.non_send::<Classes>().plan(link.class).clone();
        plan.tables.iter().for_each(|it| action(it)(world, entity));
    }
}

// A world without the mirror can still hold its components.
fn active(world: &World, entity: Entity) -> Option<Link> {
    world.get_resource::<Links>()?.active(entity)
}

fn is_in_state(world: &World, entity: Entity, state: State) -> bool {
    let links = world.get_resource::<Links>();
    links.is_some_and(|it| it.in_state(entity, state).is_some())
}
