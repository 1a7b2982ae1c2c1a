use godot_bevy::scene::SceneError;

use super::*;

#[godot_test]
async fn each_failure_gives_one_event_and_one_error_and_later_spawns_work(test: TestContext) {
    let (ready, failed) = start(&test);
    let (freed, attic) = (node("Freed"), test.add(excluded(node("Attic"))));
    let under =
        |parent: &Gd<Node>| GodotScene::from_path(OGRE).with_parent(GodotNodeHandle::new(parent));
    let cases = [
        (
            GodotScene::from_path("res://nowhere.tscn"),
            "`res://nowhere.tscn`",
            SceneError::NotFound,
        ),
        (
            GodotScene::from_path("uid://b0gus1d"),
            "`uid://b0gus1d`",
            SceneError::NotFound,
        ),
        (GodotScene::from_path(""), "``", SceneError::NotFound),
        (
            GodotScene::from_path("res://scenes/curve.tres"),
            "curve.tres",
            SceneError::NotAScene("Curve".into()),
        ),
        (
            GodotScene::from_handle(PackedScene::new_gd().into()),
            "without a path",
            SceneError::Damaged,
        ),
        (under(&freed), OGRE, SceneError::ParentFreed),
        (under(&attic), OGRE, SceneError::NotMirrored),
    ];
    freed.free();
    for (scene, name, error) in cases {
        let entity = spawn(&test, scene);
        test.frames(3).await;
        test.expect_log(&["ERROR", name, &error.to_string()]);
        assert_eq!(failed.take(), [SceneFailed { entity, error }]);
        test.world(|world| _ = world.entity_mut(entity).insert(GodotScene::from_path(OGRE)));
        test.frame().await;
        assert_eq!(ready.take(), [SceneReady { entity }]);
    }
    assert_eq!(attic.get_child_count(), 0);
}

#[godot_test]
async fn an_entity_that_has_a_node_keeps_it(test: TestContext) {
    let (_, failed) = start(&test);
    test.frame().await;
    test.insert(&test.root(), GodotScene::from_path(OGRE));
    test.frame().await;
    assert_eq!(
        failed.take(),
        [SceneFailed {
            entity: test.entity(&test.root()).unwrap(),
            error: SceneError::HasNode
        }]
    );
    test.expect_log(&["ERROR", "with_parent"]);
}

#[godot_test]
async fn a_missing_plugin_is_named_once(test: TestContext) {
    test.start_core(|_| {});
    for _ in 0..2 {
        spawn(&test, GodotScene::from_path(OGRE));
    }
    test.expect_log(&["ERROR", "GodotScenePlugin"]);
}
