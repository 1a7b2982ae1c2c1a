use bevy::prelude::Component;
use godot::prelude::*;
use godot_bevy::prelude::*;

#[derive(Component, Default)]
struct Speed(f32);

#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node)]
#[gdbevy(target = Speed)]
struct Boots {
    #[export]
    #[gdbevy(sync = two_way)]
    pace: f32,
}

fn main() {}
