//! Where Godot's own lists and signals are wrong, or say nothing.

use godot::classes::{CharacterBody2D, PhysicsServer2D, physics_server_2d};

use super::*;

#[godot_test]
async fn a_fast_area_touches_a_body_of_six_shapes_in_every_step(test: TestContext) {
    let touches = Trace::new();
    let trace = start(&test, |app| {
        let count = |world: &mut World| {
            let mut sensors = world.query_filtered::<Entity, With<DetectCollisions>>();
            let sensor = sensors.single(world).unwrap();
            world.resource::<Collisions>().touching(sensor).count()
        };
        app.add_systems(FixedUpdate, touches.watch(count));
    });
    let fence = test.add(named(StaticBody2D::new_alloc(), "fence"));
    for post in 0..6 {
        let mut shape = under(&fence, CollisionShape2D::new_alloc());
        shape.set_shape(&CircleShape2D::new_gd());
        shape.set_position(Vector2::new(100.0 * post as real, 0.0));
    }
    let mut dart = disc::<Area2D>("dart", -200.0);
    let script = "extends Area2D\nfunc _physics_process(_delta): position.x += 100";
    dart.set_script(&test.compile_script(script));
    detector(&test, dart);
    test.frames(10).await;
    assert_eq!(trace.take(), ["+dart fence", "-dart fence"]);
    assert_eq!(touches.take(), [0, 0, 1, 1, 1, 1, 1, 1, 0, 0]);
}

#[godot_test]
async fn a_body_that_has_just_been_detached_does_not_start(test: TestContext) {
    let trace = start(&test, |_| {});
    let (zone, rock) = (
        test.add(disc::<Area2D>("zone", 0.0)),
        test.add(disc::<StaticBody2D>("rock", 0.0)),
    );
    test.frames(3).await;
    detach(&rock);
    test.insert(&zone, DetectCollisions);
    assert_eq!(settled(&test, &trace).await, [""; 0]);
    rock.free();
}

#[godot_test]
async fn a_character_that_is_moved_away_and_added_again_has_one_end(test: TestContext) {
    let trace = start(&test, |_| {});
    detector(&test, disc::<Area2D>("zone", 0.0));
    for (frames_away, is_in_step) in [(0, false), (0, true), (3, false), (3, true)] {
        let mut hero = test.add(disc::<CharacterBody2D>("hero", 0.0));
        assert_eq!(settled(&test, &trace).await, ["+zone hero"]);
        detach(&hero);
        test.frames(frames_away).await;
        if is_in_step {
            test.physics_frame().await;
        }
        hero.set_position(FAR);
        test.add(hero.clone());
        assert_eq!(settled(&test, &trace).await, ["-zone hero"]);
        hero.free();
    }
}

#[godot_test]
async fn a_character_is_not_hit_where_it_was_before_a_jump(test: TestContext) {
    let trace = start(&test, |_| {});
    let mut hero = test.add(disc::<CharacterBody2D>("hero", 0.0));
    let mut trap = detector(&test, disc::<Area2D>("trap", -100.0));
    test.frames(3).await;
    hero.set_position(FAR);
    trap.set_position(Vector2::ZERO);
    detector(&test, disc::<Area2D>("door", 0.0)).set_monitorable(false);
    assert_eq!(settled(&test, &trace).await, ["+door trap"]);

    test.add(disc::<CharacterBody2D>("late", 0.0))
        .set_position(-FAR);
    assert_eq!(settled(&test, &trace).await, [""; 0]);
}

#[godot_test]
async fn a_fast_character_hits_a_moving_area_in_passing(test: TestContext) {
    let trace = start(&test, |_| {});
    let (mut zone, mut bolt) = (
        disc::<Area2D>("zone", 0.0),
        disc::<CharacterBody2D>("bolt", -300.0),
    );
    let moving = |class, speed| {
        test.compile_script(&format!(
            "extends {class}\nfunc _physics_process(_delta): position.x += {speed}"
        ))
    };
    zone.set_script(&moving("Area2D", 1));
    bolt.set_script(&moving("CharacterBody2D", 100));
    detector(&test, zone);
    test.add(bolt);
    test.frames(8).await;
    assert_eq!(trace.take(), ["+zone bolt", "-zone bolt"]);
}

