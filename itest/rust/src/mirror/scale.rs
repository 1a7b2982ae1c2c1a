//! Large and repeated changes. How long they take is for the benchmarks to show.

use godot::classes::{Os, Performance, performance::Monitor};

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

#[godot_test(timeout = 120)]
async fn two_hundred_thousand_nodes_in_one_frame(test: TestContext) {
    let top = node("Top");
    for _ in 0..2_000 {
        let group = under(&top, Node::new_alloc());
        (1..100).for_each(|_| drop(under(&group, Node::new_alloc())));
    }
    test.start_core(|_| {});
    mirror_move_and_free(&test, top, 200_001).await;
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
    // Godot's memory, and Rust's.
    let memory = || {
        [
            Os::singleton().get_static_memory_usage() as isize,
            rust_heap(),
        ]
    };
    let (mut after_the_first_few, mut early_memory) = (None, None);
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
        // Bevy starts to reuse entity ids only once it has a pool of them.
        if round == 100 {
            early_memory = Some(memory());
        }
    }
    let (early, late) = (early_memory.unwrap(), memory());
    println!("bytes in Godot and in Rust: {early:?} after 100 changes, {late:?} after 1,000");
    // Less than a byte a change.
    assert!(late[0] - early[0] < 900 && late[1] - early[1] < 900);
}
