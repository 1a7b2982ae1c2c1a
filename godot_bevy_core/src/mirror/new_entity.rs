//! Gives a node its entity: a new one, or one that was waiting for it.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use bevy_ecs::{bundle::BundleInfo, prelude::*, world::DeferredWorld};
use godot::prelude::*;

use super::{
    AwaitsNode, EXCLUDE_META, GodotChildOf, GodotNodeHandle, Groups, Mirrored, Moment, NodeRow,
    NodeTable,
    classes::{Classes, Initializer, Plan},
    components::{OWN_NAME, fingerprint, name_of},
    lifecycle::{self, Link, Links, State},
    relationship::unlist_if_despawned,
    visibility::{self, Arrival},
};
use crate::basics::{engine, report};

/// The entity that a node is being given, as an initialiser sees it.
pub struct NewEntity<'w> {
    world: &'w mut World,
    entity: Entity,
    /// Held back to go in with the first initialiser's components, which saves a table move.
    basics: Option<(Basics, Option<Entity>)>,
    /// An observer's panic must stop the app, and not pass for the initialiser's own.
    observer_panic: Option<Box<dyn Any + Send>>,
}

type Basics = (GodotNodeHandle, Mirrored, Name, Groups);

/// An entity has adopted its node, and every initialiser has run.
#[derive(Event)]
pub struct Adopted(pub Entity);

impl NewEntity<'_> {
    /// The entity's id.
    pub fn id(&self) -> Entity {
        self.entity
    }

    /// The entity's world.
    pub fn world(&self) -> &World {
        self.world
    }

    /// The entity's world, to change resources and tables in.
    pub fn world_mut(&mut self) -> DeferredWorld<'_> {
        self.world.into()
    }

    /// Whether the entity came with a `C`, or an earlier initialiser gave it one.
    pub fn has<C: Component>(&self) -> bool {
        self.world.get::<C>(self.entity).is_some()
    }

    /// Inserts those of the bundle's components that the entity does not have.
    pub fn insert<B: Bundle>(&mut self, bundle: B) {
        if self.observer_panic.is_none() {
            self.observer_panic =
                catch_unwind(AssertUnwindSafe(|| self.insert_unguarded(bundle))).err();
        }
    }

    pub(super) fn insert_row<R: NodeRow>(&mut self, node: Gd<R::Class>, row: R) {
        NodeTable::insert(self.world, self.entity, node, row);
    }

    fn insert_unguarded<B: Bundle>(&mut self, bundle: B) {
        // Bevy refuses a bundle that has one component twice.
        if self.basics.is_some() && overlaps_basics::<B>(self.world) {
            self.insert_with_basics(());
        }
        self.insert_with_basics(bundle);
    }

    fn insert_with_basics(&mut self, bundle: impl Bundle) {
        let Ok(mut entity) = self.world.get_entity_mut(self.entity) else {
            return;
        };
        match self.basics.take() {
            Some((basics, Some(parent))) => {
                entity.insert_if_new((basics, GodotChildOf(parent), bundle))
            }
            Some((basics, None)) => entity.insert_if_new((basics, bundle)),
            None => entity.insert_if_new(bundle),
        };
    }
}

fn overlaps_basics<B: Bundle>(world: &mut World) -> bool {
    let basics = world.register_bundle::<(Basics, GodotChildOf)>().id();
    let given = world.register_bundle::<B>().id();
    let [basics, given] =
        [basics, given].map(|id| world.bundles().get(id).map(BundleInfo::explicit_components));
    basics
        .zip(given)
        .is_some_and(|(basics, given)| given.iter().any(|id| basics.contains(id)))
}

/// A node that has entered the mirrored tree.
pub(super) struct Entry<'a> {
    pub node: &'a Gd<Node>,
    pub plan: &'a Plan,
    pub parent: Option<Entity>,
    pub moment: Moment,
}

