use crate::support::*;

#[godot_test]
async fn a_panic_stops_its_own_app_and_tells_scripts(test: TestContext) {
    let (failing, other) = (Trace::new(), Trace::new());
    test.start_core(|app| {
        app.add_systems(Update, other.note("update"));
    });
    let app = test.add_app(|app| {
        app.add_systems(PreUpdate, failing.note("pre"))
            .add_systems(FixedUpdate, || -> () { panic!("out of cheese") })
            .add_systems(Last, failing.note("last"));
    });
    let mut listener = test.add_script(
        "
        extends Node
        var heard := []
        func listen(app): app.panicked.connect(func(message): heard.append(message); app.queue_free())
        ",
    );
    listener.call("listen", vslice![app]);
    test.frames(3).await;
    assert_eq!(listener.get("heard"), varray!["out of cheese"].to_variant());
    assert_eq!(failing.take(), ["pre"]);
    assert_eq!(other.take(), ["update"; 3]);
    assert!(!app.is_instance_valid());
    test.expect_log(&["stopped after a panic: out of cheese"]);
    test.expect_log(&["[panic", "out of cheese"]);
}

#[godot_test]
async fn a_panic_while_building_is_contained(test: TestContext) {
    test.start(|_| panic!("bad plugin"));
    test.frame().await;
    test.expect_log(&["stopped after a panic: bad plugin"]);
    test.expect_log(&["[panic", "bad plugin"]);
    assert_eq!(
        BevyApp::with_world(&test.app(), |_| ()),
        Err(godot_bevy::AppError::NotRunning)
    );
}

#[godot_test]
async fn errors_of_systems_and_commands_are_logged_once_and_the_app_goes_on(test: TestContext) {
    #[derive(Resource)]
    struct Absent;
    fn failing_system() -> Result {
        Err("no route to the exit".into())
    }
    let trace = Trace::new();
    test.start_core(|app| {
        let insert_on_despawned = |mut commands: Commands| {
            let entity = commands.spawn_empty().id();
            commands.entity(entity).despawn();
            commands.entity(entity).insert(Name::new("late"));
        };
        app.add_systems(Startup, insert_on_despawned)
            .add_systems(Update, (failing_system, |_: Res<Absent>| {}))
            .add_systems(Last, trace.note(()));
    });
    test.frames(20).await;
    assert_eq!(trace.take().len(), 20);
    test.expect_log(&["ERROR", "failing_system", "no route to the exit"]);
    test.expect_log(&["ERROR", "Resource does not exist"]);
    test.expect_log(&["ERROR", "Command", "despawned"]);
}

#[godot_test]
async fn bevys_log_macros_reach_godot_from_any_thread(test: TestContext) {
    test.start_core(|_| info!("while building"));
    std::thread::spawn(|| {
        info!(wave = 3, "[b]plain[/b] text");
        warn!("low on\0 ammo");
        error!("out of ammo");
        debug!("too fine");
    })
    .join()
    .unwrap();
    test.expect_log(&["while building"]);
    assert_eq!(test.expect_log(&["plain"]), "[b]plain[/b] text wave=3");
    test.expect_log(&["WARNING: low on", " ammo", "failures.rs"]);
    test.expect_log(&["ERROR: out of ammo"]);
    assert!(test.take_logs(&["too fine"]).is_empty());
}

#[godot_test]
async fn a_panicking_initialiser_skips_only_itself(test: TestContext) {
    #[derive(Component, Clone)]
    struct Fine;
    test.start_core(|app| {
        app.add_node_initializer(|_: Gd<Node2D>, _| panic!("bad initialiser"))
            .add_node_initializer(|_: Gd<Node2D>, entity| entity.insert(Fine));
    });
    let node = test.add(named(Node2D::new_alloc(), "Victim"));
    test.frame().await;
    assert!(test.component::<Fine>(&node).is_some() && test.component::<Name>(&node).is_some());
    test.expect_log(&[
        "initialiser of Node2D `/root/Test/Victim` panicked",
        "bad initialiser",
    ]);
    test.expect_log(&["[panic", "bad initialiser"]);
}

#[godot_test]
async fn an_observers_panic_stops_the_app_even_inside_an_initialiser(test: TestContext) {
    #[derive(Component)]
    struct Cursed;
    test.start(|app| {
        app.add_node_initializer(|_: Gd<Node>, entity| entity.insert(Cursed))
            .add_observer(|_: On<Add, Cursed>| -> () { panic!("bad observer") });
    });
    test.frame().await;
    test.expect_log(&["stopped after a panic: bad observer"]);
    test.expect_log(&["[panic", "bad observer"]);
}

#[godot_test]
async fn a_games_own_error_handler_is_used(test: TestContext) {
    test.start(|app| {
        app.set_error_handler(|error, _| godot_print!("handled: {error}"))
            .add_systems(Startup, || -> Result { Err("mine".into()) });
    });
    test.frame().await;
    test.expect_log(&["handled: mine"]);
}

#[godot_test]
async fn a_plugin_that_is_added_twice_is_named_with_the_remedy(test: TestContext) {
    test.start(|app| _ = app.add_plugins((GodotDefaultPlugins, GodotScenePlugin)));
    test.expect_log(&["GodotScenePlugin", "already added", "Add it only once"]);
    test.expect_log(&["[panic", "already added"]);
}

#[godot_test]
async fn a_resource_of_a_missing_plugin_is_named_with_the_remedy(test: TestContext) {
    test.start_core(|app| _ = app.add_systems(Update, |_: Res<GodotActions>| {}));
    test.frames(3).await;
    test.expect_log(&["ERROR", "GodotActions", "add that plugin"]);
}
