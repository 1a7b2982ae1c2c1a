//! The tests that run inside Godot: `cargo xtask godot-test [FILTER]`.

mod carriers;
mod frame;
mod lifetime;
mod mirror;
mod support;
mod testkit;

use support::*;

#[bevy_app]
fn build(app: &mut App) {
    app.add_plugins(GodotCorePlugins)
        .insert_resource(BuiltByDefault);
}

#[derive(Resource)]
struct BuiltByDefault;
