//! Live properties and bindings. The peer has neither, so it gets the systems that its users write.

#[cfg(feature = "peer")]
#[macro_use]
mod by_hand;

use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy::prelude::*;

use crate::{Sprites, count};

pub fn build<'a>(app: &'a mut App, workload: &str) -> &'a mut App {
    #[cfg(feature = "peer")]
    by_hand::build(app, workload);
    match workload {
        "sync_idle" => app.add_systems(PostStartup, crate::count_added::<Speed, ()>),
        "sync_script_few" | "sync_hand_written" => app.add_systems(Update, sum_changed_speeds),
        "sync_bevy_all" => app.add_systems(Update, accelerate),
        "sync_strings" => app.add_systems(Update, sum_changed_lengths),
        "sync_converters" => app.add_systems(Update, sum_changed_angles),
        "sync_many_classes" => add_kinds(app),
        "sync_to_godot" => app.add_systems(Update, raise_a_tenth),
        "bind_few" => app
            .add_systems(PostStartup, bind)
            .add_systems(Update, raise_few),
        _ => panic!("there is no workload `{workload}`"),
    }
}

#[derive(Component, Default, GodotNode)]
#[gdbevy(base = Node, class_name = Mover)]
pub struct Speed {
    #[cfg_attr(not(feature = "peer"), gdbevy(export, sync = two_way))]
    #[cfg_attr(feature = "peer", gdbevy(export))]
    speed: f32,
}

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
#[gdbevy(require(Speed { speed: speed }))]
struct HandMover {
    #[export]
    #[cfg_attr(not(feature = "peer"), gdbevy(sync = two_way))]
    speed: f32,
}

#[derive(Component, Default, GodotNode)]
#[gdbevy(base = Node, class_name = Sign)]
struct Caption {
    #[cfg_attr(not(feature = "peer"), gdbevy(export, sync = two_way))]
    #[cfg_attr(feature = "peer", gdbevy(export, as = GString, with = String::from))]
    text: String,
}

#[derive(Component, Default, GodotNode)]
#[gdbevy(base = Node, class_name = Dial)]
struct Angle {
    #[cfg_attr(not(feature = "peer"), gdbevy(export, as = f32, with = to_degrees, into = to_turns, sync = two_way))]
    #[cfg_attr(feature = "peer", gdbevy(export, as = f32, with = to_degrees))]
    turns: Degrees,
}

#[derive(Default, Clone, Copy, PartialEq)]
struct Degrees(f32);

fn to_degrees(turns: f32) -> Degrees {
    Degrees(turns * 360.0)
}

fn to_turns(degrees: Degrees) -> f32 {
    degrees.0 / 360.0
}

#[derive(Component, Default, GodotNode)]
#[gdbevy(base = Node, class_name = Gauge)]
struct Reading {
    #[cfg_attr(not(feature = "peer"), gdbevy(export, sync = to_godot))]
    #[cfg_attr(feature = "peer", gdbevy(export))]
    reading: i32,
}

macro_rules! kinds {
    ($($component:ident $class:ident)*) => {
        $(kinds!(@ $component $class speed: f32, level: i32, is_awake: bool, range: f64);)*

        fn add_kinds(app: &mut App) -> &mut App {
            $(
                #[cfg(feature = "peer")]
                two_way!(app, $class, $component, speed, level, is_awake, range);
                app.add_systems(Update, |mut all: Query<&mut $component>| {
                    all.iter_mut().step_by(100).for_each(|mut it| it.level += 1);
                });
            )*
            app.add_systems(PostUpdate, |$(#[allow(non_snake_case)] $component: Query<&$component, Changed<$component>>),*| {
                $(count($component.iter().map(|it| it.speed as i64).max().unwrap_or_default());)*
            })
        }
    };
    (@ $component:ident $class:ident $($field:ident: $type:ty),*) => {
        #[derive(Component, Default, GodotNode)]
        #[gdbevy(base = Node, class_name = $class)]
        struct $component {$(
            #[cfg_attr(not(feature = "peer"), gdbevy(export, sync = two_way))]
            #[cfg_attr(feature = "peer", gdbevy(export))]
            $field: $type,
        )*}
    };
}

kinds!(A Kind0 B Kind1 C Kind2 D Kind3 E Kind4 F Kind5 G Kind6 H Kind7);

#[derive(Component)]
struct Layer(i32);

fn sum_changed_speeds(changed: Query<&Speed, Changed<Speed>>) {
    count(changed.iter().map(|it| it.speed as i64).sum());
}

fn sum_changed_lengths(changed: Query<&Caption, Changed<Caption>>) {
    count(changed.iter().map(|it| it.text.len() as i64).sum());
}

fn sum_changed_angles(changed: Query<&Angle, Changed<Angle>>) {
    count(changed.iter().map(|it| it.turns.0 as i64).sum());
}

fn raise_a_tenth(mut gauges: Query<&mut Reading>) {
    gauges
        .iter_mut()
        .step_by(10)
        .for_each(|mut it| it.reading += 1);
}

fn accelerate(mut speeds: Query<&mut Speed>) {
    speeds.iter_mut().for_each(|mut it| it.speed += 1.0);
}

fn bind(mut commands: Commands, sprites: Query<Entity, Sprites>) {
    for sprite in &sprites {
        commands.entity(sprite).insert(Layer(0));
        #[cfg(not(feature = "peer"))]
        commands
            .entity(sprite)
            .bind_property("z_index", |layer: &Layer| layer.0);
    }
}

fn raise_few(mut layers: Query<&mut Layer>) {
    layers
        .iter_mut()
        .step_by(100)
        .for_each(|mut layer| layer.0 += 1);
}
