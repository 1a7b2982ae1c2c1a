use bevy::prelude::Component;
use godot::prelude::*;
use godot_bevy::prelude::*;

#[derive(Component)]
struct Lives(u8);

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
struct Runner {
    #[export]
    #[gdbevy(component = Lives)]
    lives: f32,
}

fn main() {}
