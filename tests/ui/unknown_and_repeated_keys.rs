use bevy::prelude::Component;
use godot_bevy::prelude::*;

#[derive(Component, Default, GodotNode)]
struct Unknown {
    #[gdbevy(export, defualt = 1.0)]
    fuel: f32,
}

#[derive(Component, Default, GodotNode)]
struct Repeated {
    #[gdbevy(export, default = 1.0, default = 2.0)]
    fuel: f32,
}

#[derive(Component, Default, GodotNode)]
struct BadDirection {
    #[gdbevy(export, sync = both)]
    fuel: f32,
}

#[derive(Component, Default, GodotNode)]
struct NoValue {
    #[gdbevy(export, sync)]
    fuel: f32,
}

#[derive(Component, Default, GodotNode)]
struct NoHint {
    #[gdbevy(export, hint_string = "0,1")]
    fuel: f32,
}

fn main() {}
