//! The tests that run inside Godot: `cargo xtask godot-test [FILTER]`.

mod carriers;
mod collisions;
mod crowds;
mod engines;
mod events;
mod frame;
mod grammar;
mod input;
mod inspector;
mod lifetime;
mod mirror;
mod model;
mod scenes;
mod support;
mod sync;
mod testkit;
mod transforms;

use support::*;

#[bevy_app]
fn build(app: &mut App) {
    app.add_plugins(GodotDefaultPlugins)
        .insert_resource(BuiltByDefault);
}

#[derive(Resource)]
struct BuiltByDefault;
