//! A game on the core alone, with a property that its base class has. `xtask`'s tests run it.

use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{GodotHost, prelude::*};

#[derive(Component, Default, GodotNode)]
#[gdbevy(base = Node2D, class_name = Giant)]
struct Size {
    #[gdbevy(export)]
    scale: f32,
}

#[bevy_app]
fn build(app: &mut App) {
    app.add_systems(Startup, add_giants)
        .add_systems(Update, report);
}

fn add_giants(host: NonSend<GodotHost>) {
    for _ in 0..2 {
        host.node().add_child(&Giant::new_alloc());
    }
}

fn report(giants: Query<Has<Size>, IsA<Giant>>, mut exit: MessageWriter<AppExit>) {
    let sized = giants.iter().filter(|&has_size| has_size).count();
    info!("{} giants, of which {sized} have a size", giants.count());
    exit.write(AppExit::Success);
}
