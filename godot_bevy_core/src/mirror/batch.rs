//! Brings the entities of changed nodes up to date, parents first.
//!
//! Inserting a component runs the game's observers, which may change the tree or the world. So
//! nothing is borrowed across an insertion, and nothing is assumed to have survived one.

use std::mem::take;

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use godot::prelude::*;
use tracing::trace;

use super::{
    EXCLUDE_META, NodeEntityIndex,
    claims::{Claim, PendingClaims},
    classes::{Classes, Plan, Role},
    descent::{Descent, Visited},
    journal::{Change, Changes, Journal},
    lifecycle::{self, Links, State},
    new_entity::Entry,
    node_cache::InTree,
    upkeep::{in_tree, link_children, mirroring_entity, rename, set_parent},
    visibility::{self, Turnover},
    watcher::{Watch, Watcher},
};
use crate::basics::engine::child_count;

/// Follows every change since the last batch.
pub(super) fn apply(world: &mut World) {
    lifecycle::forget_freed_nodes(world);
    let newly_waiting = take(&mut world.resource_mut::<Links>().newly_waiting);
    let Some(Watcher(watch)) = world.get_non_send().cloned() else {
        return;
    };
    watch.has_applied.set(true);
    let changes = watch.journal.0.take();
    note_absent(world, &changes);
    let claims = follow(world, &watch, &changes);
    for entity in newly_waiting {
        adopt_now(world, entity);
    }
    visibility::hide_departed(world);
    claims.deliver(world);
}

/// Mirrors the nodes that have entered the tree and have no entity. Other changes wait for `First`.
pub fn apply_arrivals(world: &mut World) {
    let Some(Watcher(watch)) = world.get_non_send().cloned() else {
        return;
    };
    if !watch.has_applied.get() || watch.journal.is_empty() {
        return;
    }
    let mut journal = watch.journal.0.borrow_mut();
    let is_new = |id: &InstanceId, it: &mut Change| {
        it.entries > 0 && !it.is_out && (!it.is_known || mirroring_entity(world, *id).is_none())
    };
    let arrivals: Changes = journal.extract_if(.., is_new).collect();
    if arrivals.is_empty() {
        return;
    }
    note_absent(world, &journal);
    drop(journal);
    follow(world, &watch, &arrivals).deliver(world);
}

/// Before any arrival, so that its observers do not see what it replaces. These nodes may still
/// come back.
fn note_absent(world: &mut World, changes: &Changes) {
    for (&id, change) in changes.iter().filter(|(_, it)| it.is_out && it.is_known) {
        if let Some(entity) = mirroring_entity(world, id) {
            visibility::note_departure(world, entity, change.last_departure());
        }
    }
}

fn follow(world: &mut World, watch: &Watch, changes: &Changes) -> PendingClaims {
    if changes.is_empty() {
        return PendingClaims::default();
    }
    let newcomers = changes.values().filter(|it| !it.is_known && !it.is_out);
    (world.resource_mut::<NodeEntityIndex>().0).reserve(newcomers.count());
    world.resource_mut::<Turnover>().emptied = watch.timeline.queue().emptied;
    let mut batch = Batch::new(world, &watch.in_tree, &watch.journal, changes);
    batch.run();
    batch.claims
}

/// Lets a waiting entity take its node, if that is in the tree, without a signal from Godot.
pub(super) fn adopt_now(world: &mut World, entity: Entity) {
    let link = world.resource::<Links>().in_state(entity, State::Waiting);
    let Some((link, Watcher(watch))) = link.zip(world.get_non_send().cloned()) else {
        return;
    };
    let (id, journal) = (link.node, &watch.journal);
    // A node that is on its way out still says that it is in the tree.
    let Some(node) = in_tree(id).filter(|_| !journal.is_out(id)) else {
        return;
    };
    journal.mark_known(id);

    let parent = node.get_parent().map(|it| it.instance_id_unchecked());
    let settled_parent =
        parent.filter(|&it| mirroring_entity(world, it).is_some() && !journal.has_moved(it));
    let changes = Changes::from_iter([(id, Change::entered())]);
    // The node was seen in the tree just now, whatever the real journal has on it.
    let blank = Journal::default();
    let mut batch = Batch::new(world, &watch.in_tree, &blank, &changes);
    // It is not excluded, which saves a walk to the root for each adoption.
    batch.unmoved.extend(settled_parent.map(|it| (it, false)));
    batch.run();
    link_children(world, id);
}

struct Batch<'a> {
    world: &'a mut World,
    in_tree: &'a InTree,
    /// What has changed again since the batch began.
    journal: &'a Journal,
    changes: &'a Changes,
    /// Whether each of the ancestors that were visited, and have not moved, is excluded.
    unmoved: HashMap<InstanceId, bool>,
    exclude_meta: StringName,
    claims: PendingClaims,
}

impl<'a> Batch<'a> {
    fn new(
        world: &'a mut World,
        in_tree: &'a InTree,
        journal: &'a Journal,
        changes: &'a Changes,
    ) -> Self {
        Self {
            world,
            in_tree,
            journal,
            changes,
            unmoved: HashMap::new(),
            exclude_meta: EXCLUDE_META.into(),
            claims: PendingClaims::default(),
        }
    }

