use bevy::prelude::Component;
use godot::prelude::*;
use godot_bevy::prelude::*;

#[derive(Component, Default)]
struct Speed(f32);

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
#[gdbevy(require(Speed))]
struct Runner {
    #[export]
    #[gdbevy(component = Speed)]
    pace: f32,
}

#[derive(Component, Default, GodotNode)]
#[gdbevy(require(Tank))]
struct Tank;

fn main() {}
