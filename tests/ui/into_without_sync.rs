use bevy::prelude::Component;
use godot_bevy::prelude::*;

#[derive(Component, Default, GodotNode)]
struct Tank {
    #[gdbevy(export, with = f32::abs, into = f32::abs)]
    fuel: f32,
}

// The class is still there, so this gives no second error.
type Node = TankBevyComponent;

fn main() {}
