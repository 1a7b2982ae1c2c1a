//! Children that belong to their parent, and not to the game.

use godot::classes::{AcceptDialog, ColorPicker, Label, ScrollContainer, node::InternalMode};

use super::*;

#[godot_test]
async fn despawning_a_containers_children_frees_only_the_games(test: TestContext) {
    let scroller = test.add(ScrollContainer::new_alloc());
    let label = under(&scroller, Label::new_alloc());
    let bar = scroller.get_v_scroll_bar().unwrap();
    test.frame().await;
    for _ in 0..2 {
        test.edit(&scroller, |it| _ = it.despawn_related::<GodotChildren>());
        test.frames(2).await;
        assert!(!label.is_instance_valid() && bar.is_instance_valid());
        assert_mirrors_tree(&test);
    }
    let entity = test.entity(&scroller).unwrap();
    test.world(|world| world.despawn(entity));
    test.frame().await;
    assert!(!bar.is_instance_valid());
}

#[godot_test]
async fn no_part_of_a_built_in_control_is_freed_however_deep_it_lies(test: TestContext) {
    let owners: [Gd<Node>; 2] = [
        ColorPicker::new_alloc().upcast(),
        AcceptDialog::new_alloc().upcast(),
    ];
    for owner in owners.map(|it| test.add(it)) {
        test.frames(2).await;
        let (nodes, top) = (test.tree().get_node_count(), test.entity(&owner).unwrap());
        test.world(|world| {
            let mut children = world.query::<&GodotChildren>();
            let parts: Vec<_> = children.query(world).iter_descendants(top).collect();
            assert!(parts.len() > 3);
            parts.into_iter().for_each(|part| _ = world.despawn(part));
        });
        test.frames(2).await;
        assert_eq!(test.tree().get_node_count(), nodes);
        assert_mirrors_tree(&test);
    }
}

#[godot_test]
async fn a_scripts_internal_children_stay_and_what_the_game_put_in_them_goes(test: TestContext) {
    let mut owner = test.add(node("Owner"));
    let parts = [
        InternalMode::FRONT,
        InternalMode::DISABLED,
        InternalMode::BACK,
    ]
    .map(|mode| {
        let part = Node::new_alloc();
        owner.add_child_ex(&part).internal(mode).done();
        part
    });
    let content = under(&parts[0], node("Content"));
    test.frame().await;
    for node in parts.iter().chain([&content]) {
        let entity = test.entity(node).unwrap();
        test.world(|world| world.despawn(entity));
    }
    test.frame().await;
    assert_eq!(parts.map(|it| it.is_instance_valid()), [true, false, true]);
    assert!(!content.is_instance_valid());
}
