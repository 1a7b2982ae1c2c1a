use godot::prelude::*;
use godot_bevy::prelude::*;

#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node)]
struct Boots {}

fn main() {}
