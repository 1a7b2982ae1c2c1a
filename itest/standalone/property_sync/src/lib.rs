//! A game on the core and property sync alone. `xtask`'s tests run it.

use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{GodotHost, prelude::*};
use godot_bevy_property_sync::prelude::*;

#[derive(Component, Default, GodotNode)]
struct Answer(#[gdbevy(export, default = 21, sync = to_godot)] i32);

#[bevy_app]
fn build(app: &mut App) {
    app.add_plugins(PropertySyncPlugin)
        .add_systems(Startup, add_node)
        .add_systems(Update, double)
        .add_systems(Last, report);
}

fn add_node(host: NonSend<GodotHost>) {
    host.node().add_child(&AnswerBevyComponent::new_alloc());
}

fn double(mut answer: Single<&mut Answer>) {
    answer.0 *= 2;
}

fn report(
    godot: GodotAccess,
    handle: Single<&GodotNodeHandle, With<Answer>>,
    mut exit: MessageWriter<AppExit>,
) -> Result {
    info!(
        "property_sync delivered {}",
        godot.get::<Node>(**handle)?.get("value0")
    );
    exit.write(AppExit::Success);
    Ok(())
}
