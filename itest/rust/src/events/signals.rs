use bevy::ecs::system::SystemState;
use godot::classes::Button;

use super::*;

fn with_signals<R>(app: &Gd<BevyApp>, action: impl FnOnce(&GodotSignals) -> R) -> R {
    let lend = |world: &mut World| {
        action(
            &SystemState::<GodotSignals>::new(world)
                .get_mut(world)
                .unwrap(),
        )
    };
    BevyApp::with_world(app, lend).unwrap()
}

fn emitter(test: &TestContext) -> Gd<Node> {
    named(
        test.add_script(
            "extends Node\nsignal fired(value)\nsignal wide(a, b, c, d, e, f, g, h, i, j)",
        ),
        "Emitter",
    )
}

fn fire(test: &TestContext, node: &Gd<Node>, value: i32) {
    test.run_script(
        &format!("node.fired.emit({value})"),
        &[("node", node.to_variant())],
    );
}

fn forward(test: &TestContext, node: &Gd<Node>) -> Option<SignalConnection> {
    with_signals(&test.app(), |it| {
        it.connect(GodotNodeHandle::new(node), "fired", |it| {
            it.arg::<Number>(0)
        })
    })
}

#[godot_test]
async fn signals_of_any_object_and_arity_keep_their_order_with_events(test: TestContext) {
    let heard = start_listening(&test, |_| {});
    let (node, mut button) = (emitter(&test), test.add(Button::new_alloc()));
    let timer = test.tree().create_timer(0.0);
    forward(&test, &node);
    with_signals(&test.app(), |signals| {
        signals.connect(GodotNodeHandle::new(&button), "pressed", |_| {
            Some(Number(3))
        });
        signals.connect(&node, "wide", |it| {
            assert!(
                it.args().len() == 10 && it.arg::<i64>(10).is_none() && it.arg::<f64>(9).is_none()
            );
            it.arg::<Number>(9).filter(|_| it.node(0).is_some())
        });
        signals.connect_once(test.tree(), "process_frame", |_| Some(Number(5)));
        signals.connect(&timer, "timeout", |_| Some(Number(6)));
    });
    fire(&test, &node, 1);
    script_calls(&test, "send_event('number', 2)");
    button.emit_signal("pressed", &[]);
    test.run_script(
        "node.wide.emit(node, 0, 0, 0, 0, 0, 0, 0, 0, 4); node.fired.emit('passed over')",
        &[("node", node.to_variant())],
    );
    test.frames(4).await;
    assert_eq!(heard.take(), [1, 2, 3, 4, 5, 6]);
    test.expect_log(&["WARNING", "`fired`", "Emitter", "argument 0", "passed over"]);
    test.expect_log(&["WARNING", "`wide`", "argument 10"]);
    test.expect_log(&["WARNING", "`wide`", "argument 9 as a `f64`", "int `4`"]);
}

#[godot_test]
async fn an_entity_event_goes_to_the_nodes_own_entity_or_a_chosen_one(test: TestContext) {
    #[derive(EntityEvent, Debug, Clone, PartialEq)]
    struct Fired(Entity);
    let heard = Trace::<Fired>::new();
    start_listening(&test, |app| heard.observe(app));
    test.frame().await;
    let (new, chosen) = (emitter(&test), test.entity(&test.root()).unwrap());
    with_signals(&test.app(), |signals| {
        signals.connect_entity(GodotNodeHandle::new(&new), "fired", |_| Some(Fired));
        signals.connect_to(&new, "fired", chosen, |_| Some(Fired));
    });
    fire(&test, &new, 0);
    test.frame().await;
    assert_eq!(
        heard.take(),
        [Fired(test.entity(&new).unwrap()), Fired(chosen)]
    );
}

#[godot_test]
async fn disconnecting_ends_one_connection_and_keeps_its_queued_events(test: TestContext) {
    let heard = start_listening(&test, |_| {});
    let node = emitter(&test);
    let (first, _second) = (forward(&test, &node).unwrap(), forward(&test, &node));
    let once = with_signals(&test.app(), |it| {
        it.connect_once(&node, "fired", |_| Some(Number(0)))
    })
    .unwrap();
    fire(&test, &node, 1);
    let ended = with_signals(&test.app(), |it| {
        [first, first, once].map(|id| it.disconnect(id))
    });
    fire(&test, &node, 2);
    test.frame().await;
    assert_eq!(
        (ended, heard.take()),
        ([true, false, false], vec![1, 1, 0, 2])
    );
}

#[godot_test]
async fn a_connection_ends_with_its_node_or_its_app(test: TestContext) {
    start_listening(&test, |_| {});
    let (freed, survivor, captured) = (emitter(&test), emitter(&test), std::sync::Arc::new(()));
    for node in [&freed, &survivor] {
        let share = captured.clone();
        let mapper = move |_: godot_bevy::signals::Emission| {
            Some(Number(std::sync::Arc::strong_count(&share) as i64))
        };
        with_signals(&test.app(), |it| it.connect(node, "fired", mapper));
    }
    freed.free();
    assert_eq!(std::sync::Arc::strong_count(&captured), 2);
    BevyApp::restart(&test.app()).unwrap();
    assert_eq!(std::sync::Arc::strong_count(&captured), 1);
    assert!(survivor.get_signal_connection_list("fired").is_empty());
}

