use godot::classes::{
    AnimationPlayer, CanvasTexture, ConvexPolygonShape2D, PointLight2D, StaticBody2D,
    object::ConnectFlags,
};
use godot_bevy::{AwaitsNode, scene::SceneError};

use super::*;
use crate::carriers::{Armor, plate};

/// Neither is `Clone`.
#[derive(Component, Debug, Default, PartialEq, GodotNode)]
#[gdbevy(base = Area2D, class_name = CrowdWasp, require(venom: Venom, as = i32, default = 1))]
struct Wasp {
    #[gdbevy(export, sync = two_way)]
    stings: i32,
}

#[derive(Component, Debug, Default, PartialEq)]
struct Venom(i32);

fn wasp() -> Gd<CrowdWasp> {
    let mut wasp = CrowdWasp::new_alloc();
    wasp.set("stings", &3.to_variant());
    wasp.set("venom", &7.to_variant());
    wasp.set_scale(Vector2::splat(2.0));
    wasp.add_to_group_ex("pests").persistent(true).done();
    under(&wasp, plate(4));
    wasp
}

fn stats(test: &TestContext, entity: Entity) -> (i32, i32, i32) {
    test.world(|world| {
        let (wasp, venom, armor) = world.entity(entity).components::<(&Wasp, &Venom, &Armor)>();
        (wasp.stings, venom.0, armor.0)
    })
}

#[godot_test]
async fn a_copy_gets_what_the_root_would_and_no_node(test: TestContext) {
    let (ready, wasp) = (Trace::new(), scene(wasp()));
    start(&test, |app| {
        let ready = ready.clone();
        app.add_observer(
            move |it: On<SceneReady>, wasps: Query<(&Wasp, &Armor, &GlobalTransform)>| {
                ready.push((it.entity, wasps.get(it.entity).unwrap().2.translation().x));
            },
        );
    });
    let copies = [5.0, 6.0].map(|x| spawn(&test, baked(&wasp, x)));
    test.frames(2).await;
    assert_eq!(ready.take(), [(copies[0], 5.0), (copies[1], 6.0)]);
    for copy in copies {
        assert_eq!(stats(&test, copy), (3, 7, 4));
        assert!(get::<Groups>(&test, copy).unwrap().contains("pests"));
        assert_eq!(get::<Transform>(&test, copy).unwrap().scale.x, 2.0);
        assert!(!test.has::<GodotNodeHandle>(copy) && !test.has::<Name>(copy));
        assert!(!test.has::<AwaitsNode>(copy));
    }
    let areas = test.world(|world| {
        world
            .query_filtered::<(), IsA<Area2D>>()
            .iter(world)
            .count()
    });
    assert_eq!((areas, test.root().get_child_count()), (0, 0));
}

#[godot_test]
async fn explicit_components_and_patches_beat_what_was_authored_once(test: TestContext) {
    start(&test, |_| {});
    let wasp = scene(wasp());
    let patched = (baked(&wasp, 1.0).patch(|it: &mut Armor| it.0 *= 10))
        .patch(|it: &mut Transform| it.scale *= 3.0);
    let [first, second] = [(); 2].map(|()| spawn(&test, patched.clone()));
    let explicit = spawn(
        &test,
        (patched, Wasp { stings: 9 }, Armor(5), Transform::default()),
    );
    assert_eq!(
        get::<GlobalTransform>(&test, explicit).unwrap().scale().x,
        3.0
    );
    test.frame().await;
    let clone = test.world(|world| world.entity_mut(first).clone_and_spawn());
    test.frame().await;
    assert_eq!(stats(&test, explicit), (9, 7, 50));
    for (entity, scale) in [(first, 6.0), (second, 6.0), (clone, 6.0), (explicit, 3.0)] {
        assert_eq!(get::<Transform>(&test, entity).unwrap().scale.x, scale);
    }
    assert!(
        [first, second, clone]
            .iter()
            .all(|&it| stats(&test, it) == (3, 7, 40))
    );
}

