use bevy::prelude::Component;
use godot_bevy::prelude::*;

#[derive(Component, Default, GodotNode)]
struct Tank {
    #[gdbevy(export, sync = to_godot, with = f32::abs)]
    fuel: f32,
}

fn main() {}
