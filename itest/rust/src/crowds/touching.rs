use godot::classes::{BoxShape3D, CapsuleShape2D, CapsuleShape3D, RectangleShape2D, StaticBody2D};
use proptest::prelude::*;

use super::*;

#[godot_test]
async fn baked_areas_go_by_layers_and_masks_and_each_start_has_one_end(test: TestContext) {
    let heard = start_listening(&test);
    let mut ghost = disc(1, 0);
    ghost.set_monitorable(false);
    let (twofold, hurtbox) = (at(0.0), disc(1, 0));
    under(&twofold, hurtbox).set_position(Vector2::new(-20.0, 0.0));
    under(&twofold, disc(1, 0)).set_position(Vector2::new(-25.0, 0.0));
    let bullet = spawn(&test, (baked(&scene(disc(0, 1)), 0.0), DetectCollisions));
    let enemy = spawn(&test, baked(&scene(twofold), 30.0));
    for other in [scene(ghost), scene(disc(2, 1)), scene(ball(1, 1))] {
        spawn(&test, baked(&other, 0.0));
    }
    let (start, end) = (('+', bullet, Some(enemy)), ('-', bullet, Some(enemy)));
    test.frames(4).await;
    assert_eq!(heard.take(), [start]);
    assert!(test.world(|world| world.resource::<Collisions>().touching(enemy).eq([bullet])));

    test.world(|world| {
        _ = world
            .entity_mut(bullet)
            .remove::<DetectCollisions>()
            .insert(DetectCollisions);
    });
    test.frames(2).await;
    assert_eq!(heard.take(), [end, start]);
    test.tree().set_pause(true);
    test.frames(3).await;
    assert_eq!(heard.take(), []);
    test.world(|world| world.despawn(enemy));
    test.frame().await;
    assert_eq!(heard.take(), [end]);
}

#[godot_test]
async fn an_overlap_of_one_step_is_reported_at_any_frame_rate(test: TestContext) {
    let mut heard = Trace::new();
    start(&test, |app| {
        heard = listen(app);
        app.add_systems(
            FixedUpdate,
            |mut bullet: Single<&mut Transform, With<DetectCollisions>>| {
                bullet.translation.x += 50.0;
            },
        );
    });
    let target = scene(disc(1, 0));
    let targets = [1, 2, 3, 4, 5, 6].map(|it| spawn(&test, baked(&target, 50.0 * it as f32)));
    let bullet = spawn(&test, (baked(&scene(disc(0, 1)), 0.0), DetectCollisions));
    for steps in [0, 3, 0, 1, 4, 1] {
        test.frame_with_steps(steps).await;
    }
    let expected = targets.map(|it| ['+', '-'].map(|sign| (sign, bullet, Some(it))));
    assert_eq!(heard.take(), expected.as_flattened());
}

#[godot_test]
async fn a_baked_area_finds_maps_and_concave_meshes_and_excluded_scenery(test: TestContext) {
    let started = Trace::<CollisionStarted>::new();
    start(&test, |app| started.observe(app));
    let scenery = test.run_script(
        "
        var map = TileMapLayer.new()
        map.tile_set = TileSet.new()
        map.tile_set.add_physics_layer()
        map.tile_set.set_physics_layer_collision_layer(0, 2)
        var source = TileSetAtlasSource.new()
        source.texture = GradientTexture2D.new()
        source.create_tile(Vector2i.ZERO)
        map.tile_set.add_source(source)
        var tile = source.get_tile_data(Vector2i.ZERO, 0)
        tile.add_collision_polygon(0)
        tile.set_collision_polygon_points(0, 0, [Vector2(-8, -8), Vector2(8, -8), Vector2(8, 8), Vector2(-8, 8)])
        map.set_cell(Vector2i(50, 0), 0, Vector2i.ZERO)
        map.set_meta('_bevy_exclude', true)
        var rock = StaticBody3D.new()
        rock.collision_layer = 2
        rock.position.x = 800.8
        rock.add_child(CollisionShape3D.new())
        rock.get_child(0).shape = BoxMesh.new().create_trimesh_shape()
        root.add_child(map)
        root.add_child(rock)
        return [map, rock]
        ",
        &[("root", test.root().to_variant())],
    );
    let scenery = scenery.to::<VarArray>();
    test.frames(3).await;
    for (number, [seeing, blind]) in [
        [2, 4].map(|it| scene(disc(0, it))),
        [2, 4].map(|it| scene(ball(0, it))),
    ]
    .iter()
    .enumerate()
    {
        let row = |scene| {
            Vec::from_iter(
                (0..40).map(|it| spawn(&test, (baked(scene, 40.0 * it as f32), DetectCollisions))),
            )
        };
        let (seeing, _) = (row(seeing), row(blind));
        test.frames(4).await;
        let node = scenery.at(number).to::<Gd<Node>>();
        let expected = CollisionStarted {
            entity: seeing[20],
            other: test.entity(&node),
            other_node: Some(GodotNodeHandle::new(&node)),
        };
        assert_eq!(started.take(), [expected]);
    }
}

