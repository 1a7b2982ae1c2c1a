use bevy::prelude::Component;
use godot::prelude::*;
use godot_bevy::prelude::*;

#[derive(Component, Default)]
struct Stats {
    speed: f32,
}

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
#[gdbevy(require(Stats { speed: walk, speed: run }))]
struct Runner {
    #[export]
    #[gdbevy(sync = two_way)]
    walk: f32,
    #[export]
    run: f32,
}

fn main() {}
