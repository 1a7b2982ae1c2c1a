//! What an event's observers see while nodes are being replaced.

use super::*;

#[derive(Component, Default, GodotNode)]
#[gdbevy(base = Node2D, class_name = ChampionNode)]
struct Champion;

#[derive(Event)]
struct Look(String);

#[derive(EntityEvent)]
struct Poke(Entity);

/// For each event: its label, and the champions that its observer has seen, oldest first.
struct Views {
    seen: Trace<(String, Vec<Entity>)>,
    old: Entity,
}

impl Views {
    fn take(&self) -> Vec<String> {
        let describe = |(label, mut champions): (String, Vec<Entity>)| {
            champions.sort_by_key(|&it| it != self.old);
            let ages = champions
                .iter()
                .map(|&it| if it == self.old { " old" } else { " new" });
            format!("{label}:{}", String::from_iter(ages))
        };
        self.seen.take().into_iter().map(describe).collect()
    }
}

/// Runs `STEP` once, in the `callback` that is set.
const DIRECTOR: &str = "
    extends Node
    var old: Node
    var callback := ''
    func look(label): BevyAppSingleton.send_event('look', label)
    func spawn(): old.get_parent().add_child(ChampionNode.new())
    func _physics_process(_delta): if callback == 'physics': step()
    func _process(_delta): if callback == 'process': step()
    func step():
        callback = ''
        STEP
";

async fn start(test: &TestContext, builder: impl FnOnce(&mut App)) -> Views {
    let seen = Trace::new();
    BevyApp::restart(&test.app()).unwrap();
    start_listening(test, |app| {
        let (looks, pokes) = (seen.clone(), seen.clone());
        type Champions<'w, 's> = Query<'w, 's, Entity, With<Champion>>;
        app.add_godot_event("look", |it| {
            Some(Look(it.try_to().unwrap_or("named".into())))
        })
        .add_godot_entity_event("poke", |_| Some(Poke))
        .add_observer(move |it: On<Look>, all: Champions| {
            looks.push((it.0.clone(), all.iter().collect()));
        })
        .add_observer(move |it: On<Poke>, all: Champions| {
            pokes.push(("poke".into(), Vec::from_iter(all.get(it.0))));
        });
        builder(app);
    });
    test.frames(2).await;
    seen.take();
    let old = test.world(|world| {
        world
            .query_filtered::<Entity, With<Champion>>()
            .single(world)
    });
    Views {
        seen,
        old: old.unwrap(),
    }
}

/// Runs `step` between frames, in a physics step and in `_process`, with each number of steps.
async fn check(test: &TestContext, step: &str, expected: &[&str]) {
    for (callback, steps) in [
        ("", 1),
        ("", 0),
        ("physics", 1),
        ("physics", 3),
        ("process", 1),
        ("process", 0),
    ] {
        let level = test.add(Node2D::new_alloc());
        let old = under(&level, ChampionNode::new_alloc());
        let mut director = test.add_script(&DIRECTOR.replace("STEP", step));
        director.set("old", &old.to_variant());
        let views = start(test, |_| {}).await;
        match callback {
            "" => _ = director.call("step", &[]),
            _ => director.set("callback", &callback.to_variant()),
        }
        test.frame_with_steps(steps).await;
        test.frames(2).await;
        assert_eq!(
            views.take(),
            expected,
            "`{step}` in `{callback}` with {steps} steps"
        );
        test.root().get_children().iter_shared().for_each(Gd::free);
        if old.is_instance_valid() {
            old.free();
        }
    }
}

#[godot_test]
async fn an_event_sees_the_old_entity_before_a_respawn_and_the_new_one_after(test: TestContext) {
    for respawn in [
        "old.queue_free(); spawn()",
        "var level = old.get_parent(); old.free(); level.add_child(ChampionNode.new())",
        "var level = old.get_parent(); level.remove_child(old); level.add_child(ChampionNode.new())",
        "old.get_parent().queue_free(); var level = Node2D.new(); level.add_child(ChampionNode.new()); add_child(level)",
        "spawn(); old.queue_free()",
    ] {
        let step = format!("look('before'); {respawn}; look('after')");
        check(&test, &step, &["before: old", "after: new"]).await;
        check(
            &test,
            &format!("look('before'); {respawn}"),
            &["before: old"],
        )
        .await;
    }
}

#[godot_test]
async fn a_respawn_during_delivery_is_seen_like_any_other(test: TestContext) {
    for steps in [0, 1, 3] {
        let old = test.add(ChampionNode::new_alloc());
        let step = "look('before'); old.queue_free(); spawn(); look('after')";
        let mut director = test.add_script(&DIRECTOR.replace("STEP", step));
        director.set("old", &old.to_variant());
        let (director, mut app) = (director.instance_id(), test.app());
        let views = start(&test, |app| {
            app.add_observer(move |_: On<Poke>| {
                Gd::<Node>::from_instance_id(director).call("step", &[]);
            });
        })
        .await;
        app.call("send_event_to", vslice![old, "poke", Variant::nil()]);
        test.frame_with_steps(steps).await;
        test.frames(2).await;
        let expected = ["poke: old", "before: old", "after: new"];
        assert_eq!(views.take(), expected, "with {steps} steps");
        test.root().get_children().iter_shared().for_each(Gd::free);
    }
}

