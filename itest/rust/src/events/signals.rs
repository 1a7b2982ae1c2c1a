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
