//! Edits that come just before or just after something else has moved the node.

use bevy::ecs::{schedule::ScheduleLabel, system::RunSystemOnce};
use godot::classes::{
    AnimatableBody2D, CharacterBody2D, CollisionShape2D, RectangleShape2D, RigidBody2D,
    RigidBody3D, StaticBody2D, rigid_body_2d::DampMode, rigid_body_3d::FreezeMode,
};

use super::*;

#[derive(Component)]
struct Driven;

type Drive<'w, 's> = Single<'w, 's, (Entity, &'static mut Transform), With<Driven>>;

fn creep(mut it: Drive) {
    it.1.translation.x += 1.0;
}

fn restart(test: &TestContext, builder: impl FnOnce(&mut App)) {
    test.root().get_children().iter_shared().for_each(Gd::free);
    BevyApp::restart(&test.app()).unwrap();
    start(test, builder);
}

#[godot_test]
async fn a_scripts_edit_is_seen_by_every_schedule_at_any_rate_and_in_a_pause(test: TestContext) {
    for schedule in [PreUpdate.intern(), Update.intern(), Last.intern()] {
        for (steps, is_paused) in [(0, false), (1, false), (3, false), (1, true), (0, true)] {
            restart(&test, |app| _ = app.add_systems(schedule, creep));
            let mut node = test.add(at(0.0));
            test.frame().await;
            test.tree().set_pause(is_paused);
            test.insert(&node, Driven);
            node.set_position(Vector2::new(300.0, 0.0));
            test.frame_with_steps(steps).await;
            assert_eq!(
                node.get_position().x,
                301.0,
                "{schedule:?} {steps} {is_paused}"
            );
        }
    }
}

#[godot_test]
async fn a_node_that_bevy_is_moving_can_be_put_elsewhere_from_a_step_or_a_system(
    test: TestContext,
) {
    start(&test, |app| _ = app.add_systems(Update, creep));
    let mut node = test.add(at(0.0));
    test.frame().await;
    test.insert(&node, Driven);
    test.frames(2).await;
    test.physics_frame().await;
    node.set_position(Vector2::new(300.0, 0.0));
    test.frame().await;
    assert_eq!(node.get_position().x, 301.0);
    let mut handler = node.clone();
    test.once(Update, move |_| {
        handler.set_position(Vector2::new(700.0, 0.0));
    });
    test.frame().await;
    assert_eq!(node.get_position().x, 701.0);
}

#[godot_test]
async fn a_node_that_a_script_is_moving_is_current_in_update(test: TestContext) {
    start(&test, |app| _ = app.add_systems(Update, creep));
    let node = test.add_script("extends Node2D\nfunc _physics_process(_delta): position.x += 10");
    test.frames(2).await;
    test.insert(&node, Driven);
    test.frames(3).await;
    assert_eq!(node.cast::<Node2D>().get_position().x, 53.0);
}

#[godot_test]
async fn a_moving_node_stays_on_its_way_when_it_is_reparented(test: TestContext) {
    for mode in [TransformSync::TwoWay, TransformSync::ToGodot] {
        for schedule in [None, Some(PreUpdate.intern()), Some(Update.intern())] {
            restart(&test, |app| _ = app.add_systems(Update, creep));
            let (ship, mut sailor) = (test.add(at(1000.0)), test.add(at(0.0)));
            test.frame().await;
            test.insert(&sailor, (Driven, mode));
            test.frames(2).await;
            let mut mover = sailor.clone();
            match schedule {
                Some(schedule) => test.once(schedule, move |_| mover.reparent(&ship)),
                None => {
                    test.physics_frame().await;
                    sailor.reparent(&ship);
                }
            }
            for x in [3.0, 4.0] {
                test.frame().await;
                let found = (sailor.get_global_position().x, global_x(&test, &sailor));
                assert_eq!(found, (x, x), "{mode:?} {schedule:?}");
            }
        }
    }
}

#[godot_test]
async fn an_edit_that_waits_in_off_keeps_its_meaning_over_a_reparent(test: TestContext) {
    let (ship, mut sailor) = (test.add(at(1000.0)), test.add(at(0.0)));
    test.frame().await;
    test.insert(&sailor, TransformSync::Off);
    edit(&test, &sailor, |it| it.translation.x += 5.0);
    sailor.reparent(&ship);
    test.frames(2).await;
    test.insert(&sailor, TransformSync::TwoWay);
    test.frame().await;
    assert_eq!(sailor.get_global_position().x, 5.0);
}

#[godot_test]
async fn an_inserted_transform_sets_all_of_it_and_giving_it_back_changes_nothing(
    test: TestContext,
) {
    for mode in [TransformSync::TwoWay, TransformSync::ToGodot] {
        let (mut hand, mut item) = (test.add(at(0.0)), test.add(at(100.0)));
        hand.set_position(Vector2::new(90.0, 40.0));
        hand.set_rotation(1.0);
        test.frame().await;
        test.insert(&item, mode);
        let (entity, mut mover) = (test.entity(&item).unwrap(), item.clone());
        test.once(Update, move |world| {
            mover.reparent(&hand);
            world.entity_mut(entity).insert(Transform::IDENTITY);
        });
        test.frames(2).await;
        assert_eq!(item.get_transform(), Transform2D::IDENTITY, "{mode:?}");

        test.insert(&item, TransformSync::TwoWay);
        item.set_rotation(20.0);
        item.set_skew(0.3);
        test.frame().await;
        test.insert(&item, transform(&test, &item));
        test.frame().await;
        assert_eq!((item.get_rotation(), item.get_skew()), (20.0, 0.3));
    }
}

fn slide(it: Drive, bodies: CharacterBodies) {
    bodies.slide(it.0, Vec2::new(60.0, 0.0)).unwrap();
}

#[godot_test]
async fn an_edit_and_a_slide_add_up_in_either_order(test: TestContext) {
    fn both(mut it: Drive, bodies: CharacterBodies) {
        it.1.translation.x += 1.0;
        bodies.slide(it.0, Vec2::new(60.0, 0.0)).unwrap();
    }
    fn by_hand(it: Single<&GodotNodeHandle, With<Driven>>, godot: GodotAccess) {
        let mut body = godot.get::<CharacterBody2D>(**it).unwrap();
        body.set_velocity(Vector2::new(60.0, 0.0));
        body.move_and_slide();
    }
    for form in 0..8 {
        restart(&test, |app| {
            match form % 5 {
                0 => app.add_systems(FixedUpdate, both),
                1 => app.add_systems(FixedUpdate, (creep, slide).chain()),
                2 => app.add_systems(FixedUpdate, (slide, creep).chain()),
                3 => app.add_systems(FixedUpdate, (creep, by_hand).chain()),
                _ => app.add_systems(FixedUpdate, (by_hand, creep).chain()),
            };
        });
        let hero = test.add(CharacterBody2D::new_alloc());
        test.frame().await;
        let mode = [TransformSync::TwoWay, TransformSync::ToGodot][form / 5];
        test.insert(&hero, (Driven, mode));
        test.frames(10).await;
        for x in [hero.get_position().x, global_x(&test, &hero)] {
            assert!((x - 20.0).abs() < 1e-3, "form {form} gives {x}");
        }
    }
}

#[godot_test]
async fn a_slide_collides_where_an_earlier_edit_has_put_the_body_and_a_later_edit_is_exact(
    test: TestContext,
) {
    let (hero, mut wall) = (CharacterBody2D::new_alloc(), StaticBody2D::new_alloc());
    for body in [hero.clone().upcast::<Node>(), wall.clone().upcast()] {
        under(&body, CollisionShape2D::new_alloc()).set_shape(&RectangleShape2D::new_gd());
    }
    wall.set_position(Vector2::new(520.5, 0.0));
    let (hero, _) = (test.add(hero), test.add(wall));
    test.frames(2).await;
    test.insert(&hero, Driven);
    let put = |x| move |mut it: Drive| it.1.translation.x = x;
    test.once(FixedUpdate, move |world| {
        world.run_system_once(put(500.0)).unwrap();
        world.run_system_once(slide).unwrap();
    });
    test.frame().await;
    assert!(hero.is_on_wall() && (500.0..500.5).contains(&hero.get_position().x));
    test.once(FixedUpdate, move |world| {
        world.run_system_once(put(0.0)).unwrap();
        world.run_system_once(slide).unwrap();
        world.run_system_once(put(100.0)).unwrap();
    });
    test.frame().await;
    assert_eq!(hero.get_position().x, 100.0);
}

#[godot_test]
async fn a_rigid_body_loses_no_step_to_an_edit_on_the_axis_that_it_moves_on(test: TestContext) {
    for schedule in [FixedUpdate.intern(), Update.intern()] {
        restart(&test, |app| _ = app.add_systems(schedule, creep));
        let mut ball = RigidBody2D::new_alloc();
        ball.set_linear_damp_mode(DampMode::REPLACE);
        ball.set_linear_velocity(Vector2::new(600.0, 0.0));
        let ball = test.add(ball);
        test.frames(2).await;
        let start = ball.get_position().x;
        test.insert(&ball, Driven);
        test.frames(10).await;
        let way = ball.get_position().x - start;
        assert!((way - 110.0).abs() < 1e-2, "{schedule:?} gives {way}");
    }
}

#[godot_test]
async fn a_frozen_kinematic_body_moves_in_each_update(test: TestContext) {
    start(&test, |app| _ = app.add_systems(Update, creep));
    let mut body = RigidBody3D::new_alloc();
    body.set_freeze_mode(FreezeMode::KINEMATIC);
    body.set_freeze_enabled(true);
    let body = test.add(body);
    test.frames(2).await;
    test.insert(&body, Driven);
    for (x, steps) in (1_u8..).zip([1, 1, 1, 1, 0, 0, 2, 1]) {
        test.frame_with_steps(steps).await;
        let found = body.get_position().x;
        assert!((found - f32::from(x)).abs() < 1e-3, "{found} is not {x}");
    }
}

#[godot_test]
async fn a_one_way_animatable_body_stays_turned_while_it_moves(test: TestContext) {
    start(&test, |app| _ = app.add_systems(Update, creep));
    let body = test.add(AnimatableBody2D::new_alloc());
    test.frames(2).await;
    test.insert(&body, (Driven, TransformSync::ToGodot));
    test.frames(2).await;
    let entity = test.entity(&body).unwrap();
    test.once(Update, move |world| {
        world.get_mut::<Transform>(entity).unwrap().rotate_z(1.0);
    });
    for _ in 0..6 {
        test.frame().await;
        assert!(
            (body.get_rotation() - 1.0).abs() < 1e-4,
            "{}",
            body.get_rotation()
        );
    }
}

#[godot_test]
async fn a_node_that_a_step_adds_and_update_places_does_not_glide(test: TestContext) {
    test.tree().set_physics_interpolation_enabled(true);
    let place = |mut new: Single<&mut Transform, Added<Transform>>| new.translation.x = 100.0;
    start(&test, |app| _ = app.add_systems(Update, place));
    test.frame().await;
    test.physics_frame().await;
    let node = test.add_script(
        "
        extends Node2D
        var last_reset: float
        func _notification(what):
            if what == NOTIFICATION_RESET_PHYSICS_INTERPOLATION: last_reset = position.x
        ",
    );
    test.frame().await;
    test.tree().set_physics_interpolation_enabled(false);
    assert_eq!(node.get("last_reset"), 100.0.to_variant());
}
