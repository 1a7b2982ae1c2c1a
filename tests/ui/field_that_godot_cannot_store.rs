use std::{collections::HashMap, time::Duration};

use bevy::prelude::*;
use godot_bevy::prelude::*;

#[derive(Default)]
struct Recipe;

#[derive(Component, Default, GodotNode)]
struct Oven {
    #[gdbevy(export)]
    recipe: Recipe,
}

#[derive(Component, Default, GodotNode)]
struct Fuse {
    #[gdbevy(export, sync = two_way)]
    left: Duration,
}

#[derive(Component, GodotNode)]
struct Pantry {
    #[gdbevy(export, default = HashMap::new())]
    stock: HashMap<u8, Duration>,
}

fn main() {}
