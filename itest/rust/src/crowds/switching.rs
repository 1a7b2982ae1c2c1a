use bevy::ecs::schedule::ScheduleLabel;

use super::{drawing::flipbook, *};
use crate::carriers::{Armor, plate};

fn switch(mut entity: EntityWorldMut, scene: Scene, removes_first: bool) {
    let is_baked = entity.contains::<BakedScene>();
    if removes_first {
        entity.remove::<(BakedScene, GodotScene)>();
    }
    match is_baked {
        true => entity.insert(GodotScene::from_handle(scene)),
        false => entity.insert(BakedScene::from_handle(scene)),
    };
}

#[godot_test]
async fn an_entity_keeps_its_components_and_place_and_is_drawn_once_in_every_frame(
    test: TestContext,
) {
    start(&test, |_| {});
    let mut solid = Node3D::new_alloc();
    solid.set_position(Vector3::new(100.0, 0.0, 0.0));
    let cases: [(Gd<Node>, Gd<Node>); 2] = [
        (disc(1, 1).upcast(), at(100.0).upcast()),
        (ball(1, 1).upcast(), solid.upcast()),
    ];
    for (root, parent) in cases {
        under(&root, plate(4));
        let (scene, parent) = (scene(root), test.add(parent));
        let entity = spawn(
            &test,
            baked(&scene, 1.0).with_parent(GodotNodeHandle::new(&parent)),
        );
        test.frame().await;
        give(&test, entity, Armor(9));
        let schedules = [
            PreUpdate.intern(),
            FixedUpdate.intern(),
            Update.intern(),
            Last.intern(),
        ];
        for number in 0..48_u32 {
            let (scene, times) = (scene.clone(), if number % 5 == 4 { 2 } else { 1 });
            test.once(schedules[number as usize / 2 % 4], move |world| {
                (0..times)
                    .for_each(|_| switch(world.entity_mut(entity), scene.clone(), number % 3 == 0));
                world.get_mut::<Transform>(entity).unwrap().translation.x = number as f32;
            });
            let waits = number % 7 < 4;
            for steps in [1 + number % 2, 0, 1]
                .into_iter()
                .take(if waits { 3 } else { 1 })
            {
                test.frame_with_steps(steps).await;
                assert_eq!(drawn(&test), [100.0 + number as f32], "{number}");
            }
            assert_eq!(get(&test, entity), Some(Armor(9)));
            assert_ne!(
                test.has::<BakedScene>(entity),
                test.has::<GodotScene>(entity)
            );
            if waits {
                let global = get::<GlobalTransform>(&test, entity).unwrap();
                assert_eq!(global.translation().x, 100.0 + number as f32);
                assert_eq!(test.has::<Mirrored>(entity), test.has::<GodotScene>(entity));
                assert_eq!(
                    parent.get_child_count(),
                    i32::from(test.has::<Mirrored>(entity))
                );
                assert!(test.has::<Groups>(entity));
            }
        }
        parent.free();
        test.frames(2).await;
        assert!(!test.exists(entity));
    }
}

#[godot_test]
async fn its_baked_children_and_its_looks_go_along(test: TestContext) {
    start(&test, |_| {});
    let (kind, level) = (scene(sprite()), test.add(at(100.0)));
    let head = spawn(
        &test,
        GodotScene::from_handle(kind.clone()).with_parent(GodotNodeHandle::new(&level)),
    );
    let hat = spawn(&test, (baked(&kind, 1.0), ChildOf(head)));
    give(&test, head, Tint::rgb(1.0, 0.0, 0.0));
    test.frame().await;
    for x in [10.0, 20.0, 30.0, 40.0] {
        test.world(|world| switch(world.entity_mut(head), kind.clone(), false));
        move_to(&test, head, Vec3::X * x);
        for _ in 0..2 {
            test.frame().await;
            assert_eq!(drawn(&test), [100.0 + x, 101.0 + x]);
        }
    }
    let node = level.get_child(0).unwrap().cast::<Node2D>();
    assert_eq!(node.get_modulate(), Color::RED);
    test.world(|world| _ = world.entity_mut(head).remove::<Tint>());
    test.frame().await;
    assert_eq!(node.get_modulate(), Color::WHITE);
    test.world(|world| world.despawn(head));
    test.frame().await;
    assert!(drawn(&test).is_empty() && !test.exists(hat));
}

#[godot_test]
async fn an_animation_goes_on_where_it_was(test: TestContext) {
    start(&test, |_| {});
    let kind = scene(flipbook());
    let entity = spawn(&test, baked(&kind, 0.0));
    spawn(&test, baked(&kind, 0.0));
    for frame in 0..60 {
        if frame % 11 == 10 {
            test.world(|world| switch(world.entity_mut(entity), kind.clone(), false));
        }
        test.frame().await;
        let mut frames = Vec::from_iter(instances(&test).iter().map(|it| it.numbers[2] as i32));
        frames.extend(
            test.root()
                .get_children()
                .iter_shared()
                .map(|it| it.get("frame").to::<i32>()),
        );
        assert_eq!(frames, [frames[0]; 2], "{frame}");
    }
}

