//! Gets events from scripts, nodes and threads to Bevy's observers.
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

mod describe;
mod queue;
mod registry;
mod script;
mod sender;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use godot_bevy_core::{GodotBasePlugin, SceneTreeSet};

pub use registry::EventBridgeAppExt;
pub use sender::{BevyAppEventExt, BridgedEvent, GodotEventSender, SendError, send_event};

/// What most games import.
pub mod prelude {
    pub use crate::{
        BevyAppEventExt, EventBridgeAppExt, EventBridgePlugin, EventBridgeSet, GodotEventSender,
        send_event,
    };
}

/// Provides [`GodotEventSender`], serves `BevyApp`'s `send_event`, and triggers what they queue in
/// [`EventBridgeSet::Drain`].
#[derive(Debug, Default)]
pub struct EventBridgePlugin;

impl Plugin for EventBridgePlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins(GodotBasePlugin)
            .init_resource::<GodotEventSender>()
            .configure_sets(First, EventBridgeSet::Drain.after(SceneTreeSet::Apply))
            .add_systems(First, sender::drain.in_set(EventBridgeSet::Drain));
    }

    // As late as can be, so that other plugins may register names while they finish.
    fn cleanup(&self, app: &mut App) {
        script::serve(app.world_mut());
    }
}

/// When events are delivered.
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum EventBridgeSet {
    /// In `First`, after the scene tree and time: triggers the events that were sent before it
    /// began.
    Drain,
}