#[godot_test]
async fn a_pooled_bullet_hits_the_same_target_again_in_one_step(test: TestContext) {
    let trace = start(&test, |_| {});
    detector(&test, disc::<Area2D>("target", 0.0));
    for is_in_step in [false, true] {
        let bullet = test.add(disc::<Area2D>("bullet", 0.0));
        assert_eq!(settled(&test, &trace).await, ["+target bullet"]);
        if is_in_step {
            test.physics_frame().await;
        }
        detach(&bullet);
        test.add(bullet.clone());
        match is_in_step {
            true => test.physics_frame().await,
            false => test.frame().await,
        }
        detach(&bullet);
        let events = settled(&test, &trace).await;
        assert_eq!(
            events,
            ["-target bullet", "+target bullet", "-target bullet"]
        );
        bullet.free();
    }
}

#[godot_test]
async fn an_area_that_a_physics_timer_adds_has_its_entity_in_a_long_frame(test: TestContext) {
    let trace = start(&test, |_| {});
    detector(&test, disc::<Area2D>("target", 0.0));
    test.frames(2).await;
    let script = "extends Node
var bolt
func fire():
    await get_tree().create_timer(0.0, true, true).timeout
    add_child(bolt)";
    let mut gun = test.add_script(script);
    gun.set("bolt", &disc::<Area2D>("bolt", 0.0).to_variant());
    gun.call("fire", &[]);
    test.frame_with_steps(4).await;
    assert_eq!(trace.take(), ["+target bolt"]);
}

#[godot_test]
async fn a_server_body_is_reported_as_the_plain_node_that_owns_it(test: TestContext) {
    let trace = start(&test, |_| {});
    let (zone, owner) = (
        test.add(disc::<Area2D>("zone", 0.0)),
        test.add(node("owner")),
    );
    let (mut server, shape) = (PhysicsServer2D::singleton(), CircleShape2D::new_gd());
    let body = server.body_create();
    server.body_set_mode(body, physics_server_2d::BodyMode::STATIC);
    server.body_add_shape(body, shape.get_rid());
    server.body_attach_object_instance_id(body, owner.instance_id().to_i64() as u64);
    server.body_set_space(body, zone.get_world_2d().unwrap().get_space());
    test.frames(3).await;
    test.insert(&zone, DetectCollisions);
    assert_eq!(settled(&test, &trace).await, ["+zone owner"]);
    server.free_rid(body);
    assert_eq!(settled(&test, &trace).await, ["-zone owner"]);
}

#[godot_test]
async fn the_side_that_does_not_detect_can_be_asked_too(test: TestContext) {
    let trace = start(&test, |_| {});
    let zone = detector(&test, disc::<Area2D>("zone", 0.0));
    let hero = test.add(disc::<Area2D>("hero", 0.0));
    for _ in 0..2 {
        settled(&test, &trace).await;
        assert_eq!(touching(&test, &hero), [test.entity(&zone).unwrap()]);
        let entity = test.entity(&hero).unwrap();
        let nodes =
            test.world(|it| Vec::from_iter(it.resource::<Collisions>().touching_nodes(entity)));
        assert_eq!(nodes, [GodotNodeHandle::new(&zone)]);
        test.insert(&hero, DetectCollisions);
    }
    zone.free();
    settled(&test, &trace).await;
    assert_eq!(touching(&test, &hero), []);
}

#[godot_test]
async fn a_static_body_that_comes_to_a_still_area_is_noticed(test: TestContext) {
    let trace = start(&test, |_| {});
    detector(&test, disc::<Area2D>("zone", 0.0));
    test.frames(3).await;
    let mut rock = test.add(disc::<StaticBody2D>("rock", 0.0));
    assert_eq!(settled(&test, &trace).await, ["+zone rock"]);
    rock.set_position(Vector2::splat(15.0));
    assert_eq!(settled(&test, &trace).await, ["-zone rock"]);
}