#[godot_test]
async fn a_scene_that_cannot_be_baked_keeps_its_nodes(test: TestContext) {
    start(&test, |_| {});
    let ogre = spawn(&test, GodotScene::from_path("res://scenes/ogre.tscn"));
    test.frame().await;
    give(&test, ogre, BakedScene::from_path("res://scenes/ogre.tscn"));
    test.frames(2).await;
    test.expect_log(&["ERROR:", "its root, a Goblin, has a script"]);
    assert!(test.has::<Mirrored>(ogre) && !test.has::<BakedScene>(ogre));
}

#[godot_test]
async fn another_baked_scene_replaces_the_first_and_none_leaves_nothing(test: TestContext) {
    start(&test, |_| {});
    let (entity, pair) = (spawn(&test, baked(&scene(sprite()), 1.0)), sprite());
    under(&pair, sprite());
    test.frame().await;
    let pair = BakedScene::from_handle(scene(pair));
    test.once(Update, move |world| {
        _ = world.entity_mut(entity).insert(pair);
    });
    test.frame().await;
    assert_eq!(drawn(&test), [1.0]);
    test.frame().await;
    assert_eq!(drawn(&test), [1.0, 1.0]);
    test.once(Update, move |world| {
        _ = world.entity_mut(entity).remove::<BakedScene>();
    });
    test.frame().await;
    assert!(drawn(&test).is_empty() && test.exists(entity));
}

#[godot_test]
async fn a_baked_entity_whose_next_scene_fails_stays_as_it_was(test: TestContext) {
    start(&test, |_| {});
    let entity = spawn(&test, baked(&scene(sprite()), 1.0));
    test.frame().await;
    give(&test, entity, GodotScene::from_path("res://nowhere.tscn"));
    test.frames(2).await;
    test.expect_log(&["ERROR:", "nowhere.tscn"]);
    give(
        &test,
        entity,
        BakedScene::from_path("res://scenes/ogre.tscn"),
    );
    move_to(&test, entity, Vec3::X * 2.0);
    test.frames(3).await;
    test.expect_log(&["ERROR:", "has a script"]);
    assert_eq!(drawn(&test), [2.0]);
    assert!(test.has::<BakedScene>(entity) && !test.has::<godot_bevy::AwaitsNode>(entity));
}

#[godot_test]
async fn a_child_follows_its_baked_parent_again_after_a_time_as_nodes(test: TestContext) {
    for mirrors_child_of in [false, true] {
        start(&test, |app| {
            if mirrors_child_of {
                app.add_plugins(MirrorChildOfPlugin);
            }
        });
        let (kind, level) = (scene(sprite()), test.add(at(1000.0)));
        let parent = spawn(
            &test,
            baked(&kind, 100.0).with_parent(GodotNodeHandle::new(&level)),
        );
        let child = spawn(&test, (baked(&kind, 50.0), ChildOf(parent)));
        test.frame().await;
        for _ in 0..2 {
            test.world(|world| switch(world.entity_mut(child), kind.clone(), false));
            test.frames(2).await;
            assert_eq!(drawn(&test).iter().sum::<f32>(), 1100.0 + 1150.0);
        }
        move_to(&test, parent, Vec3::X * 300.0);
        test.frame().await;
        assert_eq!(drawn(&test), [1300.0, 1350.0]);
        level.free();
        BevyApp::restart(&test.app()).unwrap();
    }
}

#[godot_test]
async fn a_node_that_is_reparented_as_it_is_baked_keeps_its_place(test: TestContext) {
    start(&test, |_| {});
    let (kind, old, mut new) = (scene(sprite()), test.add(at(10.0)), test.add(at(500.0)));
    test.frame().await;
    let entity = spawn(
        &test,
        (
            GodotScene::from_handle(kind.clone()),
            ChildOf(test.entity(&old).unwrap()),
        ),
    );
    test.frame().await;
    give(&test, entity, BakedScene::from_handle(kind));
    old.get_child(0).unwrap().reparent(&new);
    test.frame().await;
    assert_eq!(drawn(&test), [10.0]);
    old.free();
    new.set_position(Vector2::new(600.0, 0.0));
    test.frames(2).await;
    assert_eq!(drawn(&test), [110.0]);
}

#[godot_test]
async fn baking_goes_on_with_what_the_nodes_were_playing(test: TestContext) {
    start(&test, |_| {});
    let kind = scene(flipbook());
    let [entity, _] = [(); 2].map(|()| spawn(&test, GodotScene::from_handle(kind.clone())));
    test.frames(7).await;
    give(&test, entity, BakedScene::from_handle(kind));
    for frame in 0..20 {
        test.frame().await;
        let twin = test.root().get_child(0).unwrap().get("frame").to::<i32>();
        assert_eq!(instances(&test)[0].numbers[2] as i32, twin, "{frame}");
    }
    test.world(|world| _ = world.entity_mut(entity).remove::<SpriteAnimation>());
    test.frames(6).await;
    assert_eq!(instances(&test)[0].numbers[2], 1.0);
}
