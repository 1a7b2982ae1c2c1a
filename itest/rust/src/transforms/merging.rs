//! When edits travel, and how they merge.

use bevy::ecs::schedule::ScheduleLabel;
use godot_bevy::transform::write_transforms;

use godot::builtin::math::ApproxEq;

use super::*;

#[godot_test]
async fn a_node_2d_or_3d_gets_its_local_transform_in_godots_axes(test: TestContext) {
    let (mut parent, mut solid) = (test.add(Node2D::new_alloc()), test.add(Node3D::new_alloc()));
    let mut flat = under(&parent, Node2D::new_alloc());
    parent.set_position(Vector2::new(100.0, 100.0));
    flat.set_position(Vector2::new(1.0, 2.0));
    flat.set_rotation(0.5);
    flat.set_scale(Vector2::new(-1.0, 3.0));
    solid.set_position(Vector3::new(1.0, 2.0, 3.0));
    solid.set_rotation(Vector3::new(0.1, 0.2, 0.3));
    test.frame().await;
    let expected = Transform::from_xyz(1.0, 2.0, 0.0).with_rotation(Quat::from_rotation_z(0.5));
    assert_eq!(
        transform(&test, &flat),
        expected.with_scale(Vec3::new(-1.0, 3.0, 1.0))
    );
    assert!(
        transform(&test, &solid)
            .to_godot_3d()
            .approx_eq(&solid.get_transform())
    );
    assert_eq!(test.component::<Transform>(&test.root()), None);
}

#[godot_test]
async fn an_edit_reaches_its_node_in_the_frame_it_was_made(test: TestContext) {
    for schedule in [
        Startup.intern(),
        First.intern(),
        FixedLast.intern(),
        Update.intern(),
    ] {
        for (steps, is_paused) in [(1, false), (0, false), (1, true)] {
            if schedule == FixedLast.intern() && (steps == 0 || is_paused) {
                continue;
            }
            BevyApp::restart(&test.app()).unwrap();
            start(&test, |app| {
                app.add_systems(schedule, edit_only(|it| it.translation.x = 7.0));
            });
            test.tree().set_pause(is_paused);
            let node = test.add(Node3D::new_alloc());
            test.frame_with_steps(steps).await;
            assert_eq!(
                node.get_position().x,
                7.0,
                "{schedule:?} {steps} {is_paused}"
            );
            node.free();
        }
    }
}

#[godot_test]
async fn each_step_sees_the_scripts_last_edit_and_the_script_sees_the_steps(test: TestContext) {
    let seen = Trace::new();
    start(&test, |app| {
        let look = |world: &mut World| {
            world
                .query::<&Transform>()
                .single(world)
                .unwrap()
                .translation
                .y
        };
        app.add_systems(FixedFirst, seen.watch(look))
            .add_systems(FixedLast, edit_only(|it| it.translation.x += 1.0));
    });
    let node = test
        .add_script("extends Node2D\nfunc _physics_process(_delta): position.y = position.x * 10");
    test.frame_with_steps(3).await;
    assert_eq!(seen.take(), [0.0, 10.0, 20.0]);
    assert_eq!(
        node.cast::<Node2D>().get_position(),
        Vector2::new(3.0, 30.0)
    );
}

#[godot_test]
async fn conflicts_merge_per_axis_and_bevy_wins_a_shared_one(test: TestContext) {
    let mut node = test.add(Node3D::new_alloc());
    test.frame().await;
    node.set_position(Vector3::new(-1.0, -2.0, 0.0));
    node.set_scale(Vector3::new(1.0, 5.0, 1.0));
    edit(&test, &node, |it| {
        (it.translation.x, it.translation.z, it.scale.z) = (1.0, 3.0, 2.0);
    });
    test.frame().await;
    let merged = transform(&test, &node);
    assert_eq!(
        (merged.translation, merged.scale),
        (Vec3::new(1.0, -2.0, 3.0), Vec3::new(1.0, 5.0, 2.0))
    );
    assert_eq!(
        (
            node.get_position().into_bevy(),
            node.get_scale().into_bevy()
        ),
        (merged.translation, merged.scale)
    );
}

#[godot_test]
async fn nothing_echoes_and_only_a_real_change_counts(test: TestContext) {
    let changes = Trace::new();
    start(&test, |app| {
        let changes = changes.clone();
        app.add_systems(Update, move |it: Query<(), Changed<Transform>>| {
            changes.push(it.count());
        });
    });
    let (mut flat, solid) = (test.add(Node2D::new_alloc()), test.add(Node3D::new_alloc()));
    test.frames(2).await;
    let odd = Transform::from_xyz(0.1, 0.2, 0.3)
        .with_rotation(Quat::from_euler(EulerRot::XYZ, 0.3, 1.1, 2.7))
        .with_scale(Vec3::new(0.0, -0.3, 1e-7));
    test.insert(&flat, odd);
    test.insert(&solid, odd);
    test.frames(3).await;
    assert_eq!(
        [transform(&test, &flat), transform(&test, &solid)],
        [odd; 2]
    );
    let position = flat.get_position();
    flat.set_position(position);
    test.frame().await;
    flat.set_position(Vector2::ZERO);
    test.frames(2).await;
    assert_eq!(changes.take(), [2, 0, 2, 0, 0, 0, 1, 0]);
    test.expect_log(&["WARNING", "only the part of its rotation about z"]);
}

