//! Large and repeated changes. How long they take is for the benchmarks to show.

use godot::classes::{Performance, performance::Monitor};

use super::*;

async fn mirror_move_and_free(test: &TestContext, mut top: Gd<Node>, count: usize) {
    let mirrored = || test.world(|world| world.resource::<NodeEntityIndex>().len());
    let home = test.add(node("Home"));
    test.frame().await;
    let before = mirrored();
    test.add(top.clone());
    test.frame().await;
    assert_eq!(mirrored(), before + count);
    let entity = test.entity(&top);
    top.reparent(&home);
    test.frame().await;
    assert_eq!(test.entity(&top), entity);
    assert_mirrors_tree(test);
    top.free();
    test.frame().await;
    assert_eq!(mirrored(), before);
}

#[godot_test]
async fn a_chain_five_thousand_deep(test: TestContext) {
    let wrap = |inner: Gd<Node>, _| under(&node("Link"), inner).get_parent().unwrap();
    mirror_move_and_free(&test, (1..5_000).fold(node("End"), wrap), 5_000).await;
}

#[godot_test]
async fn twenty_thousand_children_of_one_parent(test: TestContext) {
    let parent = node("Parent");
    for _ in 0..20_000 {
        under(&parent, Node::new_alloc());
    }
    mirror_move_and_free(&test, parent, 20_001).await;
}

#[godot_test]
async fn a_thousand_scene_changes_leave_nothing_behind(test: TestContext) {
    let census = || {
        let entities = test.world(|world| world.entities().count_spawned());
        (
            Performance::singleton().get_monitor(Monitor::OBJECT_COUNT),
            entities,
        )
    };
    let mut after_the_first_few = None;
    for round in 0..1_000 {
        match round % 2 {
            0 => test.tree().change_scene_to_file("res://scenes/level.tscn"),
            _ => test.tree().reload_current_scene(),
        };
        test.frames(3).await;
        if round % 100 == 9 {
            assert_mirrors_tree(&test);
            assert_eq!(census(), *after_the_first_few.get_or_insert_with(census));
        }
    }
}
