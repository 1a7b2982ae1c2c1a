use godot_bevy::event_bridge::SendError;

use super::*;

#[godot_test]
async fn every_way_of_sending_shares_one_order_and_waits_for_first(test: TestContext) {
    /// Not `Clone`.
    #[derive(Event)]
    struct Other(Box<i64>);
    #[derive(GodotClass)]
    #[class(init, base = Node)]
    struct Reporter {}
    #[godot_api]
    impl Reporter {
        #[func]
        fn report(&mut self, value: i64) {
            BevyApp::try_singleton()
                .unwrap()
                .bind()
                .send_event(Number(value));
        }
    }
    let heard = start_listening(&test, |app| {
        app.add_observer(|other: On<Other>, mut commands: Commands| {
            commands.trigger(Number(*other.0));
        });
    });
    test.frame().await;
    test.run_script(
        "reporter.report(1)",
        &[("reporter", test.add(Reporter::new_alloc()).to_variant())],
    );
    assert!(send_event(&test.app(), Other(2.into())));
    assert!(script_calls(&test, "send_event('number', 3)"));
    sender(&test).send(Other(4.into())).unwrap();
    assert!(script_calls(&test, "send_events('number', [5, 6])"));
    assert_eq!(heard.take(), [0; 0]);
    test.frames(2).await;
    assert_eq!(heard.take(), [1, 2, 3, 4, 5, 6]);
}

#[godot_test]
async fn input_is_heard_before_the_first_step_and_a_system_in_the_next_frame(test: TestContext) {
    let order = Trace::new();
    start_listening(&test, |app| {
        let heard = order.note("event");
        app.add_observer(move |_: On<Number>| heard())
            .add_systems(First, order.note("drained").after(EventBridgeSet::Drain))
            .add_systems(FixedUpdate, order.note("step"))
            .add_systems(Update, order.note("update"));
    });
    let script = test
        .add_script("extends Node\nfunc _input(_event): BevyAppSingleton.send_event('number', 1)");
    test.run_script(
        "node.get_viewport().push_input(InputEventKey.new())",
        &[("node", script.to_variant())],
    );
    let app = test.app();
    test.once(FixedUpdate, move |_| assert!(send_event(&app, Number(2))));
    test.frame_with_steps(2).await;
    assert_eq!(order.take().join(" "), "event drained step step update");
    test.frame_with_steps(0).await;
    assert_eq!(order.take().join(" "), "event drained update");
}

#[godot_test]
async fn a_script_may_send_from_ready_and_from_a_signal_that_a_system_emits(test: TestContext) {
    let heard = start_listening(&test, |_| {});
    let mut script = test.add_script(
        "
        extends Node
        signal poked
        func _ready():
            get_node('/root/BevyAppSingleton').send_event('number', 1)
            poked.connect(func(): BevyAppSingleton.send_event('number', 2))
        ",
    );
    test.once(Update, move |_| {
        script.emit_signal("poked", &[]);
    });
    test.frame().await;
    assert_eq!(heard.take(), [1]);
    test.frame().await;
    assert_eq!(heard.take(), [2]);
}

#[godot_test]
async fn an_observer_or_a_mapper_may_send_again(test: TestContext) {
    let heard = start_listening(&test, |app| {
        app.add_observer(|number: On<Number>, sender: Res<GodotEventSender>| {
            sender.send(Number(number.0 + 10)).unwrap();
        })
        .add_godot_event("relay", |payload| {
            BevyApp::try_singleton()?.call("send_event", &["number".to_variant(), payload]);
            Some(Number(2))
        });
    });
    assert!(script_calls(&test, "send_event('relay', 1)"));
    test.frame().await;
    assert_eq!(heard.take(), [1, 2]);
    test.frame().await;
    assert_eq!(heard.take(), [11, 12]);
}

#[godot_test]
async fn a_payload_is_captured_at_the_call_also_before_the_app_is_built(test: TestContext) {
    let send_and_change = "
        var payload := {'inner': [1]}
        BevyAppSingleton.send_event('nested', payload)
        payload.inner[0] = -1
        var packed := PackedInt32Array([2])
        BevyAppSingleton.send_events('number', packed)
        packed[0] = -2
    ";
    test.run_script(send_and_change, &[]);
    send_event(&test.app(), Number(3));
    let heard = start_listening(&test, |app| {
        app.add_godot_event("nested", |payload| {
            let inner = payload.try_to::<VarDictionary>().ok()?.get("inner")?;
            inner
                .try_to::<VarArray>()
                .ok()?
                .get(0)?
                .try_to::<Number>()
                .ok()
        });
    });
    test.run_script(send_and_change, &[]);
    test.frame().await;
    assert_eq!(heard.take(), [1, 2, 3, 1, 2]);
}

