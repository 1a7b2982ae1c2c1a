use godot::classes::{AnimatedSprite2D, SpriteFrames};

use super::*;

#[godot_test]
async fn the_order_of_spawning_stays_while_others_come_and_go(test: TestContext) {
    start(&test, |_| {});
    let kinds = [scene(sprite()), scene(sprite()), scene(disc(0, 0))];
    let (mut alive, mut next) = (Vec::new(), 0);
    for round in 0..30 {
        for _ in 0..if round == 0 { 5000 } else { 200 } {
            next += 1;
            alive.push((spawn(&test, baked(&kinds[next % 3], next as f32)), next));
        }
        for (entity, _) in alive.extract_if(.., |it| (it.1 * 7 + round) % 17 == 0) {
            test.world(|world| world.despawn(entity));
        }
        test.frame().await;
        assert!(
            drawn(&test)
                .into_iter()
                .eq(alive.iter().map(|it| it.1 as f32))
        );
    }
}

#[godot_test]
async fn each_edit_is_drawn_in_its_own_frame_paused_or_not(test: TestContext) {
    start(&test, |_| {});
    let copies = [scene(sprite()), scene(mesh())].map(|it| spawn(&test, baked(&it, 0.0)));
    test.frame().await;
    for (x, steps, is_paused) in [(1.0, 0, false), (2.0, 3, false), (3.0, 1, true)] {
        test.tree().set_pause(is_paused);
        test.once(Last, move |world| {
            for copy in copies {
                world.get_mut::<Transform>(copy).unwrap().translation.x = x;
            }
        });
        test.frame_with_steps(steps).await;
        assert_eq!(drawn(&test), [x, x]);
    }
    test.once(Update, move |world| _ = world.despawn(copies[0]));
    give(&test, copies[1], bevy::ecs::entity_disabling::Disabled);
    move_to(&test, copies[1], Vec3::X * 4.0);
    test.frame().await;
    assert_eq!(drawn(&test), [4.0]);
}

#[godot_test]
async fn a_crowd_in_which_nothing_changes_is_not_uploaded(test: TestContext) {
    start(&test, |_| {});
    let mut high = sprite();
    high.set_z_index(1);
    spawn(&test, baked(&scene(sprite()), 1.0));
    let mover = spawn(&test, baked(&scene(high), 2.0));
    test.frames(2).await;
    let batches = test
        .root()
        .find_children_ex("*")
        .type_("MultiMeshInstance2D")
        .owned(false)
        .done();
    for node in batches.iter_shared() {
        let mut batch = node.get("multimesh").to::<Gd<MultiMesh>>();
        let mut buffer = batch.get_buffer();
        buffer[3] = -1.0;
        batch.set_buffer(&buffer);
    }
    test.frames(2).await;
    assert_eq!(drawn(&test), [-1.0, -1.0]);
    move_to(&test, mover, Vec3::X * 3.0);
    test.frame().await;
    assert_eq!(drawn(&test), [-1.0, 3.0]);
}

#[godot_test]
async fn looks_replace_what_was_authored_until_they_are_removed(test: TestContext) {
    start(&test, |_| {});
    let mut root = sprite();
    root.set_modulate(Color::from_rgb(0.5, 0.5, 0.5));
    root.set_self_modulate(Color::from_rgb(1.0, 0.5, 1.0));
    let root = scene(root);
    let [first, second] = [1.0, 2.0].map(|x| spawn(&test, baked(&root, x)));
    test.frame().await;
    give(&test, first, Visible(false));
    give(
        &test,
        second,
        (Tint::rgb(1.0, 1.0, 0.0), ShaderData(Vec4::splat(7.0))),
    );
    test.frame().await;
    assert_eq!(drawn(&test), [2.0]);
    assert_eq!(
        instances(&test)[0].numbers[8..],
        [1.0, 0.5, 0.0, 1.0, 7.0, 7.0, 7.0, 7.0]
    );
    for entity in [first, second] {
        test.world(|world| {
            _ = world
                .entity_mut(entity)
                .remove::<(Visible, Tint, ShaderData)>();
        });
    }
    test.frame().await;
    assert_eq!(drawn(&test), [1.0, 2.0]);
    assert_eq!(
        instances(&test)[1].numbers[8..],
        [0.5, 0.25, 0.5, 1.0, 0.0, 0.0, 0.0, 0.0]
    );
}

