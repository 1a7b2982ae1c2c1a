use godot_bevy::GodotHost;

use crate::support::*;

fn entity_in(app: &Gd<BevyApp>, node: &Gd<Node>) -> Option<Entity> {
    BevyApp::with_world(app, |world| {
        world.resource::<NodeEntityIndex>().get(node.instance_id())
    })
    .unwrap()
}

/// Notes each `Update`, and each `AppExit` that `Last` sees.
fn traced(trace: &Trace<&'static str>) -> impl FnOnce(&mut App) {
    let trace = trace.clone();
    move |app| {
        app.add_systems(Update, trace.note("update")).add_systems(
            Last,
            move |mut exits: MessageReader<AppExit>| {
                exits.read().for_each(|_| trace.push("exit"));
            },
        );
    }
}

#[godot_test]
async fn an_app_added_late_has_its_own_mirror_of_the_whole_tree(test: TestContext) {
    let shared = test.add(node("Shared"));
    test.frames(3).await;
    let second = test.add_app(|_| {});
    let helper = under(&second, node("Helper"));
    test.frame().await;
    for app in [&test.app(), &second] {
        assert!(entity_in(app, &shared).is_some() && entity_in(app, &helper).is_some());
        assert_eq!(entity_in(app, &second.clone().upcast()), None);
    }
    assert_eq!(test.component::<GodotChildOf>(&helper), None);

    let in_second = entity_in(&second, &shared).unwrap();
    test.world(|world| {
        world.despawn(
            world
                .resource::<NodeEntityIndex>()
                .get(shared.instance_id())
                .unwrap(),
        )
    });
    test.frames(2).await;
    assert!(BevyApp::with_world(&second, |world| world.get_entity(in_second).is_err()).unwrap());
}

#[godot_test]
async fn a_reparented_app_runs_on(test: TestContext) {
    let trace = Trace::new();
    let mut app = test.add_app(traced(&trace));
    let home = test.add(node("Home"));
    test.frame().await;
    let entity = entity_in(&app, &home);
    app.reparent(&home);
    test.frame().await;
    assert_eq!(trace.take(), ["update"; 2]);
    assert_eq!(entity_in(&app, &home), entity);
}

#[godot_test]
async fn an_app_catches_up_after_time_outside_the_tree(test: TestContext) {
    let app = test.add_app(|_| {});
    let doomed = test.add(node("Doomed"));
    test.frame().await;
    let entity = entity_in(&app, &doomed).unwrap();
    detach(&app);
    doomed.free();
    let newcomer = test.add(node("Newcomer"));
    for _ in 0..1_000 {
        test.add(node("Passing")).free();
    }
    test.frames(2).await;
    test.add(app.clone());
    test.frame().await;
    assert!(entity_in(&app, &newcomer).is_some());
    assert!(BevyApp::with_world(&app, |world| world.get_entity(entity).is_err()).unwrap());
}

#[godot_test]
async fn an_app_replaced_within_a_frame_exits_once_and_frees_no_node(test: TestContext) {
    let (old, new) = (Trace::new(), Trace::new());
    let (app, bystander) = (test.add_app(traced(&old)), test.add(node("Bystander")));
    test.frame().await;
    test.physics_frame().await;
    app.free();
    let app = test.add_app(traced(&new));
    test.frames(2).await;
    assert_eq!(old.take(), ["update", "exit"]);
    assert_eq!(new.take(), ["update"; 2]);
    assert!(entity_in(&app, &bystander).is_some());
}

#[godot_test]
async fn a_system_can_free_its_own_app_or_the_apps_parent(test: TestContext) {
    for frees_parent in [false, true] {
        let trace = Trace::new();
        let parent = test.add(node("Parent"));
        let mut app = test.add_app(|app| {
            traced(&trace)(app);
            app.add_systems(
                PostUpdate,
                move |host: NonSend<GodotHost>| match frees_parent {
                    true => host.node().get_parent().unwrap().free(),
                    false => host.node().free(),
                },
            );
        });
        app.reparent(&parent);
        test.frames(2).await;
        assert_eq!(trace.take(), ["update", "exit"]);
        assert!(!app.is_instance_valid());
    }
}

