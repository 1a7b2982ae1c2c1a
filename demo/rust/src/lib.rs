//! Swarm: a survival game. Each module is one plugin, and the scenes are in `demo/godot`.

mod enemies;
mod hero;
mod hud;
mod lifetime;
mod pickups;
mod round;
mod screens;
#[cfg(test)]
mod testing;
mod waves;
mod weapons;

use bevy::{prelude::*, state::app::StatesPlugin};
use godot_bevy::prelude::*;

#[bevy_app]
fn build(app: &mut App) {
    app.add_plugins((GodotDefaultPlugins, StatesPlugin))
        .configure_sets(FixedUpdate, (Step::Move, Step::Fight, Step::Settle).chain())
        .add_plugins((
            screens::plugin,
            round::plugin,
            hero::plugin,
            enemies::plugin,
            waves::plugin,
            weapons::plugin,
            pickups::plugin,
            lifetime::plugin,
            hud::plugin,
        ));
}

/// The parts of a physics step.
#[derive(SystemSet, Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Move,
    Fight,
    Settle,
}
