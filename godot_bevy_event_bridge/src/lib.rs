//! Gets events from scripts, nodes and threads to Bevy's observers, and from Bevy to scripts.
//!
//! ```
//! # use bevy_app::App;
//! # use bevy_ecs::prelude::*;
//! use godot_bevy_event_bridge::prelude::*;
//!
//! #[derive(Event)]
//! struct Scored(i64);
//!
//! // In GDScript: BevyAppSingleton.send_event("scored", 250)
//! App::new()
//!     .add_plugins(EventBridgePlugin)
//!     .add_godot_event("scored", |payload| payload.try_to().ok().map(Scored))
//!     .add_observer(|scored: On<Scored>| println!("+{}", scored.0));
//! ```
//!
//! Sending is safe at any moment. All events share one queue, and are triggered in order in the
//! next [`EventBridgeSet::Drain`].

mod app_ext;
mod decode;
mod delivery;
mod describe;
mod outbound;
mod queue;
mod registry;
mod script;
mod sender;
mod subjects;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use godot_bevy_core::{BeforeExit, GodotBasePlugin, GodotHost, IntakeSet};

pub use app_ext::EventBridgeAppExt;
pub use decode::decode;
pub use delivery::{BridgedEvent, MakeEvent, Targeting};
pub use describe::describe;
pub use outbound::SignalArguments;
pub use sender::{BevyAppEventExt, GodotEventSender, SendError, send_event};
pub use subjects::SenderAbout;

/// What most games import.
pub mod prelude {
    pub use crate::{
        BevyAppEventExt, EventBridgeAppExt, EventBridgePlugin, EventBridgeSet, GodotEventSender,
        send_event,
    };
}

/// Serves `BevyApp`'s `send_event` through [`EventQueuePlugin`], and publishes the app's `events`
/// object, whose signals scripts connect to.
#[derive(Debug, Default)]
pub struct EventBridgePlugin;

impl Plugin for EventBridgePlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins(EventQueuePlugin);
    }

    // As late as can be, so that other plugins may register names while they finish.
    fn cleanup(&self, app: &mut App) {
        // A plain `App` has no scripts.
        if app.world().contains_non_send::<GodotHost>() {
            outbound::publish(app.world_mut());
            script::serve(app.world_mut());
        }
    }
}

/// Provides [`GodotEventSender`], and triggers what it queues in [`EventBridgeSet::Drain`].
///
/// A plugin whose events should keep their order with all others adds this. Adding it again does
/// nothing.
#[derive(Debug, Default)]
pub struct EventQueuePlugin;

impl Plugin for EventQueuePlugin {
    fn build(&self, app: &mut App) {
        if !app.is_plugin_added::<Self>() {
            app.add_plugins(GodotBasePlugin)
                .init_resource::<GodotEventSender>()
                .configure_sets(First, EventBridgeSet::Drain.in_set(IntakeSet::Events))
                .add_systems(First, sender::drain.in_set(EventBridgeSet::Drain))
                .add_systems(BeforeExit, sender::drain.in_set(IntakeSet::Events));
        }
    }

    fn is_unique(&self) -> bool {
        false
    }
}

/// When events are delivered.
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum EventBridgeSet {
    /// In `First`, after the scene tree and time: triggers the events that were sent before it
    /// began.
    Drain,
}