impl Entry<'_> {
    pub fn spawn(&self, world: &mut World) {
        let entity = world.spawn_empty().id();
        self.note_arrival(world, entity, false);
        self.mirror(world, entity, false);
    }

    pub fn adopt(&self, world: &mut World, entity: Entity) {
        lifecycle::strip(world, entity);
        self.note_arrival(world, entity, true);
        let Ok(adopter) = world.get_entity(entity) else {
            return;
        };
        let (archetype, has_own_name) = (adopter.archetype().id(), adopter.contains::<Name>());
        (world.resource_mut::<Links>().adopters).insert(entity, archetype);
        (world.entity_mut(entity)).remove::<(AwaitsNode, Groups, GodotChildOf)>();
        if is_linked(world, entity, self.node) {
            self.mirror(world, entity, has_own_name);
            world.trigger(Adopted(entity));
            world.flush();
        }
    }

    fn note_arrival(&self, world: &mut World, entity: Entity, is_adopter: bool) {
        let arrival = Arrival {
            entity,
            class: self.plan.class,
            moment: self.moment,
            is_adopter,
        };
        visibility::note_arrival(world, arrival);
    }

    fn mirror(&self, world: &mut World, entity: Entity, has_own_name: bool) {
        let (handle, node): (_, &Node) = (GodotNodeHandle::new(self.node), self.node);
        let (name, groups) = (name_of(node), self.plan.groups.borrow_mut().of(node));
        let link = Link {
            node: handle.instance_id(),
            state: State::Mirrored,
            class: self.plan.class,
            has_rows: false,
            given_name: Some(if has_own_name {
                OWN_NAME
            } else {
                fingerprint(&name)
            }),
        };
        lifecycle::begin_mirroring(world, entity, link);
        for marker in &self.plan.markers {
            (marker.insert)(&mut world.entity_mut(entity));
        }
        let basics = Some(((handle, Mirrored, name, groups), self.parent));
        let initializers = &self.plan.initializers;
        initialize(world, entity, self.node, basics, initializers, is_linked);
        unlist_if_despawned(world, entity, self.parent);
    }
}

/// Opens the rows that follow the handle, for an entity that is waiting for its node.
pub(super) fn open_waiting_rows(world: &mut World, entity: Entity) {
    let link = world.resource::<Links>().in_state(entity, State::Waiting);
    let Some(node) = link.and_then(|it| engine::find_node::<Node>(it.node)) else {
        return;
    };
    let plan = world.non_send_mut::<Classes>().plan_for(&node);
    (world.resource_mut::<Links>()).edit(entity, |it| it.class = plan.class);
    let early = || plan.initializers.iter().filter(|it| it.follows_handle);
    if early().next().is_some()
        && !engine::lineage(node.clone()).any(|it| it.has_meta(EXCLUDE_META))
    {
        initialize(world, entity, &node, None, early(), is_linked);
    }
}

/// Runs `initializers` for an entity that does not get the node.
pub(super) fn copy<'a>(
    world: &mut World,
    entity: Entity,
    node: &Gd<Node>,
    initializers: impl IntoIterator<Item = &'a Initializer>,
) {
    initialize(
        world,
        entity,
        node,
        None,
        initializers,
        |world, entity, node| world.entities().contains_spawned(entity) && node.is_instance_valid(),
    );
}

fn initialize<'a>(
    world: &mut World,
    entity: Entity,
    node: &Gd<Node>,
    basics: Option<(Basics, Option<Entity>)>,
    initializers: impl IntoIterator<Item = &'a Initializer>,
    goes_on: fn(&World, Entity, &Gd<Node>) -> bool,
) {
    let mut new = NewEntity {
        world,
        entity,
        basics,
        observer_panic: None,
    };
    for (position, initializer) in initializers.into_iter().enumerate() {
        if position > 0 && !goes_on(new.world, entity, node) {
            break;
        }
        let culprit = || format!("an initialiser of {}", report::describe(node));
        report::guard(culprit, || (initializer.run)(node, &mut new));
        if let Some(payload) = new.observer_panic.take() {
            resume_unwind(payload);
        }
    }
    if new.basics.is_some() {
        new.insert_with_basics(());
    }
}

/// An observer may have freed the node, or parted the entity from it.
fn is_linked(world: &World, entity: Entity, node: &Gd<Node>) -> bool {
    let id = node.instance_id_unchecked();
    world.resource::<Links>().has_node(entity, id) && id.lookup_validity()
}
