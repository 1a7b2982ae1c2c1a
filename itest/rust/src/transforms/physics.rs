use bevy::ecs::schedule::ScheduleLabel;
use godot::classes::{
    AnimatableBody2D, AnimatableBody3D, CharacterBody2D, CharacterBody3D, CircleShape2D,
    CollisionShape2D, CollisionShape3D, PhysicsServer2D, RigidBody2D, RigidBody3D, SphereShape3D,
    StaticBody2D, WorldBoundaryShape2D, physics_server_2d::BodyState,
};

use super::*;

fn ball_2d<T: Inherits<Node> + Inherits<Node2D>>(
    test: &TestContext,
    mut body: Gd<T>,
    x: f32,
) -> Gd<T> {
    under(&body, CollisionShape2D::new_alloc()).set_shape(&CircleShape2D::new_gd());
    body.upcast_mut::<Node2D>()
        .set_position(Vector2::new(x, -50.0));
    test.add(body)
}

fn ball_3d(test: &TestContext, x: f32) -> Gd<RigidBody3D> {
    let mut body = RigidBody3D::new_alloc();
    under(&body, CollisionShape3D::new_alloc()).set_shape(&SphereShape3D::new_gd());
    body.set_position(Vector3::new(x, 0.0, 0.0));
    test.add(body)
}

fn floor(test: &TestContext) {
    under(
        &test.add(StaticBody2D::new_alloc()),
        CollisionShape2D::new_alloc(),
    )
    .set_shape(&WorldBoundaryShape2D::new_gd());
}

#[derive(Component)]
struct Blown;

#[godot_test]
async fn a_body_falls_exactly_like_an_unsynced_one_even_while_bevy_moves_it_sideways(
    test: TestContext,
) {
    for schedule in [FixedUpdate.intern(), Update.intern()] {
        BevyApp::restart(&test.app()).unwrap();
        start(&test, |app| {
            let blow = |mut all: Query<&mut Transform, With<Blown>>| {
                all.iter_mut().for_each(|mut it| it.translation.x += 1.0);
            };
            app.add_systems(schedule, blow);
        });
        let flat = [0.0, 100.0, 200.0].map(|x| ball_2d(&test, RigidBody2D::new_alloc(), x));
        let solid = [0.0, 100.0, 200.0].map(|x| ball_3d(&test, x));
        test.frame().await;
        test.insert(&flat[0], TransformSync::Off);
        test.insert(&solid[0], TransformSync::Off);
        test.insert(&flat[2], Blown);
        test.insert(&solid[2], Blown);
        test.frames(30).await;
        test.edit(&flat[2], |it| _ = it.remove::<Blown>());
        test.edit(&solid[2], |it| _ = it.remove::<Blown>());
        test.frame().await;

        let (flat_y, solid_y) = (flat[0].get_position().y, solid[0].get_position().y);
        assert!(flat_y > 0.0 && solid_y < -1.0);
        for (position, x) in [(1, 100.0), (2, 230.0)] {
            assert_eq!(
                transform(&test, &flat[position]).translation,
                Vec3::new(x, flat_y, 0.0),
                "{schedule:?}"
            );
            assert_eq!(
                transform(&test, &solid[position]).translation,
                Vec3::new(x, solid_y, 0.0),
                "{schedule:?}"
            );
        }
        test.root().get_children().iter_shared().for_each(Gd::free);
    }
}

#[godot_test]
async fn a_synced_body_sleeps_and_can_be_lifted(test: TestContext) {
    floor(&test);
    let ball = ball_2d(&test, RigidBody2D::new_alloc(), 0.0);
    test.frames(180).await;
    assert!(ball.is_sleeping());
    edit(&test, &ball, |it| it.translation.y = -300.0);
    test.frames(10).await;
    let y = transform(&test, &ball).translation.y;
    assert!(-300.0 < y && y < -250.0, "{y}");
}

#[godot_test]
async fn a_character_that_a_system_slides_is_current_in_update(test: TestContext) {
    floor(&test);
    let hero = ball_2d(&test, CharacterBody2D::new_alloc(), 0.0);
    start(&test, |app| {
        let walk = |godot: GodotAccess, mut hero: Single<(&GodotNodeHandle, &mut Transform), IsA<CharacterBody2D>>| {
            let mut body = godot.get::<CharacterBody2D>(*hero.0).unwrap();
            body.set_velocity(Vector2::new(0.0, 300.0));
            body.move_and_slide();
            hero.1.translation.x += 2.0;
        };
        app.add_systems(FixedUpdate, walk);
    });
    for _ in 0..20 {
        test.frame().await;
        assert_eq!(
            transform(&test, &hero).translation.truncate(),
            hero.get_position().into_bevy()
        );
    }
    assert!(hero.is_on_floor() && hero.get_position().x == 40.0);
}

