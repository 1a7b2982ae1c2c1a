//! The game's half over Godot's real debugger channel: the test plays the editor, on loopback.

use std::process::Child;

use godot::classes::{EngineDebugger, Performance, StreamPeerBuffer, StreamPeerTcp, TcpServer};
use godot_bevy::{
    FrameProfile,
    inspector::{Mailbox, protocol::*},
};

use crate::support::*;

#[derive(Component, Reflect, Default, GodotNode)]
#[gdbevy(class_name = InspectedLamp)]
struct Lamp {
    #[gdbevy(export, sync = two_way)]
    fuel: f32,
    frames_out_of_step: u32,
    fuel_in_godot: f32,
    is_done: bool,
}

#[derive(Event)]
struct Tick;

/// Runs until the inspector says that it is done.
#[godot_test(ignore)]
async fn game(test: TestContext) {
    let lamp = test.add(named(InspectedLamp::new_alloc(), "[b]Lamp"));
    test.add(node("Last"));
    test.start_core(|app| {
        app.add_plugins(InspectorPlugin)
            .add_systems(Update, |sender: Res<GodotEventSender>| {
                (0..3).for_each(|_| sender.send(Tick).unwrap());
            })
            .add_systems(
                Last,
                |lamp: Single<(&mut Lamp, &GodotNodeHandle)>, godot: GodotAccess| {
                    let (mut lamp, &node) = lamp.into_inner();
                    lamp.fuel_in_godot =
                        godot.get::<InspectedLamp>(node).unwrap().bind().get_fuel();
                    lamp.frames_out_of_step += u32::from(lamp.fuel_in_godot != lamp.fuel);
                },
            );
    });
    test.add_app(|app| {
        _ = app
            .add_plugins(InspectorPlugin)
            .world_mut()
            .spawn(Name::new("Only in the second"));
    });
    test.frame().await;
    let entity = test.entity(&lamp).unwrap();
    while !test.world(|world| world.get::<Lamp>(entity).unwrap().is_done) {
        test.frame().await;
    }
}

struct Editor {
    peer: Gd<StreamPeerTcp>,
    game: Child,
    monitors: Vec<(String, f64)>,
}

impl Editor {
    fn run_game() -> Self {
        let mut server = TcpServer::new_gd();
        server.listen_ex(0).bind_address("127.0.0.1").done();
        let address = format!("tcp://127.0.0.1:{}", server.get_local_port());
        let game = start_child_process("inspector::game", &["--remote-debug", &address]);
        while !server.is_connection_available() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        let peer = server.take_connection().unwrap();
        let mut editor = Self {
            peer,
            game,
            monitors: Vec::new(),
        };
        // By then the apps are there to be asked.
        while !editor
            .monitors
            .iter()
            .any(|(name, _)| name == "Bevy/Update (µs)")
        {
            editor.monitors = editor.receive_monitors();
        }
        editor
    }

    fn receive(&mut self, wanted: &str) -> VarArray {
        loop {
            let Ok(message) = self.peer.get_var().try_to::<VarArray>() else {
                let errors = std::io::read_to_string(self.game.stderr.take().unwrap());
                panic!("the game has ended: {}", errors.unwrap());
            };
            if message.at(0).to_string() == wanted {
                return message.at(2).to();
            }
        }
    }

    fn send(&mut self, view: &View, edits: Vec<Edit>) {
        let view = view.clone();
        let (main_thread, data) = (1, encode(&Request { view, edits }));
        // In one piece, as the editor sends it. Godot hangs up if the length comes by itself.
        let mut packet = StreamPeerBuffer::new_gd();
        packet.put_var(&varray![REQUEST, main_thread, &data].to_variant());
        self.peer.put_data(&packet.get_data_array());
    }

    fn ask(&mut self, view: &View, edits: Vec<Edit>) -> Reply {
        self.send(view, edits);
        decode(&self.receive(REPLY)).unwrap()
    }

    /// The custom ones, after their names have next changed.
    fn receive_monitors(&mut self) -> Vec<(String, f64)> {
        let names: AnyArray = self.receive("performance:profile_names").at(0).to();
        let values = self.receive("performance:profile_frame");
        let values = values.iter_shared().skip(values.len() - names.len());
        names
            .iter_shared()
            .map(|it| it.to_string())
            .zip(values.map(|it| it.to()))
            .collect()
    }