#[godot_test]
async fn an_app_that_never_started_does_not_save(test: TestContext) {
    let trace = Trace::new();
    test.add_app(traced(&trace)).free();
    test.frame().await;
    assert!(trace.take().is_empty());
}

#[godot_test]
async fn a_plugin_can_publish_an_object_for_scripts(test: TestContext) {
    let (first, second) = (RefCounted::new_gd(), RefCounted::new_gd());
    test.start(|app| {
        let host = app.world().non_send::<GodotHost>();
        host.publish("quests", first.clone());
        host.publish("quests", second);
    });
    test.expect_log(&["ERROR", "two plugins", "`quests`"]);
    let look_up = || test.run_script("return BevyAppSingleton.get_feature('quests')", &[]);
    assert_eq!(look_up(), first.to_variant());
    BevyApp::restart(&test.app()).unwrap();
    assert!(!look_up().booleanize());
    assert_eq!(first.get_reference_count(), 1);
}

#[godot_test]
async fn a_script_on_the_apps_node_replaces_none_of_its_work(test: TestContext) {
    let source = "
        extends BevyApp
        var calls := 0
        func _enter_tree(): calls += 1
        func _ready(): calls += 1
        func _process(_delta): calls += 1
        func _physics_process(_delta): calls += 1
    ";
    let quit_hooks = || {
        test.tree()
            .get_root()
            .unwrap()
            .get_signal_connection_list("tree_exiting")
            .len()
    };
    let (trace, hooks) = (Trace::new(), quit_hooks());
    let app: Gd<BevyApp> = test.compile_script(source).instantiate(&[]).to();
    let use_own_node = |host: NonSend<GodotHost>| drop(host.node().bind_mut());
    let builder = |app: &mut App| {
        traced(&trace)(app.add_systems(FixedUpdate, (trace.note("fixed"), use_own_node)));
    };
    BevyApp::build_with(&app, builder).unwrap();
    test.add(app.clone());
    test.frames(2).await;
    assert_eq!(trace.take(), ["fixed", "update", "fixed", "update"]);
    assert_eq!((app.get("calls").to(), quit_hooks()), (6, hooks + 1));
}

#[godot_test]
async fn an_app_that_is_freed_with_its_level_hears_its_last_event_and_saves_it(test: TestContext) {
    #[derive(Event)]
    struct Farewell;
    let (trace, level) = (Trace::new(), test.add(node("Level")));
    let mut app = test.add_app(|app| {
        let heard = trace.note("heard");
        let look = |world: &mut World| {
            let mut names = world.query::<&Name>();
            let has_hero = names.iter(world).any(|it| it.as_str() == "Hero");
            if has_hero { "saved" } else { "lost" }
        };
        app.add_observer(move |_: On<Farewell>| heard())
            .add_systems(Last, trace.watch(look).run_if(on_message::<AppExit>));
    });
    app.reparent(&level);
    under(&level, node("Hero"));
    test.frame().await;
    send_event(&app, Farewell);
    level.free();
    assert_eq!(trace.take(), ["heard", "saved"]);
}

#[godot_test]
async fn a_deferred_action_runs_after_the_calls_that_nodes_have_deferred(test: TestContext) {
    let mut target = test.add(node("Before"));
    test.frame().await;
    test.once(Update, move |world| {
        world.non_send::<GodotHost>().defer(|world| {
            let is_renamed = world
                .non_send::<GodotHost>()
                .node()
                .has_node("../Test/After");
            godot_print!("renamed: {is_renamed}");
        });
        target.call_deferred("set_name", vslice!["After"]);
    });
    test.frame().await;
    test.expect_log(&["renamed: true"]);
}