#[godot_test]
async fn thousands_of_other_shapes_do_not_hide_a_wall(test: TestContext) {
    let heard = start_listening(&test);
    let (scenery, shape) = (test.add(excluded(node("Scenery"))), CircleShape2D::new_gd());
    let place = |number: i32| Vec2::new((number % 70) as f32, (number / 70) as f32) * 60.0;
    for number in 0..4900 {
        let mut wall = under(&scenery, StaticBody2D::new_alloc());
        wall.set_position(place(number).into_godot());
        wall.set_collision_layer(if number % 98 == 0 { 2 } else { 4 });
        under(&wall, CollisionShape2D::new_alloc()).set_shape(&shape);
    }
    let bullet = scene(disc(0, 2));
    for number in (0..4900).step_by(7) {
        spawn(
            &test,
            (
                BakedScene::from_handle(bullet.clone()).at(place(number)),
                DetectCollisions,
            ),
        );
    }
    test.frames(3).await;
    assert_eq!(heard.take().len(), 50);
}

#[godot_test]
async fn a_node_with_any_shape_detects_baked_areas(test: TestContext) {
    let heard = start_listening(&test);
    let zones = test.run_script(
        "
        var zones = []
        for mode in 3:
            zones.append(Area2D.new())
            var shape = CollisionShape2D.new() if mode == 2 else CollisionPolygon2D.new()
            if mode == 2:
                shape.shape = WorldBoundaryShape2D.new()
                shape.rotation = PI / 2
            else:
                shape.build_mode = mode
                shape.polygon = [Vector2(0, -99), Vector2(200, -99), Vector2(100, 0), Vector2(200, 99), Vector2(0, 99)]
            zones[-1].add_child(shape)
            zones[-1].collision_layer = 0
            root.add_child(zones[-1])
        return zones
        ",
        &[("root", test.root().to_variant())],
    );
    let kind = scene(disc(1, 0));
    let copies = [-5000.0, 50.0, 105.0, 180.0].map(|x| spawn(&test, baked(&kind, x)));
    test.frame().await;
    let expected: [&[usize]; 3] = [&[1, 2], &[2], &[0]];
    for (zone, expected) in zones.to::<VarArray>().iter_shared().zip(expected) {
        test.insert(&zone.to::<Gd<Node>>(), DetectCollisions);
        test.frames(2).await;
        let mut found = Vec::from_iter(
            heard
                .take()
                .iter()
                .map(|it| copies.iter().position(|&copy| Some(copy) == it.2).unwrap()),
        );
        found.sort_unstable();
        assert_eq!(found, expected);
    }
}

#[godot_test]
async fn a_separation_ray_touches_no_area(test: TestContext) {
    let heard = start_listening(&test);
    let ray = godot::classes::SeparationRayShape2D::new_gd();
    let body = test.add(godot::classes::CharacterBody2D::new_alloc());
    let mut shape = under(&body, CollisionShape2D::new_alloc());
    shape.set_shape(&ray);
    spawn(&test, (baked(&scene(disc(0, 1)), 0.0), DetectCollisions));
    test.frames(3).await;
    assert_eq!(heard.take(), []);
    shape.set_shape(&CircleShape2D::new_gd());
    test.frames(2).await;
    assert_eq!(heard.take().len(), 1);
}

