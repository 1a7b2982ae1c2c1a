use bevy::prelude::Component;
use godot_bevy::prelude::*;

#[derive(Component, GodotNode)]
struct Tank<T: Send + Sync + 'static>(T);

#[derive(Component, GodotNode)]
enum Mood {
    Calm,
}

fn main() {}
