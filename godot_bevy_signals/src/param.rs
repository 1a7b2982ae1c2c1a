//! The system parameter.

use std::any::TypeId;

use bevy_ecs::{prelude::*, system::SystemParam};
use godot::prelude::*;
use godot_bevy_core::{GodotNodeHandle, NodeEntityIndex, has_engine};
use godot_bevy_event_bridge::{BridgedEvent, GodotEventSender, MakeEvent, SenderAbout};

use crate::{
    Emission, SignalConnection,
    connections::{Connections, Repeat},
    ledger::Site,
};

/// Connects signals to events. It keeps its system on the main thread.
///
/// A mapper runs when the signal is emitted, and returns `None` to pass that emission over. A
/// connection ends when its object is freed or its app ends, and not when a node is only detached.
/// If the same line of code connects a pooled node again for its next entity, that replaces the
/// earlier connection.
///
/// Connecting to a freed object or an unknown signal logs an error and gives `None`. With no
/// engine, as under `cargo test`, it just gives `None`.
#[derive(SystemParam)]
pub struct GodotSignals<'w> {
    #[system_param(
        validation_message = "`GodotSignals` needs `GodotSignalsPlugin` or `GodotDefaultPlugins`"
    )]
    connections: NonSend<'w, Connections>,
    sender: Res<'w, GodotEventSender>,
    index: Res<'w, NodeEntityIndex>,
}

impl GodotSignals<'_> {
    /// Sends the event that `mapper` makes of each emission.
    pub fn connect<E: BridgedEvent>(
        &self,
        source: impl SignalSource,
        signal: &str,
        mapper: impl Fn(Emission) -> Option<E> + Send + Sync + 'static,
    ) -> Option<SignalConnection> {
        self.add(source, signal, None, Repeat::Always, move |it, sender| {
            Some(sender.send(mapper(it)?))
        })
    }

    /// Like [`connect`](Self::connect), until the mapper has made one event.
    pub fn connect_once<E: BridgedEvent>(
        &self,
        source: impl SignalSource,
        signal: &str,
        mapper: impl Fn(Emission) -> Option<E> + Send + Sync + 'static,
    ) -> Option<SignalConnection> {
        self.add(source, signal, None, Repeat::Once, move |it, sender| {
            Some(sender.send(mapper(it)?))
        })
    }

    /// Sends an entity event to the entity that `node` has when the event is delivered.
    ///
    /// For `struct Pressed(Entity)`, the mapper is `|_| Some(Pressed)`.
    pub fn connect_entity<E: BridgedEvent + EntityEvent, Make: MakeEvent<E>>(
        &self,
        node: GodotNodeHandle,
        signal: &str,
        mapper: impl Fn(Emission) -> Option<Make> + Send + Sync + 'static,
    ) -> Option<SignalConnection> {
        self.add(node, signal, None, Repeat::Always, move |it, sender| {
            Some(sender.send_to(node, mapper(it)?))
        })
    }

    /// Like [`connect_entity`](Self::connect_entity), for an entity of your choice. It also ends
    /// when that entity is despawned.
    pub fn connect_to<E: BridgedEvent + EntityEvent, Make: MakeEvent<E>>(
        &self,
        source: impl SignalSource,
        signal: &str,
        target: Entity,
        mapper: impl Fn(Emission) -> Option<Make> + Send + Sync + 'static,
    ) -> Option<SignalConnection> {
        self.add(
            source,
            signal,
            Some(target),
            Repeat::Always,
            move |it, sender| Some(sender.send(mapper(it)?(target))),
        )
    }

    /// Ends a connection, and returns whether it was still there. Its queued events still arrive.
    pub fn disconnect(&self, connection: SignalConnection) -> bool {
        self.connections.remove(connection)
    }

    fn add<Sent, F: Fn(Emission, SenderAbout) -> Option<Sent> + Send + Sync + 'static>(
        &self,
        source: impl SignalSource,
        signal: &str,
        target: Option<Entity>,
        repeat: Repeat,
        send: F,
    ) -> Option<SignalConnection> {
        let (source, sender) = (source.instance_id(), self.sender.clone());
        let site = has_engine().then(|| Site {
            source,
            signal: signal.into(),
            mapper: TypeId::of::<F>(),
            target,
        })?;
        // The queue reports a refusal itself, and an emitter has no use for one.
        let forward =
            move |it: Emission| send(it, sender.about_values(Some(source), it.args())).is_some();
        (self.connections).add(site, self.index.get(source), repeat, Box::new(forward))
    }
}

/// Something that has signals: a node's handle, or any object, such as the tree or a timer.
pub trait SignalSource {
    /// The object's id.
    fn instance_id(&self) -> InstanceId;
}

impl SignalSource for GodotNodeHandle {
    fn instance_id(&self) -> InstanceId {
        Self::instance_id(*self)
    }
}

impl<T: GodotClass> SignalSource for Gd<T> {
    fn instance_id(&self) -> InstanceId {
        self.instance_id_unchecked()
    }
}

impl<S: SignalSource> SignalSource for &S {
    fn instance_id(&self) -> InstanceId {
        S::instance_id(self)
    }
}