    fn run(&mut self) {
        let mut descent = Descent::default();
        for (&id, change) in self.changes {
            if !self.journal.is_empty() {
                descent.clear();
            }
            if self.journal.has_moved(id) {
                // The next batch deals with it.
                self.journal.mark_known(id);
            } else if !change.has_moved() {
                if let Some((entity, node)) = mirroring_entity(self.world, id).zip(in_tree(id)) {
                    rename(self.world, entity, &node, change);
                }
            } else if change.is_out {
                if change.is_known {
                    lifecycle::detach(self.world, id, change.last_departure());
                }
            } else if change.is_excluded.get().is_none() {
                self.follow_move(id, change, &mut descent);
            }
        }
    }

    fn follow_move(&mut self, id: InstanceId, change: &Change, descent: &mut Descent) {
        let expected = descent.next(id).map(|(node, parent)| (node, Some(parent)));
        let Some((node, mut parent)) = expected.or_else(|| Some((in_tree(id)?, None))) else {
            return lifecycle::detach(self.world, id, change.last_departure());
        };
        // Each dereference of a `Gd` is a check.
        let engine_node: &Node = &node;
        if parent.is_none() {
            parent = self.visit_ancestors(engine_node);
            if self.journal.has_moved(id) {
                return;
            }
        }
        let child_count = child_count(engine_node);
        let visited = self.visit(&node, engine_node, Some(change), parent);
        descent.enter(node, visited, child_count);
    }

    /// Visits those that have not been, and returns the parent. Godot announces a child that is
    /// added in `_enter_tree` before its parent.
    fn visit_ancestors(&mut self, node: &Node) -> Option<Visited> {
        let (mut parent, mut unvisited) = (None, Vec::new());
        let mut next = node.get_parent();
        while let Some(ancestor) = next {
            parent = self.visited(ancestor.instance_id_unchecked());
            if parent.is_some() {
                break;
            }
            next = ancestor.get_parent();
            unvisited.push(ancestor);
        }

        for ancestor in unvisited.iter().rev() {
            let id = ancestor.instance_id_unchecked();
            let change = self.changes.get(&id).filter(|change| change.has_moved());
            // An observer may have moved it, and with it the rest of the lineage.
            if self.journal.has_moved(id) && (change.is_some() || !id.lookup_validity()) {
                return None;
            }
            parent = Some(self.visit(ancestor, ancestor, change, parent));
        }
        parent
    }

    fn visited(&self, id: InstanceId) -> Option<Visited> {
        let is_excluded = match self.changes.get(&id).filter(|change| change.has_moved()) {
            Some(change) => change.is_excluded.get()?,
            None => *self.unmoved.get(&id)?,
        };
        Some(Visited { id, is_excluded })
    }

    fn visit(
        &mut self,
        node: &Gd<Node>,
        engine_node: &Node,
        change: Option<&Change>,
        parent: Option<Visited>,
    ) -> Visited {
        let id = node.instance_id_unchecked();
        let is_excluded =
            parent.is_some_and(|it| it.is_excluded) || engine_node.has_meta(&self.exclude_meta);
        match change {
            Some(change) => change.is_excluded.set(Some(is_excluded)),
            None => _ = self.unmoved.insert(id, is_excluded),
        }
        // Only the root viewport has no parent.
        if let (Some(change), Some(parent)) = (change, parent) {
            self.in_tree.insert(id);
            let plan = self.world.non_send_mut::<Classes>().plan_for(engine_node);
            self.place(node, &plan, change, parent.id, is_excluded);
        }
        Visited { id, is_excluded }
    }

    /// Deals with a node that has entered the tree.
    fn place(
        &mut self,
        node: &Gd<Node>,
        plan: &Plan,
        change: &Change,
        parent: InstanceId,
        is_excluded: bool,
    ) {
        let id = node.instance_id_unchecked();
        let parent = mirroring_entity(self.world, parent);
        match plan.role {
            Role::Ignored => {}
            Role::Claimed { class, claimant } => {
                // The claimant need not hear of a node that was authored in an excluded subtree.
                if !is_excluded || parent.is_some() || change.entries > 1 {
                    trace!("the node {id} is claimed, as a {class}");
                    let claim = Claim {
                        node: node.clone(),
                        class,
                        is_excluded,
                    };
                    self.claims.push(claimant, claim);
                }
            }
            Role::Mirrored if is_excluded => {
                trace!("the node {id} is excluded");
                lifecycle::detach(self.world, id, change.last_departure());
                lifecycle::evict_waiting_rows(self.world, id);
            }
            Role::Mirrored => {
                let entry = Entry {
                    node,
                    plan,
                    parent,
                    moment: change.first_entry,
                };
                enter(self.world, &entry, change);
            }
        }
    }
}

fn enter(world: &mut World, entry: &Entry, change: &Change) {
    let id = entry.node.instance_id_unchecked();
    let entity = world.resource::<NodeEntityIndex>().get(id);
    let link = entity.and_then(|it| world.resource::<Links>().active(it));
    match entity.zip(link) {
        Some((entity, link)) if link.state == State::Mirrored => {
            visibility::cancel_departure(world, entity);
            if !change.is_announced {
                lifecycle::announce_move(world, entity);
            }
            // Renaming a node while it is detached sends no signal.
            rename(world, entity, entry.node, change);
            return set_parent(world, entity, entry.parent);
        }
        Some((entity, _)) => entry.adopt(world, entity),
        None => entry.spawn(world),
    }
    if change.is_known {
        link_children(world, id);
    }
}
