//! Features whose counterparts in the peer work too differently, or need its editor addon.

use bevy::prelude::*;
use godot::classes::{Area2D, RigidBody2D};
use godot_bevy::{
    inspector::{Mailbox, protocol::*},
    prelude::*,
};

use crate::{count, count_added, size};

pub fn build<'a>(app: &'a mut App, workload: &str) -> &'a mut App {
    app.add_plugins(GodotDefaultPlugins);
    if workload.ends_with("_fixed") {
        app.register_required_components::<DetectCollisions, FixedScenery>();
    }
    match workload {
        "plugins_idle" => app.add_systems(PostStartup, count_added::<GodotNodeHandle, ()>),
        "plugins_input" => app.add_systems(Update, read_actions),
        name if name.starts_with("plugins_collisions") => app
            .add_node_initializer(|_: godot::obj::Gd<RigidBody2D>, entity| {
                entity.insert((DetectCollisions, TransformSync::Off));
            })
            .add_node_initializer(|_: godot::obj::Gd<Area2D>, entity| {
                entity.insert((DetectCollisions, TransformSync::Off));
            })
            .add_observer(|_: On<CollisionStarted>| count(1))
            .add_observer(|_: On<CollisionEnded>| count(1)),
        "plugins_inspector_page" => inspect(app, Folder::Entities, ""),
        "plugins_inspector_search" => inspect(app, Folder::Matches, "agent 12"),
        _ => panic!("there is no workload `{workload}`"),
    }
}

fn read_actions(actions: Res<GodotActions>) {
    let names = ["ui_accept", "ui_cancel"].into_iter().cycle();
    let pressed = names
        .take(size() as usize)
        .filter(|it| actions.just_pressed(it));
    count(pressed.count() as i64);
}

/// Answers one request in each frame. It takes a world of its own, since an export has no debugger.
fn inspect<'a>(app: &'a mut App, folder: Folder, search: &'static str) -> &'a mut App {
    let mut inspected = App::new();
    let agents = (0..size()).map(|it| (Name::new(format!("Agent {it}")), Transform::default()));
    inspected
        .add_plugins(InspectorPlugin)
        .world_mut()
        .spawn_batch(agents);
    app.insert_non_send(inspected)
        .add_systems(Update, move |mut inspected: NonSendMut<App>| {
            let mailbox = inspected.world().non_send::<Mailbox>().clone();
            let (search, open) = (search.into(), [(Key::Folder(folder), 0)].into());
            mailbox.post(Request {
                view: View {
                    search,
                    open,
                    ..default()
                },
                ..default()
            });
            inspected.world_mut().run_schedule(First);
            let reply = mailbox.take_reply().unwrap();
            assert!(!encode(&reply).is_empty());
            count(reply.rows.iter().map(|it| it.children.len() as i64).sum());
        })
}
