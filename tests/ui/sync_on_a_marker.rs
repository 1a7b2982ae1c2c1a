use bevy::prelude::Component;
use godot_bevy::prelude::*;

#[derive(Component, Default)]
struct Alive;

#[derive(Component, Default, GodotNode)]
#[gdbevy(require(Alive, sync = two_way))]
struct Tank;

fn main() {}
