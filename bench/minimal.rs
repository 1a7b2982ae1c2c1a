//! The game whose builds are timed. `EDIT` changes for each rebuild, as an edited line would.

use bevy::prelude::*;
use godot_bevy::prelude::*;

#[derive(Component, Default, GodotNode)]
#[gdbevy(base = Node2D, class_name = Mover)]
struct Speed {
    #[gdbevy(export)]
    speed: f32,
}

#[bevy_app]
fn build(app: &mut App) {
    app.add_plugins(GodotDefaultPlugins)
        .add_systems(Update, advance);
}

fn advance(mut movers: Query<(&Speed, &mut Transform)>) {
    for (mover, mut transform) in &mut movers {
        transform.translation.x += mover.speed * env!("EDIT").parse().unwrap_or(1.0);
    }
}