#[godot_test]
async fn a_value_that_is_not_finite_spoils_only_its_own_entity(test: TestContext) {
    let heard = start_listening(&test);
    test.root().add_child(&named(at(0.0), "Sorted"));
    let mut sorted = test.root().get_node_as::<Node2D>("Sorted");
    sorted.set_y_sort_enabled(true);
    for scene in [scene(disc(1, 1)), scene(ball(1, 1))] {
        let copy = || {
            (
                baked(&scene, 1.0).with_parent(GodotNodeHandle::new(&sorted)),
                DetectCollisions,
            )
        };
        let [a, b, lost, flat] = [(); 4].map(|()| spawn(&test, copy()));
        give(&test, flat, Transform::from_scale(Vec3::ZERO));
        test.frames(3).await;
        assert_eq!(heard.take().len(), 6);
        give(&test, lost, Tint(Vec4::NAN));
        for bad in [f32::NAN, f32::INFINITY] {
            move_to(&test, lost, Vec3::splat(bad));
            test.frames(2).await;
            assert_eq!(drawn(&test), [1.0; 3]);
            assert!(
                instances(&test)
                    .iter()
                    .flat_map(|it| &it.numbers)
                    .all(|it| it.is_finite())
            );
        }
        test.world(|world| {
            *world.get_mut(lost).unwrap() =
                Transform::from_rotation(Quat::from_array([f32::NAN; 4]));
        });
        test.frame().await;
        assert_eq!(drawn(&test), [1.0; 3]);
        assert!(
            !test
                .take_logs(&["WARNING:", "not finite", &lost.to_string()])
                .is_empty()
        );
        assert_eq!(heard.take().len(), 4);
        assert!(test.world(|world| world.resource::<Collisions>().are_touching(a, b)));
        test.world(|world| [a, b, lost, flat].map(|it| world.despawn(it)));
        test.frame().await;
        heard.take();
    }
}

#[godot_test]
async fn with_interpolation_a_copy_glides_between_steps_but_not_when_new_or_teleported(
    test: TestContext,
) {
    start(&test, |app| {
        app.add_systems(
            FixedUpdate,
            |mut all: Query<&mut Transform, With<Groups>>| {
                all.iter_mut().for_each(|mut it| it.translation.x += 30.0);
            },
        );
    });
    test.tree().set_physics_interpolation_enabled(true);
    Engine::singleton().set_physics_ticks_per_second(20);
    let copy = spawn(&test, baked(&scene(sprite()), 1000.0));
    test.frame().await;
    assert_eq!(
        drawn(&test),
        [get::<Transform>(&test, copy).unwrap().translation.x]
    );
    test.frames(7).await;
    let mut last = drawn(&test)[0];
    for _ in 0..9 {
        test.frame().await;
        let step = drawn(&test)[0] - std::mem::replace(&mut last, drawn(&test)[0]);
        assert!((step - 10.0).abs() < 0.5, "{step}");
    }
    test.once(FixedLast, move |world| {
        _ = world
            .entity_mut(copy)
            .insert((Transform::default(), Teleport));
    });
    for _ in 0..4 {
        test.frame().await;
        assert!(!(40.0..last).contains(&drawn(&test)[0]));
    }
    assert!(drawn(&test)[0] < 40.0 && !test.has::<Teleport>(copy));
    test.tree().set_pause(true);
    test.frames(4).await;
    assert_eq!(
        drawn(&test),
        [get::<Transform>(&test, copy).unwrap().translation.x]
    );
    test.tree().set_physics_interpolation_enabled(false);
}

