//! The two kinds of thing in the queue.

use std::any::type_name;

use bevy_ecs::prelude::*;
use godot_bevy_core::{GodotNodeHandle, NodeEntityIndex, report};

/// An event that can be triggered with nothing but itself, as every derived one can.
pub trait BridgedEvent: for<'a> Event<Trigger<'a>: Default> {}

impl<E: for<'a> Event<Trigger<'a>: Default>> BridgedEvent for E {}

/// Makes an entity event, once its entity is known: a closure, or the name of a tuple struct that
/// holds only the entity.
///
/// A node gets its entity in the frame after it was added, which may be after it has sent.
pub trait MakeEvent<E>: FnOnce(Entity) -> E + Send + Sync + 'static {}

impl<E, F: FnOnce(Entity) -> E + Send + Sync + 'static> MakeEvent<E> for F {}

pub(crate) trait Delivery: Send + Sync + 'static {
    fn deliver(self, world: &mut World);
}

pub(crate) struct Plain<E>(pub E);

impl<E: BridgedEvent> Delivery for Plain<E> {
    #[inline]
    fn deliver(self, world: &mut World) {
        world.trigger(self.0);
    }
}

pub(crate) struct Aimed<F> {
    pub node: GodotNodeHandle,
    pub make: F,
}

impl<E: BridgedEvent, F: FnOnce(Entity) -> E + Send + Sync + 'static> Delivery for Aimed<F> {
    fn deliver(self, world: &mut World) {
        let (event, id) = (type_name::<E>(), self.node.instance_id());
        let Some(entity) = world.resource::<NodeEntityIndex>().get(id) else {
            let node = report::describe_id(id);
            return report::warn(format_args!(
                "`{event}` was dropped, because {node} has no entity; aim it at a node that is in \
                 the tree and not excluded"
            ));
        };
        if let Some(event) = report::guard(|| format!("making `{event}`"), || (self.make)(entity)) {
            world.trigger(event);
        }
    }
}
