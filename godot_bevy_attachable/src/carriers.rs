//! The carrier classes of an app, and how their nodes are consumed.

use std::{any::type_name, mem::take};

use bevy_app::App;
use bevy_ecs::{archetype::ArchetypeId, component::ComponentId, prelude::*};
use bevy_platform::collections::{HashMap, HashSet};
use godot::{meta::ClassId, prelude::*};
use godot_bevy_core::{Claim, Claimant, Claims, MirrorAppExt, mapping::RustNode, report};

use crate::{placement, pooling};

/// What `AttachableComponent` expands to.
pub fn register_carrier<Class, Target>(app: &mut App)
where
    Class: RustNode,
    Target: Component + for<'a> From<&'a Class>,
{
    let kind = Kind {
        component: |world| world.register_component::<Target>(),
        component_name: type_name::<Target>(),
        attach: attach::<Class, Target>,
    };
    let world = app.claim_class::<Class, Carriers>().world_mut();
    world
        .get_resource_or_init::<Carriers>()
        .kinds
        .insert(Class::class_id(), kind);
}

pub(crate) fn enable(app: &mut App) {
    app.world_mut()
        .get_resource_or_init::<Carriers>()
        .is_enabled = true;
}

#[derive(Resource, Default)]
pub(crate) struct Carriers {
    is_enabled: bool,
    kinds: HashMap<ClassId, Kind>,
    /// The classes for which the missing plugin was reported.
    reported: HashSet<ClassId>,
}

#[derive(Clone, Copy)]
struct Kind {
    component: fn(&mut World) -> ComponentId,
    component_name: &'static str,
    /// Returns whether the conversion succeeded.
    attach: fn(&Gd<Node>, &mut World, Entity) -> bool,
}

/// A carrier in a valid place.
struct Delivery {
    carrier: Gd<Node>,
    kind: Kind,
    destination: (Entity, ComponentId),
}

impl Carriers {
    pub fn is_carrier(&self, node: &Gd<Node>) -> bool {
        self.kinds.keys().any(|&class| node.is_dynamic_class(class))
    }

    fn report_missing_plugin(&mut self, claims: &[Claim]) {
        for claim in claims
            .iter()
            .filter(|claim| self.reported.insert(claim.class))
        {
            let node = report::describe(&claim.node);
            let consequence = format_args!("{node} is a carrier, which will not be attached");
            report::missing_plugin(consequence, "AttachablePlugin");
        }
    }
}

impl Claimant for Carriers {
    fn take(world: &mut World, mut claims: Claims<'_>) {
        let mut carriers = world.resource_mut::<Self>();
        if !carriers.is_enabled {
            return carriers.report_missing_plugin(&claims.nodes);
        }

        let mut deliveries = Vec::with_capacity(claims.nodes.len());
        for claim in take(&mut claims.nodes) {
            if let Some(parent) = placement::destination(world, &claim) {
                let kind = world.resource::<Self>().kinds[&claim.class];
                deliveries.push(Delivery {
                    carrier: claim.node,
                    kind,
                    destination: (parent, (kind.component)(world)),
                });
            }
        }

        // Brings rivals together, and otherwise keeps the tree's order.
        let mut first_seen = HashMap::with_capacity(deliveries.len());
        for (position, delivery) in deliveries.iter().enumerate() {
            first_seen.entry(delivery.destination).or_insert(position);
        }
        if first_seen.len() < deliveries.len() {
            let place = |it: &Delivery| it.carrier.get_index_ex().include_internal(true).done();
            deliveries.sort_by_cached_key(|it| (first_seen[&it.destination], place(it)));
        }
        for rivals in deliveries.chunk_by_mut(|a, b| a.destination == b.destination) {
            let (entity, component) = rivals[0].destination;
            deliver(world, rivals, claims.came_with(world, entity, component));
        }
    }

    fn copy(world: &mut World, nodes: &[Claim], entity: Entity, came_with: ArchetypeId) {
        let mut carriers = world.resource_mut::<Self>();
        if !carriers.is_enabled {
            return carriers.report_missing_plugin(nodes);
        }
        // Of two carriers of one component, the later replaces the earlier.
        for claim in nodes {
            let kind = world.resource::<Self>().kinds[&claim.class];
            let component = (kind.component)(world);
            if !world.archetypes()[came_with].contains(component) {
                (kind.attach)(&claim.node, world, entity);
            }
        }
    }
}

/// Consumes the carriers of one component for one entity. The last that converts wins.
fn deliver(world: &mut World, rivals: &mut [Delivery], is_explicit: bool) {
    let mut winner = None;
    for Delivery {
        carrier,
        kind,
        destination,
    } in rivals.iter_mut().rev()
    {
        // An observer of an earlier delivery may have freed it.
        if !carrier.is_instance_valid() {
            continue;
        }
        if let Some(winner) = winner {
            report::warn(format_args!(
                "{} was discarded, because {} comes later under the same parent and also carries \
                 `{}`; remove one of them",
                report::describe(carrier),
                report::describe_id(winner),
                kind.component_name,
            ));
        } else if !is_explicit {
            if !(kind.attach)(carrier, world, destination.0) {
                continue;
            }
            winner = Some(carrier.instance_id_unchecked());
            pooling::note_attachment(world, destination.0, destination.1);
        }
        if carrier.is_instance_valid() {
            carrier.queue_free();
        }
    }
}

fn attach<Class, Target>(carrier: &Gd<Node>, world: &mut World, parent: Entity) -> bool
where
    Class: RustNode,
    Target: Component + for<'a> From<&'a Class>,
{
    let culprit = || {
        format!(
            "making `{}` from {}",
            type_name::<Target>(),
            report::describe(carrier)
        )
    };
    let converted = report::guard(culprit, || {
        Target::from(&carrier.clone().cast::<Class>().bind())
    });
    let Some(component) = converted else {
        return false;
    };
    if let Ok(mut parent) = world.get_entity_mut(parent) {
        parent.insert(component);
    }
    true
}