    fn find(&mut self, app: Option<i64>, search: &str) -> (View, Reply) {
        let mut view = View {
            app,
            search: search.into(),
            open: [(Key::Folder(Folder::Matches), 0)].into(),
            selected: None,
        };
        let found = self.ask(&view, Vec::new());
        view.app = found.app;
        if let Some(Key::Entity(entity)) = found.rows[0].children.first().map(|it| it.key) {
            view.selected = Some(entity);
        }
        let reply = self.ask(&view, Vec::new());
        (view, reply)
    }

    fn finish(mut self) {
        let (view, reply) = self.find(None, "InspectedLamp");
        self.send(&view, vec![edit(&reply, "is_done", Value::Bool(true))]);
        let (code, output) = wait_for(self.game);
        assert_eq!(code, Some(0), "{output}");
        assert!(
            !output.contains("ERROR") && !output.contains("WARNING"),
            "{output}"
        );
    }
}

fn edit(reply: &Reply, field: &str, value: Value) -> Edit {
    let details = reply.details.as_ref().unwrap();
    let place = Place {
        entity: details.entity,
        component: details.components[0].id,
        path: vec![Step::Field(field.into())],
    };
    Edit {
        place,
        axis: None,
        value,
    }
}

#[godot_test]
async fn an_edit_of_a_live_field_publishes_in_the_same_frame(_: TestContext) {
    let mut editor = Editor::run_game();
    let (view, reply) = editor.find(None, "inspectedl");
    let row = &reply.rows[0].children[0];
    assert_eq!((&*row.name, &*row.class), ("[b]Lamp", "InspectedLamp"));
    editor.ask(&view, vec![edit(&reply, "fuel", Value::Float(7.5))]);

    let lamp = editor
        .ask(&view, Vec::new())
        .details
        .unwrap()
        .components
        .remove(0);
    let values: Vec<_> = lamp.fields.into_iter().map(|it| it.value).collect();
    assert_eq!(
        values[..3],
        [Value::Float(7.5), Value::Int(0), Value::Float(7.5)]
    );
    editor.finish();
}

#[godot_test]
async fn each_app_shows_its_own_world_with_nodes_in_the_trees_order(_: TestContext) {
    let mut editor = Editor::run_game();
    let (_, first) = editor.find(None, "Only in");
    assert_eq!(first.rows[0].child_count, 0);
    assert!(first.apps.len() == 2 && first.apps[0].1.contains("/root/BevyAppSingleton"));
    let (_, second) = editor.find(Some(first.apps[1].0), "Only in");
    assert_eq!(second.rows[0].child_count, 1);

    let mut view = View::default();
    view.open.insert(Key::Folder(Folder::Nodes), 0);
    let root = editor.ask(&view, Vec::new()).rows[0].children[0].key;
    view.open.insert(root, 0);
    let nodes = editor.ask(&view, Vec::new()).rows.remove(0);
    let names = nodes.children[0].children.iter().map(|it| &it.name);
    assert_eq!(Vec::from_iter(names), ["[b]Lamp", "Last"]);

    let (mut view, lamp) = editor.find(None, "InspectedLamp");
    view.app = Some(1);
    let reply = editor.ask(&view, vec![edit(&lamp, "is_done", Value::Bool(true))]);
    assert!(reply.refusals[0].contains("has gone"), "{reply:?}");
    editor.finish();
}

#[godot_test]
async fn the_monitors_have_entities_events_and_schedules(_: TestContext) {
    let editor = Editor::run_game();
    let monitor = |name: &str| editor.monitors.iter().find(|(it, _)| it == name).unwrap().1;
    assert_eq!(monitor("Bevy/Entities"), 3.0);
    assert!((monitor("Bevy/Events a frame") - 3.0).abs() <= 1.0);
    assert!(monitor("Bevy/Update (µs)") > 0.0 && monitor("Bevy/FixedMain (µs)") > 0.0);
    editor.finish();
}

#[godot_test]
async fn without_a_debugger_nothing_is_installed(test: TestContext) {
    test.frames(2).await;
    assert!(
        test.world(|world| !world.contains_non_send::<Mailbox>()
            && !world.contains_resource::<FrameProfile>())
    );
    assert!(!EngineDebugger::singleton().has_capture(CAPTURE));
    assert!(
        Performance::singleton()
            .get_custom_monitor_names()
            .is_empty()
    );
}
