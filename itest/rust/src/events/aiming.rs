//! Events about nodes.

use super::*;

#[derive(EntityEvent)]
struct Hit {
    entity: Entity,
    amount: i32,
}

fn start(test: &TestContext) -> Trace<String> {
    let hits = Trace::new();
    start_listening(test, |app| {
        let hits = hits.clone();
        app.add_godot_entity_event_from("hit", |entity, amount| Hit { entity, amount })
            .add_observer(move |hit: On<Hit>, names: Query<&Name>| {
                hits.push(format!("{} {}", names.get(hit.entity).unwrap(), hit.amount));
            });
    });
    hits
}

fn hit(test: &TestContext, node: &Variant, amount: i32) -> bool {
    let call = format!("return BevyAppSingleton.send_event_to(node, 'hit', {amount})");
    test.run_script(&call, &[("node", node.clone())]).to()
}

#[godot_test]
async fn a_new_node_has_its_entity_and_one_that_freed_itself_still_does(test: TestContext) {
    let early = test.add(node("Early"));
    assert!(hit(&test, &early.to_variant(), 1));
    let hits = start(&test);
    test.frame().await;
    let new = test.add(node("New"));
    assert!(hit(&test, &new.to_variant(), 2) && hit(&test, &early.to_variant(), 3));
    early.free();
    test.frame().await;
    assert_eq!(hits.take(), ["Early 1", "New 2", "Early 3"]);
}

#[godot_test]
async fn only_the_targets_own_observers_hear_it(test: TestContext) {
    start(&test);
    let nodes = [test.add(node("A")), test.add(node("B"))];
    test.frame().await;
    let heard = Trace::new();
    for (position, node) in nodes.iter().enumerate() {
        let note = heard.note(position);
        test.edit(node, |entity| {
            entity.observe(move |_: On<Hit>| note());
        });
    }
    sender(&test)
        .send_to(GodotNodeHandle::new(&nodes[1]), |entity| Hit {
            entity,
            amount: 0,
        })
        .unwrap();
    test.frame().await;
    assert_eq!(heard.take(), [1]);
}

#[godot_test]
async fn a_bad_aim_is_dropped_with_a_warning(test: TestContext) {
    let hits = start(&test);
    assert!(hit(
        &test,
        &test.add(excluded(node("Ghost"))).to_variant(),
        1
    ));
    assert!(!hit(&test, &Variant::nil(), 2));
    test.expect_log(&["`hit` was dropped", "must be a node"]);
    let freed = node("Freed").to_variant();
    freed.call("free", &[]);
    assert!(!hit(&test, &freed, 2) && !hit(&test, &7.to_variant(), 2));
    assert!(!script_calls(&test, "send_event('hit', 3)"));
    test.expect_log(&["`hit` with int `3`", "use `send_event_to`"]);
    assert!(!script_calls(
        &test,
        "send_event_to(BevyAppSingleton, 'number', 4)"
    ));
    test.expect_log(&["`number` with int `4`", "use `send_event`"]);
    test.frame().await;
    test.expect_log(&["Hit` was dropped", "Node `/root/Test/Ghost` has no entity"]);
    assert!(hits.take().is_empty());
}

#[godot_test]
async fn events_can_be_gathered_and_handled_in_a_fixed_step(test: TestContext) {
    #[derive(Event, Clone)]
    struct Heal(GodotNodeHandle, f32);
    #[derive(bevy::prelude::Resource, Default)]
    struct Backlog(Vec<Heal>);
    let batches = Trace::new();
    test.start_core(|app| {
        let batches = batches.clone();
        app.init_resource::<Backlog>()
            .add_godot_event("heal", |payload| {
                let fields = payload.try_to::<VarDictionary>().ok()?;
                let patient = GodotNodeHandle::new(fields.get("who")?.try_to::<Gd<Node>>().ok()?);
                Some(Heal(patient, fields.get("by")?.try_to().ok()?))
            })
            .add_observer(|heal: On<Heal>, mut backlog: ResMut<Backlog>| {
                backlog.0.push(heal.clone());
            })
            .add_systems(
                FixedUpdate,
                move |mut backlog: ResMut<Backlog>, index: Res<NodeEntityIndex>| {
                    batches.push(
                        backlog
                            .0
                            .drain(..)
                            .map(|it| (index.get(it.0.instance_id()), it.1))
                            .collect::<Vec<_>>(),
                    );
                },
            );
    });
    let node = test.add_script(
        "extends Node\nfunc _ready(): for by in [1.0, 2.0]: BevyAppSingleton.send_event('heal', {'who': self, 'by': by})",
    );
    test.frame_with_steps(0).await;
    test.frame_with_steps(2).await;
    let entity = test.entity(&node);
    assert_eq!(batches.take(), [vec![(entity, 1.0), (entity, 2.0)], vec![]]);
}
