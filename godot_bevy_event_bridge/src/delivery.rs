//! The kinds of thing in the queue.

use std::any::type_name;

use bevy_ecs::{
    event::{EntityTrigger, GlobalTrigger, PropagateEntityTrigger},
    prelude::*,
    traversal::Traversal,
};
use godot::obj::InstanceId;
use godot_bevy_core::{EventView, GodotNodeHandle, Moment, NodeEntityIndex, report};
use smallvec::SmallVec;

use crate::GodotEventSender;

/// An event that can be triggered with nothing but itself, as every derived one can.
pub trait BridgedEvent: for<'a> Event<Trigger<'a>: Default + Targeting<Self>> {}

impl<E: for<'a> Event<Trigger<'a>: Default + Targeting<E>>> BridgedEvent for E {}

/// Tells which entity an event is aimed at, so that its observers find that entity. Implement it
/// for a `Trigger` of your own.
pub trait Targeting<E> {
    /// `None` for an event that is not aimed.
    fn target(_event: &E) -> Option<Entity> {
        None
    }
}

impl<E> Targeting<E> for GlobalTrigger {}

impl<E: EntityEvent> Targeting<E> for EntityTrigger {
    fn target(event: &E) -> Option<Entity> {
        Some(event.event_target())
    }
}

impl<const AUTO: bool, E: EntityEvent, T: Traversal<E>> Targeting<E>
    for PropagateEntityTrigger<AUTO, E, T>
{
    fn target(event: &E) -> Option<Entity> {
        Some(event.event_target())
    }
}

/// Makes an entity event, once its entity is known: a closure, or the name of a tuple struct that
/// holds only the entity.
///
/// A node gets its entity in the frame after it was added, which may be after it has sent.
pub trait MakeEvent<E>: FnOnce(Entity) -> E + Send + Sync + 'static {}

impl<E, F: FnOnce(Entity) -> E + Send + Sync + 'static> MakeEvent<E> for F {}

pub(crate) trait Delivery: Send + Sync + 'static {
    type Event: BridgedEvent;

    /// `None` if the event was dropped, which this reports.
    fn into_event(self, world: &World) -> Option<Self::Event>;

    /// The entities that observers must find, besides the event's target.
    fn subjects(&self, _: &World) -> SmallVec<[Entity; 2]> {
        SmallVec::new()
    }

    #[inline]
    fn deliver(self, world: &mut World, view: &mut EventView, moment: Moment)
    where
        Self: Sized,
    {
        let subjects = self.subjects(world);
        if let Some(event) = self.into_event(world) {
            let target = <Self::Event as Event>::Trigger::target(&event);
            view.show(world, moment, subjects.into_iter().chain(target));
            world.trigger(event);
        }
    }
}

pub(crate) struct Plain<E>(pub E);

impl<E: BridgedEvent> Delivery for Plain<E> {
    type Event = E;

    #[inline]
    fn into_event(self, _: &World) -> Option<E> {
        Some(self.0)
    }
}

pub(crate) struct Aimed<F> {
    pub node: GodotNodeHandle,
    pub make: F,
}

impl<E: BridgedEvent, F: FnOnce(Entity) -> E + Send + Sync + 'static> Delivery for Aimed<F> {
    type Event = E;

    fn into_event(self, world: &World) -> Option<E> {
        let (event, id) = (type_name::<E>(), self.node.instance_id());
        let Some(entity) = world.resource::<NodeEntityIndex>().get(id) else {
            if EventView::is_behind(world) && id.lookup_validity() {
                // The sender reports a full queue itself.
                let _ = world.resource::<GodotEventSender>().queue(self);
                return None;
            }
            let node = report::describe_id(id);
            report::warn(format_args!(
                "`{event}` was dropped, because {node} has no entity; aim it at a node that is in \
                 the tree and not excluded"
            ));
            return None;
        };
        report::guard(|| format!("making `{event}`"), || (self.make)(entity))
    }
}

/// An event that names nodes.
pub(crate) struct About<D> {
    pub nodes: SmallVec<[InstanceId; 2]>,
    pub delivery: D,
}

impl<D: Delivery> Delivery for About<D> {
    type Event = D::Event;

    fn into_event(self, world: &World) -> Option<D::Event> {
        self.delivery.into_event(world)
    }

    fn subjects(&self, world: &World) -> SmallVec<[Entity; 2]> {
        let index = world.resource::<NodeEntityIndex>();
        self.nodes.iter().filter_map(|&it| index.get(it)).collect()
    }
}
