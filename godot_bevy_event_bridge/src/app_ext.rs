//! Registering events.

use bevy_app::App;
use bevy_ecs::prelude::*;
use godot::prelude::*;

use crate::{
    BridgedEvent, GodotEventSender, MakeEvent, SignalArguments, decode, outbound,
    registry::Registry, script::Decoder,
};

/// Sets up the event bridge. The calls may come before or after the plugin is added.
///
/// Each direction has names of its own. A name that is taken gives an error, and keeps its first
/// event.
pub trait EventBridgeAppExt {
    /// Lets scripts send an `E` with `send_event(name, payload)`.
    ///
    /// `mapper` runs at the script's call, and returns `None` to reject the payload with a warning.
    fn add_godot_event<E: BridgedEvent>(
        &mut self,
        name: &str,
        mapper: impl Fn(Variant) -> Option<E> + Send + Sync + 'static,
    ) -> &mut Self;

    /// Like [`add_godot_event`](Self::add_godot_event), with [`decode`] as the mapper.
    fn add_godot_event_from<E: BridgedEvent + FromGodot>(&mut self, name: &str) -> &mut Self;

    /// Lets scripts aim an entity event at a node with `send_event_to(node, name, payload)`.
    ///
    /// `mapper` runs at the script's call, and gives what makes the event from the node's entity.
    fn add_godot_entity_event<E: BridgedEvent + EntityEvent, Make: MakeEvent<E>>(
        &mut self,
        name: &str,
        mapper: impl Fn(Variant) -> Option<Make> + Send + Sync + 'static,
    ) -> &mut Self;

    /// Like [`add_godot_entity_event`](Self::add_godot_entity_event), for a payload that [`decode`]
    /// converts.
    fn add_godot_entity_event_from<
        E: BridgedEvent + EntityEvent,
        T: FromGodot + Send + Sync + 'static,
    >(
        &mut self,
        name: &str,
        make: fn(Entity, T) -> E,
    ) -> &mut Self {
        self.add_godot_entity_event(name, move |payload| {
            let value = decode(&payload)?;
            Some(move |entity| make(entity, value))
        })
    }

    /// Emits the signal `BevyAppSingleton.events.<name>` whenever an `E` is triggered, with the
    /// tuple that `arguments` gives.
    fn add_godot_signal<E: Event, A: SignalArguments>(
        &mut self,
        name: &str,
        arguments: impl Fn(&E) -> A + Send + Sync + 'static,
    ) -> &mut Self;

    /// Like [`add_godot_signal`](Self::add_godot_signal), with the entity's node, or null, before
    /// the arguments. `events.of(node).<name>` is emitted too, with just the arguments.
    fn add_godot_entity_signal<E: EntityEvent, A: SignalArguments>(
        &mut self,
        name: &str,
        arguments: impl Fn(&E) -> A + Send + Sync + 'static,
    ) -> &mut Self;

    /// Sets how many events may wait for one drain, in place of
    /// [`GodotEventSender::DEFAULT_LIMIT`].
    fn set_event_limit(&mut self, limit: usize) -> &mut Self;
}

impl EventBridgeAppExt for App {
    fn add_godot_event<E: BridgedEvent>(
        &mut self,
        name: &str,
        mapper: impl Fn(Variant) -> Option<E> + Send + Sync + 'static,
    ) -> &mut Self {
        let decoder = Decoder::Plain(Box::new(move |payload, sender| {
            Some(
                sender
                    .about_payload(&payload)
                    .send(mapper(payload.clone())?),
            )
        }));
        Registry::add::<E>(self.world_mut(), name, decoder);
        self
    }

    fn add_godot_event_from<E: BridgedEvent + FromGodot>(&mut self, name: &str) -> &mut Self {
        let decoder = Decoder::Plain(Box::new(|payload, sender| {
            Some(sender.about_payload(&payload).send(decode::<E>(payload)?))
        }));
        Registry::add::<E>(self.world_mut(), name, decoder);
        self
    }

    fn add_godot_entity_event<E: BridgedEvent + EntityEvent, Make: MakeEvent<E>>(
        &mut self,
        name: &str,
        mapper: impl Fn(Variant) -> Option<Make> + Send + Sync + 'static,
    ) -> &mut Self {
        let decoder = Decoder::Aimed(Box::new(move |payload, sender, node| {
            Some(
                sender
                    .about_payload(&payload)
                    .send_to(node, mapper(payload.clone())?),
            )
        }));
        Registry::add::<E>(self.world_mut(), name, decoder);
        self
    }

    fn add_godot_signal<E: Event, A: SignalArguments>(
        &mut self,
        name: &str,
        arguments: impl Fn(&E) -> A + Send + Sync + 'static,
    ) -> &mut Self {
        outbound::add(self.world_mut(), name, arguments);
        self
    }

    fn add_godot_entity_signal<E: EntityEvent, A: SignalArguments>(
        &mut self,
        name: &str,
        arguments: impl Fn(&E) -> A + Send + Sync + 'static,
    ) -> &mut Self {
        outbound::add_per_node(self.world_mut(), name, arguments);
        self
    }

    fn set_event_limit(&mut self, limit: usize) -> &mut Self {
        self.world_mut()
            .get_resource_or_init::<GodotEventSender>()
            .set_limit(limit);
        self
    }
}