#[godot_test]
async fn a_node_that_enters_the_tree_before_the_app_can_send(test: TestContext) {
    let (mut autoloads, mut app) = (node("Autoloads"), named(BevyApp::new_alloc(), "App"));
    let source = "extends Node\nfunc _enter_tree(): $'../App'.send_event('unknown', null)";
    autoloads.add_child(
        &test
            .compile_script(source)
            .instantiate(&[])
            .to::<Gd<Node>>(),
    );
    autoloads.add_child(&app);
    test.add(autoloads);
    // The game's own builder registers no names, but the event has reached its bridge.
    test.expect_log(&["the event `unknown` with null", "These are: none"]);
    app.queue_free();
}

#[godot_test]
async fn each_app_has_its_own_queue(test: TestContext) {
    let (first, second) = (start_listening(&test, |_| {}), Trace::<Number>::new());
    let app = test.add_app(|app| second.observe(app));
    send_event(&app, Number(2));
    test.frame().await;
    assert_eq!((first.take(), second.take()), (vec![], vec![Number(2)]));
    app.clone().free();
    assert!(!send_event(&app, Number(3)));
}

#[godot_test]
async fn a_full_queue_refuses_visibly_and_keeps_what_it_has(test: TestContext) {
    let heard = start_listening(&test, |app| {
        app.set_event_limit(2);
    });
    assert!(!script_calls(&test, "send_events('number', [1, 2, 3])"));
    assert!(!script_calls(&test, "send_event('number', 4)"));
    assert_eq!(
        sender(&test).send(Number(5)),
        Err(SendError::Full { limit: 2 })
    );
    test.expect_log(&[
        "ERROR: `itest::events::Number` was refused",
        "set_event_limit",
    ]);
    test.frame().await;
    assert!(send_event(&test.app(), Number(6)));
    test.frame().await;
    assert_eq!(heard.take(), [1, 2, 6]);
}

#[godot_test]
async fn a_sender_works_from_threads_until_its_app_is_gone(test: TestContext) {
    let heard = start_listening(&test, |_| {});
    let sender = sender(&test);
    let worker = sender.clone();
    let thread = std::thread::spawn(move || (0..50_000).try_for_each(|n| worker.send(Number(n))));
    while !thread.is_finished() {
        test.frame().await;
    }
    test.frame().await;
    assert!(heard.take().into_iter().eq(0..50_000));
    BevyApp::restart(&test.app()).unwrap();
    assert_eq!(sender.send(Number(0)), Err(SendError::Closed));
}

#[godot_test]
async fn a_missing_plugin_is_named(test: TestContext) {
    test.start(|_| {});
    assert!(
        !script_calls(&test, "send_event('jump', null)") && !send_event(&test.app(), Number(1))
    );
    test.expect_log(&["ERROR", "`jump`", "EventBridgePlugin"]);
    test.expect_log(&["ERROR", "from Rust", "EventBridgePlugin"]);
}

#[godot_test]
async fn a_mapper_may_do_what_notifies_every_node(test: TestContext) {
    use godot::classes::TranslationServer;
    let before = TranslationServer::singleton().get_locale();
    let heard = start_listening(&test, |app| {
        app.add_godot_event("language", |payload| {
            TranslationServer::singleton().set_locale(&payload.try_to::<GString>().ok()?);
            Some(Number(1))
        });
    });
    test.frame().await;
    assert!(script_calls(&test, "send_event('language', 'fr')"));
    assert!(script_calls(
        &test,
        &format!("send_events('language', ['de', '{before}'])")
    ));
    test.frame().await;
    assert_eq!(heard.take(), [1; 3]);
}

#[godot_test]
async fn a_script_may_leave_the_payload_out(test: TestContext) {
    #[derive(EntityEvent)]
    struct Saved(Entity);
    let heard = start_listening(&test, |app| {
        app.add_godot_event("save", |it| it.is_nil().then_some(Number(1)))
            .add_godot_entity_event("save_node", |it| it.is_nil().then_some(Saved));
    });
    assert!(script_calls(&test, "send_event('save')"));
    assert!(script_calls(
        &test,
        "send_event_to(BevyAppSingleton.get_node('../Test'), 'save_node')"
    ));
    let typed = "var app: BevyApp = BevyAppSingleton\nreturn app.send_event(&'save')";
    assert!(test.run_script(typed, &[]).booleanize());
    test.frame().await;
    assert_eq!(heard.take(), [1, 1]);
}
