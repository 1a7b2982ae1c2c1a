//! Brings the entities of changed nodes up to date, parents first.
//!
//! Inserting a component runs the game's observers, which may change the tree or the world. So
//! nothing is borrowed across an insertion, and nothing is assumed to have survived one.

use std::{mem::take, rc::Rc};

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use godot::prelude::*;

use super::{
    EXCLUDE_META, GodotChildOf, GodotNodeHandle, Mirrored, NodeEntityIndex, SceneTreeMessage,
    claims::{Claim, PendingClaims},
    classes::{Classes, Role},
    components::name_of,
    departures::{self, Transitions},
    new_entity,
    relationship::unlist_if_despawned,
    watcher::{self, Change, Changes, Journal, Watcher},
};

pub(super) fn apply(world: &mut World) {
    departures::forget_freed_nodes(world);
    let newly_waiting = take(&mut world.resource_mut::<Transitions>().newly_waiting);
    let Some(watcher) = world.get_non_send::<Watcher>() else {
        return;
    };
    let journal = watcher.journal.clone();
    let changes = journal.take();
    let mut claims = PendingClaims::default();
    if !changes.is_empty() {
        let mut batch = Batch::new(world, &journal, &changes);
        batch.run();
        claims = batch.claims;
    }
    for entity in newly_waiting {
        adopt_now(world, entity);
    }
    claims.deliver(world);
}

/// Lets a waiting entity take its node, if that is in the tree, without a signal from Godot.
pub(super) fn adopt_now(world: &mut World, entity: Entity) {
    let Some(watcher) = world.get_non_send::<Watcher>() else {
        return;
    };
    let Some(&id) = world.resource::<Transitions>().waiting.get(&entity) else {
        return;
    };
    let node = Gd::<Node>::try_from_instance_id(id).ok();
    let Some(node) = node.filter(|node| node.is_inside_tree()) else {
        return;
    };
    let journal = watcher.journal.clone();
    journal.mark_known(id);
    let children: Vec<InstanceId> = watcher::children(&node)
        .iter_shared()
        .map(|child| child.instance_id_unchecked())
        .collect();

    let parent = node.get_parent().map(|it| it.instance_id_unchecked());
    let settled_parent =
        parent.filter(|&it| mirroring_entity(world, it).is_some() && !journal.has_moved(it));
    let changes = Changes::from_iter([(id, Change::entered(node))]);
    // The node was seen in the tree just now, whatever the real journal has on it.
    let blank = Journal::default();
    let mut batch = Batch::new(world, &blank, &changes);
    // It is not excluded, which saves a walk to the root for each adoption.
    batch
        .visited
        .extend(settled_parent.map(|parent| (parent, false)));
    batch.run();
    for child in children {
        if let Some(child) = mirroring_entity(world, child) {
            let parent = mirroring_entity(world, id);
            link(world, child, parent);
        }
    }
}

struct Batch<'a> {
    world: &'a mut World,
    /// What has changed again since the batch began.
    journal: &'a Journal,
    changes: &'a Changes,
    /// Whether each node that was visited is excluded.
    visited: HashMap<InstanceId, bool>,
    exclude_meta: StringName,
    claims: PendingClaims,
}

impl<'a> Batch<'a> {
    fn new(world: &'a mut World, journal: &'a Journal, changes: &'a Changes) -> Self {
        Self {
            world,
            journal,
            changes,
            visited: HashMap::new(),
            exclude_meta: EXCLUDE_META.into(),
            claims: PendingClaims::default(),
        }
    }

    fn run(&mut self) {
        let mut lineage = Vec::new();
        for (&id, change) in self.changes {
            match &change.node {
                // The next batch deals with it.
                _ if self.journal.has_moved(id) => self.journal.mark_known(id),
                None if change.is_known => departures::detach(self.world, id),
                None => {}
                Some(node) if change.has_moved() => self.visit_lineage(node, &mut lineage),
                Some(node) => {
                    if let Some(entity) = mirroring_entity(self.world, id) {
                        rename(self.world, entity, node, change);
                    }
                }
            }
        }
    }

    /// Visits `node`, after those of its ancestors that have not been visited. Godot announces a
    /// child that is added in `_enter_tree` before its parent.
    fn visit_lineage(&mut self, node: &Gd<Node>, lineage: &mut Vec<Gd<Node>>) {
        let mut parent = None;
        let mut next = Some(node.clone());
        while let Some(node) = next {
            let id = node.instance_id_unchecked();
            if let Some(&is_excluded) = self.visited.get(&id) {
                parent = Some((id, is_excluded));
                break;
            }
            next = node.get_parent();
            lineage.push(node);
        }

        while let Some(node) = lineage.pop() {
            let id = node.instance_id_unchecked();
            let change = self.changes.get(&id).filter(|change| change.has_moved());
            if self.journal.has_moved(id) && (change.is_some() || !id.lookup_validity()) {
                // An observer has moved it, and with it the rest of the lineage.
                lineage.clear();
                return;
            }
            let is_excluded = parent.is_some_and(|(_, is_excluded)| is_excluded)
                || node.has_meta(&self.exclude_meta);
            self.visited.insert(id, is_excluded);
            // Only the root viewport has no parent.
            if let (Some(change), Some((parent, _))) = (change, parent) {
                self.place(node, change, parent, is_excluded);
            }
            parent = Some((id, is_excluded));
        }
    }

    /// Deals with a node that has entered the tree.
    fn place(&mut self, node: Gd<Node>, change: &Change, parent: InstanceId, is_excluded: bool) {
        let id = node.instance_id_unchecked();
        let plan: Rc<_> = self.world.non_send_mut::<Classes>().plan_for(&node);
        let parent = mirroring_entity(self.world, parent);
        match plan.role {
            Role::App => {}
            Role::Claimed { class, claimant } => {
                // What is simply authored in an excluded subtree is nobody's business.
                if !is_excluded || parent.is_some() || change.entries > 1 {
                    self.claims.push(
                        claimant,
                        Claim {
                            node,
                            class,
                            is_excluded,
                        },
                    );
                }
            }
            Role::Mirrored if is_excluded => departures::detach(self.world, id),
            Role::Mirrored => match self.world.resource::<NodeEntityIndex>().get(id) {
                None => new_entity::spawn(self.world, node, &plan, parent),
                Some(entity) if self.world.get::<Mirrored>(entity).is_none() => {
                    new_entity::adopt(self.world, entity, node, &plan, parent);
                }
                Some(entity) => {
                    // Renaming a node while it is detached sends no signal.
                    rename(self.world, entity, &node, change);
                    link(self.world, entity, parent);
                }
            },
        }
    }
}

fn mirroring_entity(world: &World, id: InstanceId) -> Option<Entity> {
    let entity = world.resource::<NodeEntityIndex>().get(id)?;
    world
        .get::<Mirrored>(entity)
        .is_some_and(|it| !it.has_ended)
        .then_some(entity)
}

fn rename(world: &mut World, entity: Entity, node: &Gd<Node>, change: &Change) {
    let name = name_of(node);
    let mut target = world.entity_mut(entity);
    let (current, hash) = (target.get().map(Name::pre_hash), Some(name.pre_hash()));
    match target.get_mut::<Mirrored>() {
        Some(mut it) if current != hash && (change.was_renamed || it.given_name == current) => {
            it.given_name = hash;
        }
        _ => return,
    }
    target.insert(name);
    let node = GodotNodeHandle::new(node);
    world.write_message(SceneTreeMessage::Renamed { entity, node });
}

fn link(world: &mut World, entity: Entity, parent: Option<Entity>) {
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
