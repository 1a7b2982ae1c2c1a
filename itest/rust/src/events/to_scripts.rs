use godot::classes::{Performance, performance::Monitor};

use super::*;

#[derive(Event)]
struct WaveBegan(i32, String);

#[derive(EntityEvent)]
struct Died(Entity);

fn start(test: &TestContext) -> Trace<i64> {
    start_listening(test, |app| {
        app.add_godot_signal("wave_began", |wave: &WaveBegan| (wave.0, wave.1.clone()))
            .add_godot_entity_signal("died", |_: &Died| ("lava",));
    })
}

#[godot_test]
async fn a_script_connects_and_awaits_like_on_any_signal(test: TestContext) {
    start(&test);
    let script = test.add_script(
        "
        extends Node
        var heard := []
        func _ready():
            BevyAppSingleton.events.wave_began.connect(func(number, boss): heard.append([number, boss]))
            BevyAppSingleton.events.connect('wave_began', func(number, _boss): heard.append(number), CONNECT_ONE_SHOT)
            heard.append({'awaited': await BevyAppSingleton.events.wave_began})
        ",
    );
    test.once(Update, |world| {
        world.trigger(WaveBegan(1, "Rat".into()));
        world.trigger(WaveBegan(2, "Bat".into()));
    });
    test.frame().await;
    assert_eq!(
        script.get("heard").to_string(),
        r#"[[1, "Rat"], 1, { "awaited": [1, "Rat"] }, [2, "Bat"]]"#
    );
}

#[godot_test]
async fn an_entity_event_is_heard_per_node_and_handlers_may_do_anything(test: TestContext) {
    let numbers = start(&test);
    let (rat, bat) = (test.add(node("Rat")), test.add(node("Bat")));
    let script = test.add_script(
        "
        extends Node
        var heard := []
        func _ready():
            BevyAppSingleton.events.died.connect(func(node, cause): heard.append([str(node.name) if node else null, cause]))
            BevyAppSingleton.events.of($'../Rat').died.connect(bury_rat)
        func bury_rat(cause):
            heard.append(cause)
            $'../Rat'.free()
            add_child(Node.new())
            BevyAppSingleton.send_event('number', 1)
        ",
    );
    test.frame().await;
    let entities = [&bat, &rat].map(|node| test.entity(node).unwrap());
    test.once(Update, move |world| {
        entities.into_iter().for_each(|it| world.trigger(Died(it)));
    });
    test.frames(2).await;
    assert_eq!(
        script.get("heard").to_string(),
        r#"[["Bat", "lava"], "lava", [<null>, "lava"]]"#
    );
    assert_eq!(numbers.take(), [1]);
    assert!(!test.exists(entities[1]) && test.entity(&script.get_child(0).unwrap()).is_some());
}

#[godot_test]
async fn the_signals_of_freed_nodes_do_not_pile_up(test: TestContext) {
    start(&test);
    let objects = || Performance::singleton().get_monitor(Monitor::OBJECT_COUNT);
    let before = objects();
    test.run_script(
        "for i in 5000: var it := Node.new(); BevyAppSingleton.events.of(it); it.free()",
        &[],
    );
    assert!(objects() < before + 50.0);
}

#[godot_test]
async fn a_signal_for_an_entity_that_was_just_despawned_has_its_node(test: TestContext) {
    #[derive(EntityEvent)]
    struct Fell(Entity);
    test.start_core(|app| _ = app.add_godot_entity_signal("fell", |_: &Fell| ()));
    let boss = test.add(node("Boss"));
    let listener = test.add_script(
        "
        extends Node
        var heard := []
        func _ready():
            BevyAppSingleton.events.of($'../Boss').fell.connect(func(): heard.append('own'))
            BevyAppSingleton.events.fell.connect(func(node): heard.append(str(node.name)))
        ",
    );
    test.frame().await;
    let entity = test.entity(&boss).unwrap();
    test.world(|world| {
        world.despawn(entity);
        world.trigger(Fell(entity));
    });
    assert_eq!(listener.get("heard"), varray!["own", "Boss"].to_variant());
}
