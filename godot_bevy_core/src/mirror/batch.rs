//! Brings the entities of changed nodes up to date, parents first.
//!
//! Inserting a component runs the game's observers, which may change the tree or the world. So
//! nothing is borrowed across an insertion, and nothing is assumed to have survived one.

use std::mem::take;

use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use godot::prelude::*;

use super::{
    EXCLUDE_META, Mirrored, NodeEntityIndex,
    claims::{Claim, PendingClaims},
    classes::{Classes, Plan, Role},
    departures::{self, Transitions},
    descent::{self, Descent, Visited},
    new_entity,
    upkeep::{in_tree, link, link_children, mirroring_entity, rename},
    watcher::{Change, Changes, Journal, Watcher},
};

pub(super) fn apply(world: &mut World) {
    departures::forget_freed_nodes(world);
    let newly_waiting = take(&mut world.resource_mut::<Transitions>().newly_waiting);
    let Some(watcher) = world.get_non_send::<Watcher>() else {
        return;
    };
    let journal = watcher.journal.clone();
    let claims = follow(world, &journal, &journal.take());
    for entity in newly_waiting {
        adopt_now(world, entity);
    }
    claims.deliver(world);
}

/// Gives the nodes that have entered the tree since `First` their entities and carriers now. All
/// other changes wait for the next `First`.
pub fn mirror_new_nodes(world: &mut World) {
    let Some(journal) = world.get_non_send().map(|it: &Watcher| it.journal.clone()) else {
        return;
    };
    let newcomers = journal.take_newcomers();
    if !newcomers.is_empty() {
        follow(world, &journal, &newcomers).deliver(world);
    }
}

fn follow(world: &mut World, journal: &Journal, changes: &Changes) -> PendingClaims {
    if changes.is_empty() {
        return PendingClaims::default();
    }
    let newcomers = changes.values().filter(|it| it.is_newcomer()).count();
    world.resource_mut::<NodeEntityIndex>().0.reserve(newcomers);
    let mut batch = Batch::new(world, journal, changes);
    batch.run();
    batch.claims
}

/// Lets a waiting entity take its node, if that is in the tree, without a signal from Godot.
pub(super) fn adopt_now(world: &mut World, entity: Entity) {
    let Some(watcher) = world.get_non_send::<Watcher>() else {
        return;
    };
    let Some(&id) = world.resource::<Transitions>().waiting.get(&entity) else {
        return;
    };
    let Some(node) = in_tree(id) else {
        return;
    };
    let journal = watcher.journal.clone();
    journal.mark_known(id);

    let parent = node.get_parent().map(|it| it.instance_id_unchecked());
    let settled_parent =
        parent.filter(|&it| mirroring_entity(world, it).is_some() && !journal.has_moved(it));
    let changes = Changes::from_iter([(id, Change::entered())]);
    // The node was seen in the tree just now, whatever the real journal has on it.
    let blank = Journal::default();
    let mut batch = Batch::new(world, &blank, &changes);
    // It is not excluded, which saves a walk to the root for each adoption.
    batch
        .unmoved
        .extend(settled_parent.map(|parent| (parent, false)));
    batch.run();
    link_children(world, id);
}

struct Batch<'a> {
    world: &'a mut World,
    /// What has changed again since the batch began.
    journal: &'a Journal,
    changes: &'a Changes,
    /// Whether each of the ancestors that were visited, and have not moved, is excluded.
    unmoved: HashMap<InstanceId, bool>,
    exclude_meta: StringName,
    claims: PendingClaims,
}

impl<'a> Batch<'a> {
    fn new(world: &'a mut World, journal: &'a Journal, changes: &'a Changes) -> Self {
        Self {
            world,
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
            } else if change.is_excluded.get().is_none() {
                self.follow_move(id, change, &mut descent);
            }
        }
    }

    fn follow_move(&mut self, id: InstanceId, change: &Change, descent: &mut Descent) {
        let expected = || descent.next(id).map(|(node, parent)| (node, Some(parent)));
        let found = (!change.is_out)
            .then(expected)
            .and_then(|it| it.or_else(|| Some((in_tree(id)?, None))));
        let Some((node, mut parent)) = found else {
            if change.is_known {
                departures::detach(self.world, id);
            }
            return;
        };
        // Each dereference of a `Gd` is a check.
        let engine_node: &Node = &node;
        if parent.is_none() {
            parent = self.visit_ancestors(engine_node);
            if self.journal.has_moved(id) {
                return;
            }
        }
        let child_count = descent::child_count(engine_node);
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
            Role::App => {}
            Role::Claimed { class, claimant } => {
                // What is simply authored in an excluded subtree is nobody's business.
                if !is_excluded || parent.is_some() || change.entries > 1 {
                    self.claims.push(
                        claimant,
                        Claim {
                            node: node.clone(),
                            class,
                            is_excluded,
                        },
                    );
                }
            }
            Role::Mirrored if is_excluded => departures::detach(self.world, id),
            Role::Mirrored => match self.world.resource::<NodeEntityIndex>().get(id) {
                None => {
                    new_entity::spawn(self.world, node, plan, parent);
                    // `mirror_new_nodes` passes over a node that has left the tree before.
                    if change.is_known {
                        link_children(self.world, id);
                    }
                }
                Some(entity) if self.world.get::<Mirrored>(entity).is_none() => {
                    new_entity::adopt(self.world, entity, node, plan, parent);
                }
                Some(entity) => {
                    // Renaming a node while it is detached sends no signal.
                    rename(self.world, entity, node, change);
                    link(self.world, entity, parent);
                }
            },
        }
    }
}