#[godot_test]
async fn with_interpolation_a_new_or_teleported_node_does_not_glide(test: TestContext) {
    test.tree().set_physics_interpolation_enabled(true);
    let counter = "
        extends Node2D
        var resets := []
        func _notification(what):
            if what == NOTIFICATION_RESET_PHYSICS_INTERPOLATION: resets.append(position.x)
    ";
    start(&test, |app| {
        let place = |mut new: Single<&mut Transform, Added<Transform>>| new.translation.x = 100.0;
        app.add_systems(Update, place);
    });
    let node = test.add_script(counter);
    test.frames(2).await;
    edit(&test, &node, |it| it.translation.x = 101.0);
    test.frame().await;
    test.insert(&node, (Transform::from_xyz(900.0, 0.0, 0.0), Teleport));
    test.frames(2).await;
    test.tree().set_physics_interpolation_enabled(false);
    assert_eq!(node.get("resets").to_string(), "[0.0, 100.0, 900.0]");
    assert!(!test.has::<Teleport>(test.entity(&node).unwrap()));
}

#[godot_test]
async fn a_sliding_character_can_face_left_and_right_again(test: TestContext) {
    let mut flat = ball_2d(&test, CharacterBody2D::new_alloc(), 0.0);
    let mut solid = test.add(CharacterBody3D::new_alloc());
    test.frame().await;
    for (facing, turn) in [
        (-1.0, 0.0),
        (1.0, 0.0),
        (-1.0, 0.0),
        (-1.0, 0.3),
        (1.0, 0.3),
    ] {
        let pose =
            |it: &mut Transform| (it.scale.x, it.rotation) = (facing, Quat::from_rotation_z(turn));
        edit(&test, &flat, pose);
        edit(&test, &solid, pose);
        test.physics_frame().await;
        flat.set_velocity(Vector2::RIGHT);
        flat.move_and_slide();
        solid.set_velocity(Vector3::RIGHT);
        solid.move_and_slide();
        test.frames(2).await;

        let x_axis = Vec2::from_angle(turn) * facing;
        assert!(
            flat.get_transform().a.into_bevy().abs_diff_eq(x_axis, 1e-5),
            "{facing} {turn}"
        );
        assert!(
            solid
                .get_basis()
                .col_a()
                .into_bevy()
                .abs_diff_eq(x_axis.extend(0.0), 1e-5),
            "{facing} {turn}"
        );
        for found in [transform(&test, &flat), transform(&test, &solid)] {
            assert!(
                found.scale.abs_diff_eq(Vec3::new(facing, 1.0, 1.0), 1e-5),
                "{found:?}"
            );
            assert!(
                found.rotation.angle_between(Quat::from_rotation_z(turn)) < 1e-3,
                "{found:?}"
            );
        }
    }
}

#[godot_test]
async fn an_animatable_body_moves_and_turns_at_full_speed_from_any_schedule(test: TestContext) {
    for schedule in [FixedUpdate.intern(), Update.intern()] {
        BevyApp::restart(&test.app()).unwrap();
        start(&test, |app| {
            let roll = |mut all: Query<&mut Transform, With<Blown>>| {
                for mut it in &mut all {
                    it.translation.x += 1.0;
                    it.rotate_z(0.1);
                }
            };
            app.add_systems(schedule, roll);
        });
        let (flat, solid) = (
            ball_2d(&test, AnimatableBody2D::new_alloc(), 0.0),
            test.add(AnimatableBody3D::new_alloc()),
        );
        test.frame().await;
        test.insert(&flat, Blown);
        test.insert(&solid, Blown);
        test.frames(20).await;
        test.edit(&flat, |it| _ = it.remove::<Blown>());
        test.edit(&solid, |it| _ = it.remove::<Blown>());
        test.frames(3).await;

        let simulated: Transform2D = PhysicsServer2D::singleton()
            .body_get_state(flat.get_rid(), BodyState::TRANSFORM)
            .to();
        let xs = [
            simulated.origin.x,
            flat.get_position().x,
            solid.get_position().x,
            transform(&test, &flat).translation.x,
        ];
        assert_eq!(xs, [20.0; 4], "{schedule:?}");
        assert!(
            (simulated.rotation() - 2.0).abs() < 1e-4
                && (solid.get_rotation().z - 2.0).abs() < 1e-4
        );
        test.root().get_children().iter_shared().for_each(Gd::free);
    }
}

#[godot_test]
async fn a_teleport_to_the_position_that_was_last_read_still_moves_the_node(test: TestContext) {
    let mut node = test.add(Node2D::new_alloc());
    test.frame().await;
    test.tree().set_pause(true);
    node.set_position(Vector2::ONE);
    test.insert(&node, (Transform::IDENTITY, Teleport));
    test.frame().await;
    assert_eq!(node.get_position(), Vector2::ZERO);
}
