//! A game on the core and attachable components alone. `xtask`'s tests run it.

use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy_attachable::prelude::*;
use godot_bevy_core::{GodotHost, prelude::*};

#[derive(Component)]
struct Answer(i32);

#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node)]
#[gdbevy(target = Answer)]
struct AnswerCarrier {
    #[export]
    #[init(val = 42)]
    value: i32,
}

impl From<&AnswerCarrier> for Answer {
    fn from(carrier: &AnswerCarrier) -> Self {
        Self(carrier.value)
    }
}

#[bevy_app]
fn build(app: &mut App) {
    app.add_plugins(AttachablePlugin)
        .add_systems(Startup, add_nodes)
        .add_systems(Update, report);
}

fn add_nodes(host: NonSend<GodotHost>) {
    let mut parent = Node::new_alloc();
    parent.add_child(&AnswerCarrier::new_alloc());
    host.node().add_child(&parent);
}

fn report(answer: Single<&Answer>, mut exit: MessageWriter<AppExit>) {
    info!("attachable delivered {}", answer.0);
    exit.write(AppExit::Success);
}