#[godot_test]
async fn godot_taking_back_bevys_rotation_is_noticed(test: TestContext) {
    let mut node = test.add(Node2D::new_alloc());
    test.frame().await;
    edit(&test, &node, |it| it.rotate_z(1.0));
    test.frame_with_steps(0).await;
    node.set_rotation(0.0);
    test.frame().await;
    assert_eq!(transform(&test, &node).rotation, Quat::IDENTITY);
}

#[godot_test]
async fn the_mode_can_change_at_any_time(test: TestContext) {
    test.start_core(|app| {
        app.add_plugins(TransformSyncPlugin {
            default_mode: TransformSync::Off,
        });
    });
    let mut node = test.add(Node2D::new_alloc());
    test.frame().await;
    // Bevy sets x to the round's number, and Godot sets y.
    let rounds = [
        (None, [1.0, 0.0], [0.0, 1.0]),
        (Some(TransformSync::TwoWay), [2.0, 2.0], [2.0, 2.0]),
        (Some(TransformSync::FromGodot), [2.0, 3.0], [2.0, 3.0]),
        (Some(TransformSync::ToGodot), [4.0, 3.0], [4.0, 3.0]),
        (None, [5.0, 3.0], [4.0, 5.0]),
    ];
    for (round, (mode, in_bevy, in_godot)) in (1_u8..).zip(rounds) {
        test.edit(&node, |entity| {
            entity
                .remove::<TransformSync>()
                .get_mut::<Transform>()
                .unwrap()
                .translation
                .x = round.into();
            mode.map(|mode| entity.insert(mode));
        });
        let x = node.get_position().x;
        node.set_position(Vector2::new(x, round.into()));
        test.frame().await;
        let found = (
            transform(&test, &node).translation.truncate().to_array(),
            node.get_position().to_array(),
        );
        assert_eq!(found, (in_bevy, in_godot), "{mode:?}");
    }
    test.insert(&node, TransformSync::TwoWay);
    test.frame().await;
    assert_eq!(node.get_position(), Vector2::new(5.0, 5.0));
    assert_eq!(
        transform(&test, &node).translation,
        Vec3::new(5.0, 5.0, 0.0)
    );
}

#[godot_test]
async fn reparenting_and_top_level_keep_the_node_where_it_was(test: TestContext) {
    let (mut ship, mut sailor) = (test.add(Node2D::new_alloc()), test.add(Node2D::new_alloc()));
    let mut gull = under(&ship, Node2D::new_alloc());
    ship.set_position(Vector2::new(100.0, 0.0));
    gull.set_as_top_level(true);
    test.frame().await;
    sailor.reparent(&ship);
    let entities = [&sailor, &gull].map(|it| test.entity(it).unwrap());
    test.once(Update, move |world| {
        entities
            .into_iter()
            .for_each(|it| world.get_mut::<Transform>(it).unwrap().translation.x += 1.0);
    });
    test.frame_with_steps(0).await;
    assert_eq!(
        [sailor, gull].map(|it| it.get_global_position().x),
        [1.0, 1.0]
    );
}

#[godot_test]
async fn global_transforms_are_those_of_the_current_step(test: TestContext) {
    let (ship, mut sailor) = (test.add(Node3D::new_alloc()), Node3D::new_alloc());
    sailor.set_position(Vector3::RIGHT);
    under(&ship, sailor);
    let seen = Trace::new();
    start(&test, |app| {
        let look = || {
            let seen = seen.clone();
            move |globals: GlobalTransforms,
                  sailor: Single<(Entity, &mut Transform), Without<GodotChildren>>| {
                seen.push(globals.get(sailor.0).unwrap().translation().x);
            }
        };
        let sail =
            |mut ship: Single<&mut Transform, With<GodotChildren>>| ship.translation.x += 10.0;
        app.add_systems(
            FixedUpdate,
            (look(), sail, write_transforms, look()).chain(),
        );
    });
    test.frame_with_steps(2).await;
    assert_eq!(seen.take(), [1.0, 11.0, 11.0, 21.0]);
}

#[godot_test]
async fn a_node_freed_in_a_step_is_skipped_and_a_new_handle_takes_the_transform_along(
    test: TestContext,
) {
    let (doomed, heir) = (test.add(Node2D::new_alloc()), test.add(Node2D::new_alloc()));
    test.frame().await;
    let entity = test.entity(&doomed).unwrap();
    test.once(FixedUpdate, move |world| {
        world.get_mut::<Transform>(entity).unwrap().translation.x = 4.0;
        doomed.free();
    });
    test.frame().await;
    test.world(|world| {
        world.entity_mut(entity).insert(GodotNodeHandle::new(&heir));
    });
    test.frame().await;
    assert_eq!(heir.get_position().x, 4.0);
}
