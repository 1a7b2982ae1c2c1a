use bevy::prelude::Component;
use godot_bevy::prelude::*;

#[derive(Component, Default, GodotNode)]
#[component(immutable)]
struct Tank {
    #[gdbevy(export, sync = two_way)]
    fuel: f32,
}

fn main() {}
