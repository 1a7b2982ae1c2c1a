use bevy::prelude::Component;
use godot::prelude::*;
use godot_bevy::prelude::*;

#[derive(Component, Default)]
struct Speed(f32);

#[derive(Component, Default)]
struct Stats {
    speed: f32,
}

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
#[gdbevy(require(Stats { speed: pace }))]
struct Runner {
    #[export]
    #[gdbevy(component = Speed, sync = two_way)]
    pace: f32,
}

fn main() {}
