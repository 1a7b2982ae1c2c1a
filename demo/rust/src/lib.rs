//! A shooting range that uses each of the three core features once. Its scene is
//! `demo/godot/main.tscn`.

use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy::prelude::*;

#[bevy_app]
fn build(app: &mut App) {
    app.add_plugins(GodotCorePlugins)
        .add_godot_event_from::<Shot>("shot")
        .add_observer(take_shot)
        .add_systems(Startup, announce_armor);
}

/// The `Dummy` node. Bevy owns its health, and a Label reads it.
#[derive(Component, GodotNode)]
#[gdbevy(base = Node2D, class_name = Dummy)]
struct Target {
    /// What the dummy can still take. At zero a new one is put up.
    #[gdbevy(export, default = FULL_HEALTH, sync = to_godot)]
    #[gdbevy(hint = RANGE, hint_string = "1,500")]
    health: i32,
}

const FULL_HEALTH: i32 = 100;

/// The `Cannon` node. An AnimationPlayer drives its power in percent, and Bevy sees a fraction.
#[derive(Component, GodotNode)]
#[gdbevy(base = Node2D, class_name = Cannon)]
struct Charge {
    /// How much of its damage a shot does, in percent.
    #[gdbevy(export, default = 25.0, sync = two_way)]
    #[gdbevy(with = to_fraction, into = to_percent)]
    power: f32,
}

fn to_fraction(percent: f32) -> f32 {
    percent / 100.0
}

fn to_percent(fraction: f32) -> f32 {
    fraction * 100.0
}

#[derive(Component)]
struct Armor(i32);

/// Gives its parent armor, and is then freed.
#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node)]
#[gdbevy(target = Armor)]
struct ArmorPlate {
    /// How much is taken off each hit.
    #[export]
    thickness: i32,
}

impl From<&ArmorPlate> for Armor {
    fn from(plate: &ArmorPlate) -> Self {
        Self(plate.thickness)
    }
}

/// Sent by `cannon.gd`, with the damage at full power.
#[derive(Event, GodotConvert)]
#[godot(transparent)]
struct Shot(i32);

fn announce_armor(wearers: Query<(&Name, &Armor)>) {
    for (name, armor) in &wearers {
        info!("attachable: {name} wears armor {}", armor.0);
    }
}

fn take_shot(
    shot: On<Shot>,
    cannon: Single<&Charge>,
    mut targets: Query<(&mut Target, Option<&Armor>)>,
) {
    let (full, power) = (shot.0, cannon.power);
    for (mut target, armor) in &mut targets {
        let blocked = armor.map_or(0, |armor| armor.0);
        let damage = ((full as f32 * power).round() as i32 - blocked).max(0);
        info!("event bridge: a shot of {full} at power {power:.2} did {damage} damage");
        target.health -= damage;
        if target.health <= 0 {
            target.health = FULL_HEALTH;
        }
    }
}
