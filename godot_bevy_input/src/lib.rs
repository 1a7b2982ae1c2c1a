//! Godot's input in Bevy systems: the actions of its Input Map, and Bevy's own keys and mouse.
//!
//! ```
//! # use bevy_app::prelude::*;
//! # use bevy_ecs::prelude::*;
//! use godot_bevy_input::prelude::*;
//!
//! fn control(actions: Res<GodotActions>) {
//!     let heading = actions.vector("left", "right", "up", "down");
//!     if actions.just_pressed("dash") {
//!         println!("dashing towards {heading}");
//!     }
//! }
//!
//! App::new().add_plugins(GodotInputPlugin).add_systems(FixedUpdate, control);
//! ```
//!
//! A press counts only if neither a `Control` nor a script has handled it.

mod actions;
mod devices;
mod input_map;
mod keys;
mod listener;
mod relay;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_input::InputPlugin;
use godot_bevy_core::{GodotBasePlugin, GodotHost, IntakeSet, MirrorAppExt};

pub use actions::{GodotActions, action_just_pressed, action_pressed};

/// What most games import.
pub mod prelude {
    pub use crate::{
        GodotActions, GodotInputPlugin, GodotInputSet, action_just_pressed, action_pressed,
    };
}

/// Provides [`GodotActions`], and feeds Bevy's `InputPlugin`, which it adds if that is absent.
#[derive(Debug, Default)]
pub struct GodotInputPlugin;

impl Plugin for GodotInputPlugin {
    fn build(&self, app: &mut App) {
        // A test with a plain `App` may never call `finish`.
        if !app.world().contains_non_send::<GodotHost>() {
            self.finish(app);
        }
        app.add_plugins(GodotBasePlugin)
            .init_resource::<GodotActions>()
            .init_non_send::<listener::Listening>()
            .add_node_table(relay::Relay::open)
            .configure_sets(First, GodotInputSet.in_set(IntakeSet::State))
            .add_systems(First, begin_frame.in_set(GodotInputSet))
            .configure_sets(FixedFirst, GodotInputSet.in_set(IntakeSet::State))
            .add_systems(FixedFirst, begin_step.in_set(GodotInputSet))
            .add_systems(FixedLast, end_step.in_set(GodotInputSet));
    }

    // Not sooner, because the game may still add Bevy's `DefaultPlugins`.
    fn finish(&self, app: &mut App) {
        if !app.is_plugin_added::<InputPlugin>() {
            app.add_plugins(InputPlugin);
        }
    }
}

/// In `First` and `FixedFirst`, where [`GodotActions`] moves on to that frame or step, and in
/// `FixedLast`, where it goes back to the frame.
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct GodotInputSet;

// These three are exclusive, so that they give Bevy no reason to wake its threads.
fn begin_frame(world: &mut World) {
    let is_paused = GodotHost::is_paused(world);
    if world.contains_non_send::<GodotHost>() {
        listener::collect(world, is_paused);
    }
    world.resource_mut::<GodotActions>().begin_frame(is_paused);
}

fn begin_step(world: &mut World) {
    world.resource_mut::<GodotActions>().begin_step();
}

fn end_step(world: &mut World) {
    world.resource_mut::<GodotActions>().end_step();
}
