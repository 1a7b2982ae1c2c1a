use bevy::prelude::Component;
use godot::prelude::*;
use godot_bevy::prelude::*;

#[derive(Component)]
struct Count(i32);

fn count<T>(_: T) -> i32 {
    0
}

fn empty<T: Default>(_: i32) -> T {
    T::default()
}

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
struct WithArray {
    #[var]
    #[gdbevy(component = Count, sync = to_godot, with = count, into = empty)]
    items: Array<i32>,
}

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
struct WithPacked {
    #[var]
    #[gdbevy(component = Count, sync = to_godot, with = count, into = empty)]
    items: PackedByteArray,
}

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
struct WithDictionary {
    #[var]
    #[gdbevy(component = Count, sync = to_godot, with = count, into = empty)]
    items: VarDictionary,
}

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
struct WithVariant {
    #[var]
    #[gdbevy(component = Count, sync = to_godot, with = count, into = empty)]
    items: Variant,
}

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
struct WithObject {
    #[var]
    #[gdbevy(component = Count, sync = to_godot, with = count, into = empty)]
    items: Option<Gd<Node>>,
}

#[derive(Component, Default, GodotNode)]
struct Skin {
    #[gdbevy(export, sync = two_way)]
    fuel: Option<GodotResourceHandle>,
}

fn main() {}