#[godot_test]
async fn what_needs_a_node_gives_one_error_that_names_it_and_later_spawns_work(test: TestContext) {
    let failed = Trace::<SceneFailed>::new();
    start(&test, |app| failed.observe(app));
    let with = |child: Gd<Node>, change: &dyn Fn(&mut Gd<Node>)| {
        let root = Node2D::new_alloc();
        change(&mut under(
            &under(&root, named(disc(1, 1), "Arm")),
            named(child, "Bad"),
        ));
        scene(root)
    };
    let set =
        |name: &'static str, value: Variant| move |node: &mut Gd<Node>| node.set(name, &value);
    let mut bumpy = CanvasTexture::new_gd();
    bumpy.set_normal_texture(&GradientTexture2D::new_gd());
    bumpy.set_diffuse_texture(&GradientTexture2D::new_gd());
    let script = test.compile_script("extends Node2D").to_variant();
    let connect = |node: &mut Gd<Node>| {
        let free = node.get_parent().unwrap().callable("queue_free");
        node.connect_flags("area_entered", &free, ConnectFlags::PERSIST);
    };
    let polygon = ConvexPolygonShape2D::new_gd().to_variant();
    let cases = [
        (
            with(PointLight2D::new_alloc().upcast(), &|_| {}),
            "needs a real node",
        ),
        (
            with(StaticBody2D::new_alloc().upcast(), &|_| {}),
            "needs a real node",
        ),
        (
            with(AnimationPlayer::new_alloc().upcast(), &|_| {}),
            "needs a real node",
        ),
        (
            with(at(0.0).upcast(), &set("script", script)),
            "has a script",
        ),
        (
            with(CrowdWasp::new_alloc().upcast(), &|_| {}),
            "components of its own",
        ),
        (with(plate(1).upcast(), &|_| {}), "is a carrier"),
        (with(mesh().upcast(), &|_| {}), "its own dimension"),
        (
            with(sprite().upcast(), &set("top_level", true.to_variant())),
            "`top_level`",
        ),
        (
            with(sprite().upcast(), &set("clip_children", 1.to_variant())),
            "`clip_children`",
        ),
        (
            with(
                disc(1, 1).upcast(),
                &set("gravity_space_override", 1.to_variant()),
            ),
            "`gravity_",
        ),
        (with(disc(1, 1).upcast(), &connect), "`area_entered`"),
        (
            with(sprite().upcast(), &set("texture", bumpy.to_variant())),
            "a normal map",
        ),
        (
            with(
                CollisionShape2D::new_alloc().upcast(),
                &set("shape", polygon),
            ),
            "ConvexPolygon",
        ),
    ];
    for (bad, reason) in cases {
        let copies = [(); 3].map(|()| spawn(&test, baked(&bad, 0.0)));
        test.frame().await;
        test.expect_log(&["ERROR:", "cannot be baked", "`Arm/Bad`", reason]);
        let failed = failed.take();
        assert_eq!(Vec::from_iter(failed.iter().map(|it| it.entity)), copies);
        assert!(matches!(failed[0].error, SceneError::CannotBake { .. }));
        assert!(!test.has::<BakedScene>(copies[0]) && !test.has::<AwaitsNode>(copies[0]));
    }
    let lost = spawn(&test, BakedScene::from_path("res://nowhere.tscn"));
    test.frame().await;
    test.expect_log(&["ERROR:", "res://nowhere.tscn", "no such resource"]);
    give(&test, lost, baked(&scene(sprite()), 4.0));
    test.frame().await;
    assert_eq!(drawn(&test), [4.0]);
}

#[godot_test(timeout = 600)]
async fn nothing_leaks_over_a_thousand_levels(test: TestContext) {
    start(&test, |_| {});
    let count = |monitor| godot::classes::Performance::singleton().get_monitor(monitor);
    let mut counts = Vec::new();
    let (solid, hero) = (scene(ball(1, 1)), test.add(disc(1, 1)));
    test.frame().await;
    test.insert(&hero, DetectCollisions);
    for number in 0..=1000 {
        let (level, flat) = (test.add(Node::new_alloc()), scene(disc(1, 1)));
        for scene in [&flat, &flat, &solid, &solid] {
            let copy = baked(scene, 0.0).with_parent(GodotNodeHandle::new(&level));
            spawn(&test, (copy, DetectCollisions, Tint::rgb(1.0, 0.0, 0.0)));
        }
        test.frames(2).await;
        assert_eq!(drawn(&test).len(), 5);
        level.free();
        drop(flat);
        test.frames(2).await;
        if number == 400 || number == 1000 {
            let entities = test.world(|world| world.entities().count_spawned());
            let objects = count(godot::classes::performance::Monitor::OBJECT_COUNT);
            counts.push((entities, objects, rust_heap()));
        }
    }
    let [(entities, objects, heap), later] = counts[..] else {
        unreachable!()
    };
    assert_eq!((later.0, later.1), (entities, objects));
    assert!(later.2 - heap < 40_000, "{} bytes", later.2 - heap);
}
