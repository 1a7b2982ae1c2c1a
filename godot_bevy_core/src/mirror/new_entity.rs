//! Gives a node its entity: a new one, or one that was waiting for it.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use bevy_ecs::{bundle::BundleInfo, prelude::*};
use godot::prelude::*;

use super::{
    AwaitsNode, GodotChildOf, GodotNodeHandle, Groups, Mirrored, NodeEntityIndex, SceneTreeMessage,
    classes::Plan,
    components::{fingerprint, name_of},
    departures::Transitions,
    relationship::unlist_if_despawned,
};
use crate::{mapping, report};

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

impl NewEntity<'_> {
    /// The entity's id.
    pub fn id(&self) -> Entity {
        self.entity
    }

    /// The entity's world.
    pub fn world(&self) -> &World {
        self.world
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

pub(super) fn spawn(world: &mut World, node: &Gd<Node>, plan: &Plan, parent: Option<Entity>) {
    let entity = world.spawn_empty().id();
    let mut index = world.resource_mut::<NodeEntityIndex>();
    index.0.insert(node.instance_id_unchecked(), entity);
    furnish(world, entity, node, plan, parent, false);
}

pub(super) fn adopt(
    world: &mut World,
    entity: Entity,
    node: &Gd<Node>,
    plan: &Plan,
    parent: Option<Entity>,
) {
    let Ok(adopter) = world.get_entity(entity) else {
        return;
    };
    let (archetype, has_own_name) = (adopter.archetype().id(), adopter.contains::<Name>());
    let mut transitions = world.resource_mut::<Transitions>();
    transitions.waiting.swap_remove(&entity);
    transitions.dowries.insert(entity, archetype);
    world
        .entity_mut(entity)
        .remove::<(AwaitsNode, Groups, GodotChildOf)>();
    if node.is_instance_valid() && world.get_entity(entity).is_ok() {
        furnish(world, entity, node, plan, parent, has_own_name);
        mapping::complete_companions(world, entity);
    }
}

fn furnish(
    world: &mut World,
    entity: Entity,
    node: &Gd<Node>,
    plan: &Plan,
    parent: Option<Entity>,
    has_own_name: bool,
) {
    let handle = GodotNodeHandle::new(node);
    world.write_message(SceneTreeMessage::Added {
        entity,
        node: handle,
    });
    for marker in &plan.markers {
        (marker.insert)(&mut world.entity_mut(entity));
    }
    let engine_node: &Node = node;
    let name = name_of(engine_node);
    let mirrored = Mirrored {
        node: handle,
        class: plan.class,
        given_name: (!has_own_name).then(|| fingerprint(&name)),
        has_ended: false,
    };
    let basics = (
        handle,
        mirrored,
        name,
        plan.groups.borrow_mut().of(engine_node),
    );
    let mut new = NewEntity {
        world,
        entity,
        basics: Some((basics, parent)),
        observer_panic: None,
    };
    for (position, initializer) in plan.initializers.iter().enumerate() {
        if position > 0 && !(node.is_instance_valid() && new.world.get_entity(entity).is_ok()) {
            break;
        }
        let culprit = || format!("an initialiser of {}", report::describe(node));
        report::guard(culprit, || initializer(node, &mut new));
        if let Some(payload) = new.observer_panic.take() {
            resume_unwind(payload);
        }
    }
    if new.basics.is_some() {
        new.insert_with_basics(());
    }
    unlist_if_despawned(world, entity, parent);
}
