use super::*;

const LEVEL: &str = "res://scenes/level.tscn";

#[godot_test]
async fn a_system_changes_and_reloads_the_scene_and_hears_when_it_is_mirrored(test: TestContext) {
    let seen = Trace::new();
    test.start(|app| {
        let seen = seen.clone();
        app.add_plugins(GodotDefaultPlugins).add_observer(
            move |ready: On<CurrentSceneReady>,
                  names: Query<&Name>,
                  armored: Query<(), With<Armor>>| {
                seen.push(format!(
                    "{} {}",
                    names.get(ready.entity).unwrap(),
                    armored.count()
                ));
            },
        );
    });
    with_commands(&test, |commands| commands.change_scene(LEVEL));
    test.frames(3).await;
    let first = test.tree().get_current_scene().unwrap();
    with_commands(&test, |commands| commands.reload_scene());
    test.frames(3).await;
    assert_eq!(seen.take(), ["Test 0", "Level 2", "Level 2"]);
    assert!(!first.is_instance_valid());
}

#[godot_test]
async fn a_change_that_fails_keeps_the_current_scene(test: TestContext) {
    with_commands_after_start(&test, |commands| {
        commands.change_scene("res://nowhere.tscn");
        commands.reload_scene();
    });
    test.frames(2).await;
    test.expect_log(&["ERROR: cannot change to the scene `res://nowhere.tscn`"]);
    test.expect_log(&["ERROR: Node `/root/Test` cannot be reloaded"]);
    assert_eq!(test.tree().get_current_scene(), Some(test.root()));
}

#[godot_test]
async fn spawned_things_go_with_their_level(test: TestContext) {
    with_commands_after_start(&test, |commands| {
        commands.spawn((GodotScene::from_path(OGRE), Name::new("OfTheOldLevel")));
        commands.change_scene(LEVEL);
        commands.spawn((GodotScene::from_path(OGRE), Name::new("OfTheNewLevel")));
    });
    test.frames(3).await;
    let left = test.world(|world| {
        world
            .query_filtered::<&Name, With<GodotScene>>()
            .single(world)
            .unwrap()
            .to_string()
    });
    assert_eq!(left, "OfTheNewLevel");
    assert!(
        test.tree()
            .get_current_scene()
            .unwrap()
            .has_node("OfTheNewLevel")
    );
}

fn with_commands_after_start(test: &TestContext, action: fn(&mut Commands)) {
    start(test);
    with_commands(test, action);
}

#[godot_test]
async fn reloading_says_if_there_is_no_scene_but_not_during_a_change(test: TestContext) {
    with_commands_after_start(&test, |commands| {
        commands.change_scene(LEVEL);
        commands.reload_scene();
    });
    test.frames(5).await;
    assert!(test.take_logs(&["reload"]).is_empty());
    test.tree().get_current_scene().unwrap().free();
    with_commands(&test, |commands| commands.reload_scene());
    test.frames(5).await;
    test.expect_log(&["ERROR", "no current scene to reload"]);
}