#[godot_test]
async fn worlds_are_apart_and_a_disabled_parent_touches_nothing(test: TestContext) {
    let heard = start_listening(&test);
    let (kind, mut level) = (scene(disc(1, 1)), test.add(at(0.0)));
    let viewport = test.add(godot::classes::SubViewport::new_alloc());
    let hero = spawn(&test, (baked(&kind, 0.0), DetectCollisions));
    spawn(
        &test,
        baked(&kind, 0.0).with_parent(GodotNodeHandle::new(&viewport)),
    );
    let other = spawn(
        &test,
        baked(&kind, 0.0).with_parent(GodotNodeHandle::new(&level)),
    );
    test.frames(3).await;
    level.set_process_mode(godot::classes::node::ProcessMode::DISABLED);
    test.frames(2).await;
    assert_eq!(
        heard.take(),
        [('+', hero, Some(other)), ('-', hero, Some(other))]
    );

    spawn(&test, (baked(&scene(sprite()), 0.0), DetectCollisions));
    test.frames(2).await;
    test.expect_log(&[
        "WARNING:",
        "a baked copy of a scene without a path cannot detect collisions",
    ]);
}

/// Its kind, its size, its place within the area, and the area's own.
type Shaped = (u8, [f32; 3], [f32; 4], [f32; 4]);

fn shaped(&(kind, [x, y, z], inner, outer): &Shaped, is_3d: bool, growth: f32) -> Gd<Node> {
    let (x, y, z) = (x + growth, y + growth, z + growth);
    let mut shape: Gd<godot::classes::Resource> = match (kind, is_3d) {
        (0, false) => CircleShape2D::new_gd().upcast(),
        (1, false) => RectangleShape2D::new_gd().upcast(),
        (_, false) => CapsuleShape2D::new_gd().upcast(),
        (0, true) => SphereShape3D::new_gd().upcast(),
        (1, true) => BoxShape3D::new_gd().upcast(),
        (_, true) => CapsuleShape3D::new_gd().upcast(),
    };
    let size = (Vector2::new(x, y) * 2.0).to_variant();
    shape.set(
        "size",
        &if is_3d {
            (Vector3::new(x, y, z) * 2.0).to_variant()
        } else {
            size
        },
    );
    shape.set("height", &(2.0 * (x + y - growth)).to_variant());
    shape.set("radius", &x.to_variant());
    let mut area: Gd<Node> = if is_3d {
        ball(1, 1).upcast()
    } else {
        disc(1, 1).upcast()
    };
    let mut child = area.get_child(0).unwrap();
    child.set("shape", &shape.to_variant());
    for (node, [x, y, z, turn], scale) in [(&mut child, inner, 1.0), (&mut area, outer, 1.25)] {
        let axis = if is_3d {
            Vec3::new(x, y, 1.0).normalize()
        } else {
            Vec3::Z
        };
        let place = Transform::from_xyz(x, y, z).with_rotation(Quat::from_axis_angle(axis, turn));
        let place = place.with_scale(Vec3::splat(scale));
        node.set(
            "transform",
            &if is_3d {
                place.to_godot_3d().to_variant()
            } else {
                place.to_godot_2d().to_variant()
            },
        );
    }
    area
}

#[godot_test(timeout = 600)]
async fn every_pair_of_shapes_overlaps_where_it_does_for_godot(test: TestContext) {
    start(&test, |_| {});
    let place = || [-9.0..9.0_f32, -9.0..9.0, -9.0..9.0, -3.0..3.0];
    let shape = || {
        (
            0..3_u8,
            [1.0..7.0_f32, 1.0..7.0, 1.0..7.0],
            place(),
            place(),
        )
    };
    let mut verdicts = [0; 2];
    check_model((any::<bool>(), shape(), shape()), async |&(is_3d, a, b)| {
        let [own, other] = [a, b].map(|it| {
            spawn(
                &test,
                BakedScene::from_handle(scene(shaped(&it, is_3d, 0.0))),
            )
        });
        give(&test, own, DetectCollisions);
        let twins = [(a, 0.0), (b, -0.1), (b, 0.1)]
            .map(|(it, growth)| test.add(shaped(&it, is_3d, growth)));
        test.frames(3).await;
        let [must, may] = [1, 2].map(|it| {
            twins[0]
                .clone()
                .call("overlaps_area", vslice![twins[it]])
                .booleanize()
        });
        let touches = test.world(|world| world.resource::<Collisions>().are_touching(own, other));
        twins.into_iter().for_each(Gd::free);
        test.world(|world| [own, other].map(|it| world.despawn(it)));
        verdicts[usize::from(touches)] += 1;
        ensure_eq(
            "the overlap",
            touches,
            if must == may { must } else { touches },
        )
    })
    .await;
    assert!(verdicts.iter().all(|&it| it > 40), "{verdicts:?}");
}
