//! Events and signals.

use bevy::prelude::*;
use godot::prelude::*;
#[cfg(feature = "peer")]
use godot_bevy::app::BevyApp;
use godot_bevy::prelude::*;

use crate::{count, size};

#[derive(Event, Clone, GodotConvert)]
#[godot(transparent)]
struct Number(i64);

#[derive(EntityEvent)]
struct Poke(Entity);

pub fn build<'a>(app: &'a mut App, workload: &str) -> &'a mut App {
    if workload == "signal_to_script" {
        return side::to_script(app.add_systems(Update, trigger_numbers));
    }
    app.add_observer(|number: On<Number>| count(number.0));
    match workload {
        "send_rust" | "send_rust_bound" => app,
        "send_threads" => app.add_systems(Update, send_from_threads),
        "send_int" | "send_batch" => app.add_godot_event_from::<Number>("int"),
        "send_dictionary" => app.add_godot_event::<Number>("dictionary", |payload| {
            payload
                .try_to::<VarDictionary>()
                .ok()?
                .get("amount")?
                .try_to()
                .ok()
        }),
        "send_aimed" => side::aimed(app.add_observer(|_: On<Poke>| count(1))),
        "signal_to_bevy" => side::to_bevy(app),
        _ => panic!("there is no workload `{workload}`"),
    }
}

pub fn send_from_rust(count: i64) {
    let app = BevyApp::try_singleton().unwrap();
    for number in 0..count {
        godot_bevy::send_event(&app, Number(number));
    }
}

pub fn send_from_rust_bound(count: i64) {
    let app = BevyApp::try_singleton().unwrap();
    let app = app.bind();
    for number in 0..count {
        app.send_event(Number(number));
    }
}

fn send_from_threads(sender: Res<GodotEventSender>) {
    let each = size() * 10 / 4;
    std::thread::scope(|scope| {
        for _ in 0..4 {
            let sender = sender.clone();
            scope.spawn(move || {
                for number in 0..each {
                    let _ = sender.send(Number(number));
                }
            });
        }
    });
}

fn trigger_numbers(world: &mut World) {
    (0..size()).for_each(|number| world.trigger(Number(number)));
}

type Nodes<'w, 's> = Query<'w, 's, (&'static Name, &'static GodotNodeHandle)>;

fn driver(nodes: &Nodes) -> GodotNodeHandle {
    *nodes
        .iter()
        .find(|(name, _)| name.as_str() == "Driver")
        .unwrap()
        .1
}

#[cfg(not(feature = "peer"))]
mod side {
    use super::*;

    pub fn aimed(app: &mut App) -> &mut App {
        app.add_godot_entity_event("poke", |_| Some(Poke))
    }

    pub fn to_bevy(app: &mut App) -> &mut App {
        app.add_systems(PostStartup, |signals: GodotSignals, nodes: Nodes| {
            signals.connect(driver(&nodes), "counted", |signal| signal.arg::<Number>(0));
        })
    }

    pub fn to_script(app: &mut App) -> &mut App {
        app.add_godot_signal("counted", |number: &Number| (number.0,))
    }
}

#[cfg(feature = "peer")]
mod side {
    use super::*;

    pub fn aimed(app: &mut App) -> &mut App {
        #[derive(Event, Clone)]
        struct PokeNode(InstanceId);
        app.add_godot_event::<PokeNode>("poke", |node| node.object_id().map(PokeNode))
            .add_observer(
                |poke: On<PokeNode>, index: Res<NodeEntityIndex>, mut commands: Commands| {
                    if let Some(entity) = index.get(poke.0) {
                        commands.trigger(Poke(entity));
                    }
                },
            )
    }

    pub fn to_bevy(app: &mut App) -> &mut App {
        let connect = |signals: GodotSignals<Number>, nodes: Nodes| {
            signals.connect(driver(&nodes), "counted", None, |arguments, _, _| {
                arguments[0].try_to().ok()
            });
        };
        app.add_plugins(GodotSignalsPlugin::<Number>::default())
            .add_systems(PostStartup, connect)
    }

    pub fn to_script(app: &mut App) -> &mut App {
        app.add_systems(PostStartup, |nodes: Nodes, mut commands: Commands| {
            let (driver, signal) = (driver(&nodes), StringName::from("counted"));
            commands.add_observer(move |number: On<Number>, mut godot: GodotAccess| {
                godot
                    .get::<Node>(driver)
                    .emit_signal(&signal, &[number.0.to_variant()]);
            });
        })
    }
}
