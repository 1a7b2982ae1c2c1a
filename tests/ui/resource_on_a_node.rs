use bevy::prelude::*;
use godot_bevy::prelude::*;

#[derive(Resource, Default, GodotNode)]
struct Rules {
    #[gdbevy(export)]
    lives: i32,
}

fn main() {}
