use bevy::prelude::Component;
use godot::prelude::*;
use godot_bevy::prelude::*;

#[derive(Component, Default)]
struct Speed(f32);

#[derive(Component, Default)]
struct Stats {
    speed: f32,
}

#[derive(Component, Default, GodotNode)]
#[gdbevy(require(speed: Speed))]
struct Untyped;

#[derive(Component, Default, GodotNode)]
#[gdbevy(require(speed: Speed, as = f32), require(stats: Stats { speed(as = f32) }))]
struct SameName;

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
#[gdbevy(require(Stats { speed: pase }))]
struct Runner {
    pace: f32,
}

fn main() {}