#[godot_test]
async fn an_area_that_is_not_monitorable_hits_walls(test: TestContext) {
    let trace = start(&test, |_| {});
    test.add(disc::<StaticBody2D>("wall", 0.0));
    let mut bolt = disc::<Area2D>("bolt", -100.0);
    bolt.set_monitorable(false);
    let mut bolt = detector(&test, bolt);
    test.frames(3).await;
    bolt.set_position(Vector2::ZERO);
    assert_eq!(settled(&test, &trace).await, ["+bolt wall"]);
    bolt.set_position(FAR);
    assert_eq!(settled(&test, &trace).await, ["-bolt wall"]);
}

#[godot_test]
async fn a_hit_whose_handler_pauses_the_game_is_delivered_during_the_pause(test: TestContext) {
    let trace = start(&test, |_| {});
    let mut zone = disc::<Area2D>("zone", 0.0);
    let script =
        "extends Area2D\nfunc _init(): area_entered.connect(func(_it): get_tree().paused = true)";
    zone.set_script(&test.compile_script(script));
    detector(&test, zone);
    test.add(disc::<Area2D>("hero", 0.0));
    assert_eq!(settled(&test, &trace).await, ["+zone hero"]);
    assert!(test.tree().is_paused());
}

#[godot_test]
async fn an_area_that_is_scaled_to_nothing_gives_no_errors_of_ours(test: TestContext) {
    let trace = start(&test, |_| {});
    let mut zone = detector(&test, ball::<Area3D>("zone", 0.0));
    zone.set_scale(Vector3::ZERO);
    test.frames(2).await;
    // Godot's own, as it is told of the scale.
    test.take_logs(&[]);
    assert_eq!(settled(&test, &trace).await, [""; 0]);
}

#[godot_test]
async fn a_character_that_is_switched_on_elsewhere_is_not_hit_at_its_old_place(test: TestContext) {
    let trace = start(&test, |_| {});
    let zone = detector(&test, disc::<Area2D>("zone", 0.0));
    let mut enemy = test.add(disc::<CharacterBody2D>("enemy", 0.0));
    let shape = |it: Gd<Node>| it.get_child(0).unwrap();
    for (mut node, property, off, on) in [
        (enemy.clone().upcast::<Node>(), "process_mode", 4, 0),
        (enemy.clone().upcast(), "collision_layer", 0, 1),
        (shape(enemy.clone().upcast()), "disabled", 1, 0),
        (shape(zone.clone().upcast()), "disabled", 1, 0),
    ] {
        enemy.set_position(Vector2::ZERO);
        assert_eq!(settled(&test, &trace).await, ["+zone enemy"]);
        node.set(property, &off.to_variant());
        assert_eq!(settled(&test, &trace).await, ["-zone enemy"]);
        enemy.set_position(FAR);
        node.set(property, &on.to_variant());
        assert_eq!(settled(&test, &trace).await, [""; 0], "{property}");
    }
}

#[godot_test]
async fn a_hit_of_one_step_has_its_entities_at_a_high_frame_rate(test: TestContext) {
    let trace = start(&test, |_| {});
    test.add(disc::<Area2D>("target", 0.0));
    test.frames(2).await;
    let swing = detector(&test, disc::<Area2D>("swing", 0.0));
    test.frame().await;
    swing.free();
    test.frame_with_steps(0).await;
    assert_eq!(trace.take(), ["+swing target", "-swing target"]);
}

#[godot_test]
async fn monitoring_that_is_off_for_a_moment_starts_the_collision_again(test: TestContext) {
    let trace = start(&test, |_| {});
    test.add(ball::<StaticBody3D>("rock", 0.0));
    let mut zone = detector(&test, ball::<Area3D>("zone", 0.0));
    assert_eq!(settled(&test, &trace).await, ["+zone rock"]);
    zone.set_monitoring(false);
    zone.set_monitoring(true);
    assert_eq!(settled(&test, &trace).await, ["-zone rock", "+zone rock"]);
}
