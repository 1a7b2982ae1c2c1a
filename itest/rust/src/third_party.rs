//! The feature crate that the manual shows.

use opacity::{Opacity, OpacityPlugin};

use crate::support::*;

#[godot_test]
async fn opacity_is_read_once_and_then_written(test: TestContext) {
    test.start(|app| _ = app.add_plugins(OpacityPlugin));
    let mut ghost = test.add(Node2D::new_alloc());
    ghost.set_modulate(Color::RED.with_alpha(0.5));
    test.frame().await;
    assert_eq!(test.component(&ghost), Some(Opacity(0.5)));

    for alpha in [0.25, 7.0] {
        test.insert(&ghost, Opacity(alpha));
        test.frame().await;
        assert_eq!(ghost.get_modulate(), Color::RED.with_alpha(0.25));
    }
    test.expect_log(&["WARNING", "keeps its opacity"]);
}

#[godot_test]
async fn an_entity_that_adopts_a_node_keeps_its_opacity(test: TestContext) {
    test.start(|app| _ = app.add_plugins(OpacityPlugin));
    let ghost = Node2D::new_alloc();
    test.world(|world| {
        world
            .spawn((Opacity(0.5), GodotNodeHandle::new(&ghost)))
            .id()
    });
    test.frames(2).await;
    assert_eq!(test.add(ghost.clone()).get_modulate().a, 0.5);
}
