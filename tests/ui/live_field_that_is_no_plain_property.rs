use bevy::prelude::Component;
use godot::prelude::*;
use godot_bevy::prelude::*;

#[derive(Component, Default)]
struct Speed(f32);

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
struct Private {
    #[gdbevy(component = Speed, sync = two_way)]
    pace: f32,
}

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
struct Guarded {
    #[var(pub, set = clamp)]
    #[gdbevy(component = Speed, sync = two_way)]
    pace: f32,
}

#[godot_api]
impl Guarded {
    #[func]
    fn clamp(&mut self, pace: f32) {
        self.pace = pace.max(0.0);
    }
}

fn main() {}
