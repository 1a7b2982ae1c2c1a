//! Shows a running game's entities in a tab of Godot's debugger, and lets you edit them.
//!
//! ```
//! # use bevy_app::App;
//! # use bevy_ecs::prelude::*;
//! # use bevy_reflect::Reflect;
//! use godot_bevy_inspector::prelude::*;
//!
//! // Deriving `Reflect` is all that a component or a resource needs to be editable.
//! #[derive(Component, Reflect)]
//! struct Health(i32);
//!
//! App::new().add_plugins(InspectorPlugin);
//! ```
//!
//! The editor's half registers itself when Godot loads the game's library.

mod editor;
mod game;
#[doc(hidden)]
pub mod protocol;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use godot_bevy_core::{GodotBasePlugin, GodotHost, IntakeSet};

#[doc(hidden)]
pub use game::Mailbox;

/// What most games import.
pub mod prelude {
    pub use crate::{InspectorPlugin, InspectorSet};
}

/// Answers the editor's Bevy tab in [`InspectorSet::Serve`], and feeds its performance monitors.
///
/// It installs nothing unless a debugger is attached to a debug build of Godot.
#[derive(Debug, Default)]
pub struct InspectorPlugin;

impl Plugin for InspectorPlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins(GodotBasePlugin)
            .configure_sets(First, InspectorSet::Serve.in_set(IntakeSet::Edits));
        if app.world().contains_non_send::<GodotHost>() && !game::is_debugged() {
            return;
        }
        game::install(app);
    }
}

/// When the inspector touches the world.
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum InspectorSet {
    /// In `First`, after the scene tree, time and events: applies edits, and reads what is shown.
    Serve,
}