#[godot_test]
async fn a_mistake_gives_one_error_and_later_connections_work(test: TestContext) {
    let heard = start_listening(&test, |_| {});
    let (freed, node) = (test.add(node("Freed")), emitter(&test));
    freed.clone().free();
    assert_eq!(forward(&test, &freed), None);
    test.expect_log(&["ERROR: cannot connect to `fired`", "was freed"]);
    with_signals(&test.app(), |signals| {
        assert_eq!(signals.connect(&node, "fried", |_| Some(Number(0))), None);
        signals.connect::<Number>(&node, "fired", |_| panic!("bad mapper"));
    });
    test.expect_log(&[
        "ERROR: Node `/root/Test/Emitter` has no signal `fried`",
        "fired, wide",
        "tree_entered",
    ]);
    forward(&test, &node);
    fire(&test, &node, 1);
    test.frame().await;
    assert_eq!(heard.take(), [1]);
    test.expect_log(&["mapper of `fired` on Node `/root/Test/Emitter` panicked"]);
    test.expect_log(&["[panic", "bad mapper"]);
}

#[godot_test]
async fn a_signal_observers_edit_of_a_live_field_is_published(test: TestContext) {
    #[derive(Component, Default, GodotNode)]
    struct Clicks(#[gdbevy(export, sync = two_way)] i64);
    start_listening(&test, |app| {
        app.add_observer(|number: On<Number>, mut clicks: Single<&mut Clicks>| clicks.0 = number.0);
    });
    let (mut counter, node) = (test.add(ClicksBevyComponent::new_alloc()), emitter(&test));
    test.frame().await;
    forward(&test, &node);
    fire(&test, &node, 7);
    counter.bind_mut().set_value0(-1);
    test.frame().await;
    assert_eq!(counter.bind().get_value0(), 7);
}

#[derive(EntityEvent, Debug, Clone, PartialEq)]
struct Poked(Entity);

fn connection_count(node: &Gd<Node>) -> usize {
    node.get_signal_connection_list("fired").len()
}

#[godot_test]
async fn a_connection_to_an_entity_ends_with_that_entity(test: TestContext) {
    start_listening(&test, |_| {});
    let node = emitter(&test);
    let targets = test.world(|world| Vec::from_iter(world.spawn_batch([(); 500])));
    with_signals(&test.app(), |signals| {
        for &target in &targets {
            signals.connect_to(&node, "fired", target, |_| Some(Poked));
        }
    });
    test.frame().await;
    assert_eq!(connection_count(&node), 500);
    test.world(|world| targets[1..].iter().for_each(|&it| _ = world.despawn(it)));
    test.frame().await;
    assert_eq!(connection_count(&node), 1);
}

#[godot_test]
async fn a_pooled_node_sends_once_whether_it_is_connected_again_or_not(test: TestContext) {
    let pokes = Trace::<Poked>::new();
    let heard = start_listening(&test, |app| {
        let connect =
            |signals: GodotSignals, added: Query<(&GodotNodeHandle, &Name), Added<Mirrored>>| {
                for (&node, _) in added.iter().filter(|it| it.1.as_str() == "Emitter") {
                    signals.connect_entity(node, "fired", |_| Some(Poked));
                    for number in [10, 20] {
                        signals.connect(node, "fired", move |_| Some(Number(number)));
                    }
                }
            };
        pokes.observe(app.add_systems(Update, connect));
    });
    let node = emitter(&test);
    test.frame().await;
    forward(&test, &node);
    for _ in 0..3 {
        detach(&node);
        test.frame().await;
        test.add(node.clone());
        test.frame().await;
    }
    fire(&test, &node, 1);
    test.frame().await;
    assert_eq!(pokes.take(), [Poked(test.entity(&node).unwrap())]);
    assert_eq!(heard.take(), [1, 10, 20]);
}

#[godot_test]
async fn a_connection_for_one_event_waits_until_its_mapper_makes_one(test: TestContext) {
    let heard = start_listening(&test, |_| {});
    let node = emitter(&test);
    with_signals(&test.app(), |it| {
        it.connect_once(&node, "fired", |it| {
            it.arg::<Number>(0).filter(|it| it.0 > 1)
        })
    });
    (1..4).for_each(|it| fire(&test, &node, it));
    test.frame().await;
    assert_eq!((heard.take(), connection_count(&node)), (vec![2], 0));
}

#[godot_test]
async fn any_kind_of_string_fits_another_and_only_a_real_mismatch_warns(test: TestContext) {
    #[derive(Event, Debug, Clone, PartialEq)]
    struct Said(String);
    let said = Trace::<Said>::new();
    start_listening(&test, |app| {
        said.observe(
            app.add_godot_event("said", |it| godot_bevy::event_bridge::decode(&it).map(Said)),
        );
    });
    let node = emitter(&test);
    with_signals(&test.app(), |signals| {
        signals.connect(&node, "fired", |it| it.arg(0).map(Said));
        signals.connect(&node, "wide", |it| {
            assert!(it.arg::<Gd<Button>>(0).is_none() && it.node(1).is_none());
            assert!(it.arg::<i64>(10).is_none());
            Some(Said(it.arg::<StringName>(2)?.to_string()))
        });
    });
    let script = "node.fired.emit(&'die')
node.fired.emit(^'a/b')
BevyAppSingleton.send_event('said', &'hello')
node.wide.emit(node, null, 'walk', 0, 0, 0, 0, 0, 0, 0)";
    test.run_script(script, &[("node", node.to_variant())]);
    test.frame().await;
    assert_eq!(
        said.take(),
        ["die", "a/b", "hello", "walk"].map(|it| Said(it.into()))
    );
    test.expect_log(&["WARNING", "`wide`", "argument 10", "only 10"]);
}
