//! The names under which scripts send events.

use std::{
    any::type_name,
    collections::{BTreeMap, btree_map::Entry},
};

use bevy_app::App;
use bevy_ecs::prelude::*;
use godot::prelude::*;
use godot_bevy_core::report;

use crate::{BridgedEvent, GodotEventSender, SendError};

/// Sets up the event bridge. The calls may come before or after the plugin is added.
pub trait EventBridgeAppExt {
    /// Lets scripts send an `E` with `send_event(name, payload)`.
    ///
    /// `mapper` runs at the script's call, and returns `None` to reject the payload with a warning.
    /// A name that is taken gives an error and keeps its first event.
    fn add_godot_event<E: BridgedEvent>(
        &mut self,
        name: &str,
        mapper: impl Fn(Variant) -> Option<E> + Send + Sync + 'static,
    ) -> &mut Self;

    /// Like [`add_godot_event`](Self::add_godot_event), for an event that converts from its payload
    /// strictly: an int is not a float, and nothing out of range is clamped.
    fn add_godot_event_from<E: BridgedEvent + FromGodot>(&mut self, name: &str) -> &mut Self;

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
        let decoder = Decoder {
            event: type_name::<E>(),
            send: Box::new(move |payload, sender| Some(sender.send(mapper(payload)?))),
        };
        self.world_mut()
            .get_resource_or_init::<Registry>()
            .add(name, decoder);
        self
    }

    fn add_godot_event_from<E: BridgedEvent + FromGodot>(&mut self, name: &str) -> &mut Self {
        self.add_godot_event::<E>(name, |payload| payload.try_to().ok())
    }

    fn set_event_limit(&mut self, limit: usize) -> &mut Self {
        self.world_mut()
            .get_resource_or_init::<GodotEventSender>()
            .set_limit(limit);
        self
    }
}

#[derive(Resource, Default)]
pub(crate) struct Registry(pub BTreeMap<String, Decoder>);

pub(crate) struct Decoder {
    pub event: &'static str,
    /// Gives `None` if the mapper rejects the payload.
    pub send:
        Box<dyn Fn(Variant, &GodotEventSender) -> Option<Result<(), SendError>> + Send + Sync>,
}

impl Registry {
    fn add(&mut self, name: &str, decoder: Decoder) {
        let event = decoder.event;
        match self.0.entry(name.to_owned()) {
            _ if name.is_empty() => {
                report::error(format_args!(
                    "`{event}` is registered with an empty name; give it one"
                ));
            }
            Entry::Occupied(first) => report::error(format_args!(
                "the event name `{name}` is registered twice, for `{}` and for `{event}`; \
                 the first stands, so give the second another name",
                first.get().event
            )),
            Entry::Vacant(entry) => {
                entry.insert(decoder);
            }
        }
    }
}
