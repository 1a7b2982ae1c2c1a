//! Live properties and bindings. The peer has neither, so it gets the systems that its users write.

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

#[derive(Component)]
struct Layer(i32);

fn sum_changed_speeds(changed: Query<&Speed, Changed<Speed>>) {
    count(changed.iter().map(|it| it.speed as i64).sum());
}

fn sum_changed_lengths(changed: Query<&Caption, Changed<Caption>>) {
    count(changed.iter().map(|it| it.text.len() as i64).sum());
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

#[cfg(feature = "peer")]
mod by_hand {
    use super::*;

    pub fn build(app: &mut App, workload: &str) {
        macro_rules! two_way {
            ($class:ty, $component:ty, $field:ident, $from:expr, $into:expr) => {{
                let read =
                    |mut godot: GodotAccess,
                     mut all: Query<(&GodotNodeHandle, &mut $component)>| {
                        for (&handle, mut component) in &mut all {
                            if let Some(node) = godot.try_get::<$class>(handle) {
                                let value = $from(&node.bind().$field);
                                if value != component.$field {
                                    component.$field = value;
                                }
                            }
                        }
                    };
                let write = |mut godot: GodotAccess,
                             changed: Query<
                    (&GodotNodeHandle, &$component),
                    Changed<$component>,
                >| {
                    for (&handle, component) in &changed {
                        if let Some(mut node) = godot.try_get::<$class>(handle) {
                            node.bind_mut().$field = $into(&component.$field);
                        }
                    }
                };
                app.add_systems(PreUpdate, read)
                    .add_systems(PostUpdate, write)
            }};
        }
        match workload {
            "sync_hand_written" => two_way!(HandMover, Speed, speed, f32::clone, f32::clone),
            "sync_strings" => two_way!(Sign, Caption, text, String::from, GString::from),
            "bind_few" => app.add_systems(PostUpdate, write_layers),
            _ => two_way!(Mover, Speed, speed, f32::clone, f32::clone),
        };
    }

    fn write_layers(
        mut godot: GodotAccess,
        changed: Query<(&GodotNodeHandle, &Layer), Changed<Layer>>,
    ) {
        for (&handle, layer) in &changed {
            godot.get::<Node2D>(handle).set_z_index(layer.0);
        }
    }
}