pub fn flipbook() -> Gd<AnimatedSprite2D> {
    let (mut sprite, mut frames) = (AnimatedSprite2D::new_alloc(), SpriteFrames::new_gd());
    frames.add_animation("die");
    frames.set_animation_loop("die", false);
    for name in ["default", "die"] {
        frames.set_animation_speed(name, 13.7);
        for _ in 0..3 {
            frames.add_frame(name, &GradientTexture2D::new_gd());
        }
    }
    sprite.set_sprite_frames(&frames);
    sprite.set_autoplay("default");
    sprite
}

#[godot_test]
async fn an_animation_keeps_step_with_a_node_through_a_pause_to_its_end(test: TestContext) {
    start(&test, |_| {});
    let scene = scene(flipbook());
    let copy = spawn(&test, baked(&scene, 0.0));
    let twin = spawn(&test, GodotScene::from_handle(scene));
    test.frame().await;
    let mut node = test.root().get_child(0).unwrap().cast::<AnimatedSprite2D>();
    let picture = || instances(&test)[0].numbers[2] as i32;
    for frame in 0..60 {
        test.tree().set_pause((20..30).contains(&frame));
        test.frame().await;
        assert_eq!(picture(), node.get_frame(), "{frame}");
    }
    give(&test, copy, SpriteAnimation::new("die"));
    node.stop();
    node.play_ex().name("die").done();
    for frame in 0..30 {
        test.frame().await;
        assert_eq!(picture(), 3 + node.get_frame(), "{frame}");
    }
    assert!(get::<SpriteAnimation>(&test, copy).unwrap().is_finished());

    for entity in [copy, twin] {
        give(
            &test,
            entity,
            (SpriteAnimation::new("dance"), SpriteFrame(1)),
        );
    }
    test.frames(9).await;
    test.expect_log(&["WARNING:", "the animation `dance`"]);
    assert_eq!((picture(), node.get_frame()), (1, 1));
}

#[godot_test]
async fn each_frame_of_an_animation_lasts_its_own_duration_at_any_speed(test: TestContext) {
    start(&test, |_| {});
    let sprite = flipbook();
    let mut frames = sprite.get_sprite_frames().unwrap();
    frames.set_animation_speed("default", 12.0);
    (frames
        .set_frame_ex("default", 1, &GradientTexture2D::new_gd())
        .duration(2.0))
    .done();
    let scene = scene(sprite);
    for speed in [1.0, -2.0] {
        let mut animation = SpriteAnimation::default();
        (animation.speed, animation.seconds) = (speed, 0.001);
        let (copy, mut counts) = (spawn(&test, (baked(&scene, 0.0), animation)), [0; 3]);
        for _ in 0..60 {
            test.frame().await;
            counts[instances(&test)[0].numbers[2] as usize] += 1;
        }
        assert!((28..=32).contains(&counts[1]), "{counts:?}");
        test.world(|world| world.despawn(copy));
    }
}

#[godot_test]
async fn a_sorted_crowd_is_cut_where_a_node_stands(test: TestContext) {
    start(&test, |_| {});
    let mut level = test.add(at(0.0));
    level.set_y_sort_enabled(true);
    let (mut hero, kind) = (under(&level, at(0.0)), scene(sprite()));
    for y in [30.0, 10.0, 40.0, 20.0] {
        let copy = BakedScene::from_handle(kind.clone()).with_parent(GodotNodeHandle::new(&level));
        spawn(&test, copy.at(Vec2::splat(y)));
    }
    for (y, behind) in [(25.0, 2), (15.0, 1), (35.0, 3)] {
        hero.set_position(Vector2::new(0.0, y));
        test.frame().await;
        assert_eq!(drawn(&test), [10.0, 20.0, 30.0, 40.0]);
        let batches = level
            .find_children_ex("*")
            .type_("MultiMeshInstance2D")
            .owned(false)
            .done();
        let batches = batches.iter_shared().map(Gd::cast::<Node2D>);
        let counts = (batches.filter(|it| it.get_position().y < y)).map(|it| {
            it.get("multimesh")
                .to::<Gd<MultiMesh>>()
                .get_visible_instance_count()
        });
        assert_eq!(counts.sum::<i32>(), behind);
    }
}
