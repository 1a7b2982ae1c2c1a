//! The systems that the peer's users write in place of live fields and bindings.

use super::*;

macro_rules! two_way {
    ($app:expr, $class:ty, $component:ty, $($field:ident),*) => {
        two_way!($app, $class, $component, $($field: Clone::clone, Clone::clone);*)
    };
    ($app:expr, $class:ty, $component:ty, $($field:ident: $from:expr, $into:expr);*) => {{
        let read = |mut godot: GodotAccess, mut all: Query<(&GodotNodeHandle, &mut $component)>| {
            for (&handle, mut component) in &mut all {
                if let Some(node) = godot.try_get::<$class>(handle) {
                    let node = node.bind();
                    $(
                        let value = $from(&node.$field);
                        if value != component.$field {
                            component.$field = value;
                        }
                    )*
                }
            }
        };
        to_godot!($app.add_systems(PreUpdate, read), $class, $component, $($field: $into);*)
    }};
}

macro_rules! to_godot {
    ($app:expr, $class:ty, $component:ty, $($field:ident: $into:expr);*) => {
        $app.add_systems(
            PostUpdate,
            |mut godot: GodotAccess, changed: Query<(&GodotNodeHandle, &$component), Changed<$component>>| {
                for (&handle, component) in &changed {
                    if let Some(mut node) = godot.try_get::<$class>(handle) {
                        let mut node = node.bind_mut();
                        $(node.$field = $into(&component.$field);)*
                    }
                }
            },
        )
    };
}

pub fn build(app: &mut App, workload: &str) {
    match workload {
        "sync_hand_written" => two_way!(app, HandMover, Speed, speed),
        "sync_strings" => two_way!(app, Sign, Caption, text: String::from, GString::from),
        "sync_converters" => {
            two_way!(app, Dial, Angle, turns: |&it| to_degrees(it), |&it| to_turns(it))
        }
        "sync_to_godot" => to_godot!(app, Gauge, Reading, reading: i32::clone),
        "sync_many_classes" => app,
        "bind_few" => app.add_systems(PostUpdate, write_layers),
        _ => two_way!(app, Mover, Speed, speed),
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
