use bevy::prelude::Component;
use godot::prelude::*;
use godot_bevy::prelude::*;

#[derive(Component, Default, GodotNode)]
struct Tank {
    #[gdbevy(sync = two_way)]
    fuel: f32,
}

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
struct Runner {
    #[export]
    #[gdbevy(sync = two_way)]
    pace: f32,
}

fn main() {}
