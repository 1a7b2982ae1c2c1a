//! Disabled entities and gated sets, with every feature.

use bevy::ecs::{entity_disabling::Disabled, system::RunSystemOnce};
use godot::classes::{Area2D, CharacterBody2D, CircleShape2D, CollisionShape2D};
use godot_bevy::{EndOfFirst, IntakeSet, NodeWriteSet};

use super::last_edits::{Life, mortal, shown, wound};
use crate::support::*;

#[derive(Component, Default)]
struct Asleep;

#[derive(EntityEvent)]
struct Nudge(Entity);

#[godot_test]
async fn a_disabled_entity_is_synced_whichever_component_disables_it(test: TestContext) {
    test.start(|app| {
        app.add_plugins(GodotDefaultPlugins)
            .register_disabling_component::<Asleep>();
    });
    let disablers: [fn(&mut EntityWorldMut); 2] =
        [|it| _ = it.insert(Asleep), |it| _ = it.insert(Disabled)];
    for (disable, is_generated) in disablers.into_iter().zip([true, false]) {
        let (mut node, entity) = mortal(&test, is_generated).await;
        test.edit(&node, disable);
        test.world(|world| wound(world, entity));
        test.frames(4).await;
        assert_eq!(shown(&node), (0, 30.0, 0));

        node.set("health", &5.to_variant());
        test.insert(&node, (TransformSync::ToGodot, Teleport));
        test.frames(2).await;
        node.set_position(Vector2::ONE);
        test.frames(2).await;
        assert_eq!(test.component(&node), Some(Life { health: 5 }));
        assert_eq!(
            test.component::<Transform>(&node).unwrap().translation.x,
            30.0
        );
        assert!(!test.has::<Teleport>(entity));
    }
}

#[godot_test]
async fn every_parameter_finds_the_node_of_a_disabled_entity(test: TestContext) {
    test.start(|app| {
        app.register_disabling_component::<Asleep>();
        app.add_plugins(GodotDefaultPlugins)
            .add_godot_entity_signal("nudged", |_: &Nudge| ());
    });
    let body = test.add(CharacterBody2D::new_alloc());
    under(&body, node("Child"));
    let listener = test.add_script(
        "
        extends Node
        var heard
        func _ready(): BevyAppSingleton.events.nudged.connect(func(node): heard = node)
        ",
    );
    test.frame().await;
    test.insert(&body, Asleep);
    let entity = test.entity(&body).unwrap();
    let ask = move |globals: GlobalTransforms, scenes: GodotScenes, bodies: CharacterBodies| {
        [
            globals.get(entity).is_some(),
            scenes.find(entity, "Child").is_some(),
            bodies.motion::<Vec2>(entity).is_ok(),
        ]
    };
    assert_eq!(
        test.world(|world| world.run_system_once(ask).unwrap()),
        [true; 3]
    );
    test.world(|world| world.trigger(Nudge(entity)));
    assert_eq!(listener.get("heard"), body.to_variant());
}

#[derive(Resource)]
struct IsOpen(bool);

fn disc() -> Gd<Area2D> {
    let area = Area2D::new_alloc();
    under(&area, CollisionShape2D::new_alloc()).set_shape(&CircleShape2D::new_gd());
    area
}

#[godot_test]
async fn any_set_can_be_gated_while_nodes_come_and_go_and_then_resumed(test: TestContext) {
    macro_rules! gates {
        ($($($schedule:ident)+: $set:expr,)*) => {[$(
            (stringify!($set), (|app: &mut App| {
                $(app.configure_sets($schedule, $set.run_if(|it: Res<IsOpen>| it.0));)+
            }) as fn(&mut App))
        ),*]};
    }
    let gates = gates! {
        First: SceneTreeSet::Apply,
        First: SceneTreeSet::BeforeBatch,
        First: SceneTreeSet::AfterBatch,
        EndOfFirst: SceneTreeSet::Dismiss,
        First FixedFirst: CollisionSet,
        First FixedFirst: IntakeSet::Physics,
        First FixedFirst FixedLast: GodotInputSet,
        First: EventBridgeSet::Drain,
        PreUpdate: PropertySyncSet::Read,
        PostUpdate: PropertySyncSet::Write,
        PostUpdate: TransformSyncSet::Write,
        PostUpdate: NodeWriteSet::Properties,
    };
    for (name, gate) in gates {
        let events = Trace::new();
        BevyApp::restart(&test.app()).unwrap();
        test.start(|app| {
            let notes = ["start", "nudge", "ready"].map(|it| events.note(it));
            let [start, nudge, ready] = notes;
            gate(
                app.add_plugins(GodotDefaultPlugins)
                    .insert_resource(IsOpen(true)),
            );
            app.add_observer(move |_: On<CollisionStarted>| start())
                .add_observer(move |_: On<Nudge>| nudge())
                .add_observer(move |_: On<SceneReady>| ready());
        });
        let (edited, (mut scripted, _)) = (mortal(&test, true).await, mortal(&test, true).await);
        let (freed, reinserted) = (mortal(&test, true).await, mortal(&test, false).await);

        test.world(|world| world.insert_resource(IsOpen(false)));
        let sensor = disc();
        test.world(|world| {
            wound(world, edited.1);
            wound(world, freed.1);
            let life = world.entity_mut(reinserted.1).take::<Life>().unwrap();
            world.entity_mut(reinserted.1).insert(life);
            world.spawn((GodotNodeHandle::new(&sensor), DetectCollisions));
            world.spawn(GodotScene::from_path("res://scenes/soldier.tscn"));
            world
                .resource::<GodotEventSender>()
                .send(Nudge(edited.1))
                .unwrap();
        });
        scripted.set("health", &3.to_variant());
        reinserted.0.clone().set("health", &4.to_variant());
        freed.0.free();
        test.add(sensor);
        test.add(disc());
        test.frames(8).await;
        test.world(|world| world.insert_resource(IsOpen(true)));
        test.frames(4).await;

        let mut events = events.take();
        events.sort_unstable();
        assert_eq!(events, ["nudge", "ready", "start"], "{name}");
        assert_eq!(shown(&edited.0), (0, 30.0, 0), "{name}");
        assert_eq!(
            test.component(&scripted),
            Some(Life { health: 3 }),
            "{name}"
        );
        assert_eq!(shown(&reinserted.0).0, 100, "{name}");
        assert!(!test.exists(freed.1), "{name}");
        test.root().get_children().iter_shared().for_each(Gd::free);
    }
}
