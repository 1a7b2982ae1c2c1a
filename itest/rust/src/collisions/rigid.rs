//! Rigid bodies that detect, awake or not.

use godot::classes::{CharacterBody2D, RectangleShape2D};

use super::*;

fn weightless(name: &str, x: real) -> Gd<RigidBody2D> {
    let mut body = disc::<RigidBody2D>(name, x);
    body.set_gravity_scale(0.0);
    body
}

#[godot_test]
async fn a_pooled_rigid_bullet_does_not_hit_its_old_wall_again(test: TestContext) {
    let trace = start(&test, |_| {});
    test.add(disc::<StaticBody2D>("wall", 0.0));
    for frames_away in [0, 3] {
        let mut bullet = detector(&test, weightless("bullet", 19.8));
        assert_eq!(settled(&test, &trace).await, ["+bullet wall"]);
        detach(&bullet);
        test.frames(frames_away).await;
        bullet.set_position(FAR);
        let bullet = if frames_away == 0 {
            test.add(bullet)
        } else {
            detector(&test, bullet)
        };
        assert_eq!(settled(&test, &trace).await, ["-bullet wall"]);
        bullet.free();
    }
}

#[godot_test]
async fn a_sleeping_or_frozen_crate_knows_what_it_touches(test: TestContext) {
    let trace = start(&test, |_| {});
    for is_frozen in [false, true] {
        let mut floor = test.add(ball::<StaticBody3D>("floor", 0.0));
        let mut sleeper = test.add(ball::<RigidBody3D>("crate", 0.995));
        sleeper.set_freeze_enabled(is_frozen);
        test.frames(60).await;
        assert!(is_frozen || sleeper.is_sleeping());
        test.insert(&sleeper, DetectCollisions);
        test.frames(60).await;
        assert_eq!(trace.take(), ["+crate floor"]);

        let mut lid = test.add(ball::<StaticBody3D>(
            "lid",
            sleeper.get_position().y + 0.995,
        ));
        assert_eq!(settled(&test, &trace).await, ["+crate lid"]);
        lid.set_position(Vector3::UP * 50.0);
        assert_eq!(settled(&test, &trace).await, ["-crate lid"]);
        test.tree().set_pause(true);
        detach(&floor);
        assert_eq!(settled(&test, &trace).await, ["-crate floor"]);
        test.tree().set_pause(false);
        floor.queue_free();
        test.root().get_children().iter_shared().for_each(Gd::free);
    }
}

#[godot_test]
async fn a_rigid_body_reports_all_that_it_touches(test: TestContext) {
    let trace = start(&test, |_| {});
    for count in [24, 300] {
        let (mut plank, mut shape) = (weightless("plank", 0.0), RectangleShape2D::new_gd());
        shape.set_size(Vector2::new(20_000.0, 20.0));
        plank
            .get_child(0)
            .unwrap()
            .set("shape", &shape.to_variant());
        plank.set_position(Vector2::new(0.0, -500.0));
        let plank = detector(&test, plank);
        for post in 0..count {
            test.add(disc::<StaticBody2D>("post", 30.0 * post as real));
        }
        test.frames(3).await;
        test.insert(&plank, Transform::from_xyz(0.0, -19.8, 0.0));
        test.frames(2).await;
        assert_eq!(touching(&test, &plank).len(), count);
        test.frames(60).await;
        assert_eq!(trace.take().len(), count);
        test.root().get_children().iter_shared().for_each(Gd::free);
        assert_eq!(settled(&test, &trace).await.len(), count);
    }
}

#[godot_test]
async fn a_body_that_is_near_or_passes_through_does_not_start_when_it_sleeps(test: TestContext) {
    let trace = start(&test, |_| {});
    test.add(disc::<CharacterBody2D>("near", -20.005));
    let platform = test.add(disc::<StaticBody2D>("platform", 0.0));
    (platform.get_child(0).unwrap()).set("one_way_collision", &true.to_variant());
    let (ghost, mut body) = (
        test.add(disc::<StaticBody2D>("ghost", 5.0)),
        weightless("crate", 0.0),
    );
    body.add_collision_exception_with(&ghost);
    platform.clone().set_position(Vector2::new(0.0, -8.0));
    let mut body = detector(&test, body);
    test.frames(60).await;
    assert!(body.is_sleeping());
    body.set_freeze_enabled(true);
    assert_eq!(settled(&test, &trace).await, [""; 0]);

    platform.clone().set_position(Vector2::new(0.0, 19.8));
    assert_eq!(settled(&test, &trace).await, ["+crate platform"]);
}

#[godot_test]
async fn a_hit_stop_does_not_end_a_contact(test: TestContext) {
    let trace = start(&test, |_| {});
    test.add(ball::<StaticBody3D>("floor", 0.0));
    detector(&test, ball::<RigidBody3D>("ball", 0.995)).set_can_sleep(false);
    assert_eq!(settled(&test, &trace).await, ["+ball floor"]);
    for time_scale in [0.0, 1.0] {
        Engine::singleton().set_time_scale(time_scale);
        assert_eq!(settled(&test, &trace).await, [""; 0]);
    }
}

#[godot_test]
async fn among_fixed_scenery_all_that_moves_or_goes_is_still_detected(test: TestContext) {
    let trace = start(&test, |_| {});
    let floor = test.add(disc::<StaticBody2D>("floor", 19.8));
    let (body, zone) = (
        detector(&test, weightless("crate", 0.0)),
        detector(&test, disc::<Area2D>("zone", -100.0)),
    );
    test.insert(&body, FixedScenery);
    test.insert(&zone, FixedScenery);
    test.frames(60).await;
    assert!(body.is_sleeping());
    assert_eq!(trace.take(), ["+crate floor"]);

    // This is what the game has promised not to need.
    test.add(disc::<StaticBody2D>("late", -100.0))
        .set_position(Vector2::new(-100.0, 19.0));
    assert_eq!(settled(&test, &trace).await, [""; 0]);
    floor.free();
    assert_eq!(settled(&test, &trace).await, ["-crate floor"]);
    let mut ball = weightless("ball", -130.0);
    ball.set_position(Vector2::new(-130.0, -5.0));
    ball.set_linear_velocity(Vector2::new(300.0, 0.0));
    test.add(ball);
    test.frames(60).await;
    assert_eq!(
        trace.take(),
        ["+zone ball", "-zone ball", "+crate ball", "-crate ball"]
    );
}
