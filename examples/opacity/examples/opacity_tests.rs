//! Run by a `GodotTestRunner` scene, in `cargo xtask test`.

use bevy_app::App;
use godot::prelude::*;
use godot_bevy_core::prelude::*;
use godot_bevy_testkit::{TestContext, godot_test};
use opacity::{Opacity, OpacityPlugin};

#[bevy_app]
fn build(app: &mut App) {
    app.add_plugins(OpacityPlugin);
}

#[godot_test]
async fn opacity_is_read_once_and_then_written(test: TestContext) {
    let mut ghost = test.add(Node2D::new_alloc());
    ghost.set_modulate(Color::RED.with_alpha(0.5));
    test.frame().await;
    assert_eq!(test.component(&ghost), Some(Opacity(0.5)));

    let entity = test.entity(&ghost).unwrap();
    for alpha in [0.25, 7.0] {
        test.world(|world| _ = world.entity_mut(entity).insert(Opacity(alpha)));
        test.frame().await;
        assert_eq!(ghost.get_modulate(), Color::RED.with_alpha(0.25));
    }
    test.expect_log(&["WARNING", "keeps its opacity"]);
}

#[godot_test]
async fn an_entity_that_adopts_a_node_keeps_its_opacity(test: TestContext) {
    test.frame().await;
    let ghost = Node2D::new_alloc();
    test.world(|world| {
        world
            .spawn((Opacity(0.5), GodotNodeHandle::new(&ghost)))
            .id()
    });
    test.frames(2).await;
    test.add(ghost.clone());
    test.frame().await;
    assert_eq!(ghost.get_modulate().a, 0.5);
}
