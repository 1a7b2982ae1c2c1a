//! A game on the core and the event bridge alone. `xtask`'s tests run it.

use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{GodotHost, prelude::*};
use godot_bevy_event_bridge::prelude::*;

#[derive(Event, GodotConvert)]
#[godot(transparent)]
struct Answer(i64);

#[bevy_app]
fn build(app: &mut App) {
    app.add_plugins(EventBridgePlugin)
        .add_godot_event_from::<Answer>("answer")
        .add_systems(Update, send)
        .add_observer(report);
}

fn send(host: NonSend<GodotHost>) {
    host.node().call("send_event", vslice!["answer", 42]);
}

fn report(answer: On<Answer>, mut exit: MessageWriter<AppExit>) {
    info!("event_bridge delivered {}", answer.0);
    exit.write(AppExit::Success);
}
