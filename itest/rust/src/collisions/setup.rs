use super::*;

#[godot_test]
async fn opting_in_and_out_during_an_overlap_starts_and_ends_it(test: TestContext) {
    let trace = start(&test, |_| {});
    let sensor = test.add(disc::<Area2D>("sensor", 0.0));
    test.add(disc::<StaticBody2D>("rock", 0.0));
    assert!(settled(&test, &trace).await.is_empty());
    for _ in 0..2 {
        test.insert(&sensor, DetectCollisions);
        test.insert(&sensor, DetectCollisions);
        assert_eq!(settled(&test, &trace).await, ["+sensor rock"]);
        test.edit(&sensor, |it| _ = it.remove::<DetectCollisions>());
        assert_eq!(settled(&test, &trace).await, ["-sensor rock"]);
        assert!(sensor.get_signal_connection_list("body_entered").is_empty());
    }
}

#[godot_test]
async fn an_entity_that_is_given_another_node_detects_with_that(test: TestContext) {
    let trace = start(&test, |_| {});
    let old = detector(&test, disc::<Area2D>("old", 0.0));
    let new = test.add(disc::<Area2D>("new", 100.0));
    test.add(disc::<StaticBody2D>("near", 0.0));
    test.add(disc::<StaticBody2D>("far", 100.0));
    assert_eq!(settled(&test, &trace).await, ["+old near"]);
    test.insert(&old, (GodotNodeHandle::new(&new), TransformSync::Off));
    assert_eq!(settled(&test, &trace).await, ["-old near", "+new far"]);
}

#[godot_test]
async fn turning_monitoring_off_ends_the_collisions(test: TestContext) {
    let trace = start(&test, |_| {});
    test.add(disc::<StaticBody2D>("rock", 0.0))
        .set_position(Vector2::new(0.0, 19.0));
    let mut body = detector(&test, disc::<RigidBody2D>("body", 0.0));
    assert_eq!(settled(&test, &trace).await, ["+body rock"]);
    body.set_contact_monitor(false);
    assert_eq!(settled(&test, &trace).await, ["-body rock"]);
    body.free();

    let mut area = detector(&test, disc::<Area2D>("area", 0.0));
    assert_eq!(settled(&test, &trace).await, ["+area rock"]);
    area.set_monitoring(false);
    assert_eq!(settled(&test, &trace).await, ["-area rock"]);
}

#[godot_test]
async fn a_node_that_cannot_report_is_named(test: TestContext) {
    let trace = start(&test, |_| {});
    detector(&test, disc::<StaticBody2D>("rock", 0.0));
    let mut area = disc::<Area2D>("blind", 0.0);
    area.set_monitoring(false);
    detector(&test, area.clone());
    assert!(settled(&test, &trace).await.is_empty());
    test.expect_log(&[
        "WARNING",
        "/root/Test/rock",
        "neither an area nor a rigid body",
    ]);
    test.expect_log(&["WARNING", "/root/Test/blind", "`monitoring` is off"]);
    area.set_monitoring(true);
    assert_eq!(settled(&test, &trace).await, ["+blind rock"]);
}

#[godot_test]
async fn the_missing_plugin_is_named(test: TestContext) {
    test.start_core(|_| {});
    detector(&test, disc::<Area2D>("sensor", 0.0));
    test.expect_log(&["ERROR", "GodotCollisionsPlugin"]);
}

#[godot_test]
async fn an_excluded_detector_is_named(test: TestContext) {
    start(&test, |_| {});
    let area = under(
        &test.add(excluded(node("Shelf"))),
        disc::<Area2D>("zone", 0.0),
    );
    test.world(|world| _ = world.spawn((GodotNodeHandle::new(&area), DetectCollisions)));
    test.expect_log(&["WARNING", "/Shelf/zone", "excluded"]);
}
