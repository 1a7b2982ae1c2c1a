//! Turns any signal of any Godot object into a Bevy event.
//!
//! ```
//! # use bevy_app::prelude::*;
//! # use bevy_ecs::prelude::*;
//! use godot::classes::Slider;
//! use godot_bevy_core::prelude::*;
//! use godot_bevy_signals::prelude::*;
//!
//! #[derive(Event)]
//! struct Slid(f64);
//!
//! fn listen(signals: GodotSignals, sliders: Query<&GodotNodeHandle, IsA<Slider>>) {
//!     for &slider in &sliders {
//!         signals.connect(slider, "value_changed", |signal| signal.arg(0).map(Slid));
//!     }
//! }
//!
//! App::new().add_plugins(GodotSignalsPlugin).add_systems(Startup, listen);
//! ```
//!
//! The events join the event bridge's queue, so they keep their order with those that scripts send.

mod connections;
mod emission;
mod ledger;
mod param;

use bevy_app::prelude::*;
use godot_bevy_event_bridge::EventQueuePlugin;

pub use connections::SignalConnection;
pub use emission::Emission;
pub use param::{GodotSignals, SignalSource};

/// What most games import.
pub mod prelude {
    pub use crate::{GodotSignals, GodotSignalsPlugin, SignalConnection};
}

/// Provides [`GodotSignals`]. Its events are triggered in `EventBridgeSet::Drain`.
#[derive(Debug, Default)]
pub struct GodotSignalsPlugin;

impl Plugin for GodotSignalsPlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins(EventQueuePlugin)
            .init_non_send::<connections::Connections>()
            .add_systems(Last, connections::end_finished);
    }
}