#[godot_test]
async fn an_event_waits_for_its_target_while_the_mirror_is_gated(test: TestContext) {
    #[derive(Resource)]
    struct Shut;

    test.add(ChampionNode::new_alloc());
    let views = start(&test, |app| {
        let is_open = not(resource_exists::<Shut>);
        app.configure_sets(First, SceneTreeSet::Apply.run_if(is_open));
    })
    .await;
    test.world(|world| world.insert_resource(Shut));
    let new = test.add(ChampionNode::new_alloc());
    (test.app()).call("send_event_to", vslice![new, "poke", Variant::nil()]);
    test.frames(3).await;
    assert!(views.take().is_empty());
    test.world(|world| world.remove_resource::<Shut>());
    test.frames(2).await;
    assert_eq!(views.take(), ["poke: new"]);
}

#[godot_test]
async fn a_node_that_sends_and_then_frees_itself_is_seen_whatever_else_arrives(test: TestContext) {
    check(
        &test,
        "spawn(); look('dying'); old.queue_free()",
        &["dying: old new"],
    )
    .await;
    let with_an_effect = "old.queue_free(); add_child(Sprite2D.new()); look('dying')";
    check(&test, with_an_effect, &["dying: old"]).await;
    check(
        &test,
        "look('dying'); old.free(); look('dead')",
        &["dying: old", "dead:"],
    )
    .await;
}

#[godot_test]
async fn an_events_target_and_the_nodes_in_its_payload_are_always_found(test: TestContext) {
    let late = "old.queue_free(); spawn(); BevyAppSingleton.send_event_to(old, 'poke', null); look('after')";
    check(&test, late, &["poke: old", "after: new"]).await;
    let early = "var new = ChampionNode.new(); BevyAppSingleton.send_event_to(new, 'poke', null); \
                 look('before'); old.free(); add_child(new)";
    check(&test, early, &["poke: new", "before: old"]).await;
    let named = "old.queue_free(); spawn(); look(old); look({'who': old}); look([old]); look({})";
    check(
        &test,
        named,
        &[
            "named: old new",
            "named: old new",
            "named: old new",
            "named: new",
        ],
    )
    .await;
}

#[godot_test]
async fn rust_finds_the_entities_that_its_events_name(test: TestContext) {
    let old = test.add(ChampionNode::new_alloc());
    let handle = GodotNodeHandle::new(&old);
    let views = start(&test, |app| {
        app.add_systems(Startup, move |signals: GodotSignals| {
            signals.connect(handle, "tree_exited", |_| Some(Look("exited".into())));
        });
    })
    .await;
    old.free();
    let sender = sender(&test);
    sender.send(Poke(views.old)).unwrap();
    sender.about(handle).send(Look("about".into())).unwrap();
    sender.send(Look("plain".into())).unwrap();
    test.frame().await;
    assert_eq!(
        views.take(),
        ["exited: old", "poke: old", "about: old", "plain:"]
    );
}

#[godot_test]
async fn a_reloaded_level_is_heard_with_only_its_own_entities(test: TestContext) {
    test.start_core(|app| _ = app.add_godot_event("look", |_| Some(Look(String::new()))));
    test.tree().change_scene_to_file("res://scenes/arena.tscn");
    test.frame().await;
    let added = Trace::new();
    let views = start(&test, |app| {
        let added = added.clone();
        app.add_observer(move |_: On<Add, Champion>, all: Query<&Champion>| {
            added.push(all.count());
        });
    })
    .await;
    test.once(Update, |world| {
        let sender = world.resource::<GodotEventSender>().clone();
        sender.send(Look("before".into())).unwrap();
        world.commands().reload_scene();
        world.flush();
        sender.send(Look("between".into())).unwrap();
    });
    test.frames(3).await;
    assert_eq!(views.take(), ["before: old", "between: new", "ready: new"]);
    assert_eq!(added.take(), [1, 1]);
}

#[godot_test]
async fn systems_see_one_champion_when_a_physics_step_replaces_it(test: TestContext) {
    for is_pooled in [false, true] {
        let (mut old, counts) = (test.add(ChampionNode::new_alloc()), Trace::new());
        let removed = Trace::new();
        start(&test, |app| {
            let count = |world: &mut World| world.query::<&Champion>().iter(world).count();
            let removed = removed.clone();
            app.add_systems(FixedUpdate, counts.watch(count))
                .add_systems(Update, counts.watch(count))
                .add_observer(move |it: On<Remove, Champion>, all: Query<&Champion>| {
                    removed.push(all.contains(it.entity));
                });
        })
        .await;
        let (inner, mut leaver) = (test.clone(), old.clone());
        test.once(FixedLast, move |_| {
            if is_pooled {
                detach(&leaver);
            } else {
                leaver.queue_free();
            }
            inner.add(ChampionNode::new_alloc());
        });
        test.frame_with_steps(3).await;
        test.frame().await;
        assert!(
            counts.take().iter().all(|&it| it == 1),
            "pooled: {is_pooled}"
        );
        assert_eq!(removed.take(), [true]);
        if is_pooled {
            old.queue_free();
        }
        test.root().get_children().iter_shared().for_each(Gd::free);
    }
}
