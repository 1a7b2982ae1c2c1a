use super::*;
use crate::carriers::Armor;

fn global_x(test: &TestContext, entity: Entity) -> f32 {
    get::<GlobalTransform>(test, entity)
        .unwrap()
        .translation()
        .x
}

#[godot_test]
async fn a_copy_follows_its_parent_whichever_way_that_was_chosen(test: TestContext) {
    start(&test, |_| {});
    let (kind, mut parent) = (scene(sprite()), test.add(at(100.0)));
    let mut hidden = under(&test.add(excluded(node("Scenery"))), at(200.0));
    test.frame().await;
    let parent_entity = test.entity(&parent).unwrap();
    let under_node = |node: &Gd<Node2D>| baked(&kind, 1.0).with_parent(GodotNodeHandle::new(node));
    let copies = [
        spawn(&test, (under_node(&parent), Transform::default())),
        spawn(
            &test,
            (
                baked(&kind, 2.0),
                ChildOf(parent_entity),
                Transform::default(),
            ),
        ),
        spawn(&test, (under_node(&hidden), Transform::default())),
    ];
    let carried = spawn(
        &test,
        (Transform::from_xyz(5.0, 0.0, 0.0), ChildOf(copies[0])),
    );
    assert_eq!(copies.map(|it| global_x(&test, it)), [101.0, 102.0, 201.0]);
    test.frame().await;
    parent.set_position(Vector2::new(300.0, 0.0));
    hidden.set_position(Vector2::new(400.0, 0.0));
    test.frame().await;
    assert_eq!(copies.map(|it| global_x(&test, it)), [301.0, 302.0, 401.0]);
    assert_eq!(
        (drawn(&test), global_x(&test, carried)),
        (vec![301.0, 302.0, 401.0], 306.0)
    );
    parent.hide();
    assert_eq!(drawn(&test), [401.0]);
}

#[godot_test]
async fn a_parent_of_the_other_dimension_does_not_move_a_copy(test: TestContext) {
    start(&test, |_| {});
    let flat = test.add(at(100.0));
    test.frame().await;
    let copy = spawn(
        &test,
        (
            baked(&scene(mesh()), 1.0),
            ChildOf(test.entity(&flat).unwrap()),
        ),
    );
    test.frames(2).await;
    assert_eq!((drawn(&test), global_x(&test, copy)), (vec![1.0], 1.0));
}

#[godot_test]
async fn a_baked_child_follows_a_baked_parent_and_a_new_one(test: TestContext) {
    start(&test, |_| {});
    let (kind, level) = (scene(sprite()), test.add(at(100.0)));
    let head = spawn(
        &test,
        baked(&kind, 10.0).with_parent(GodotNodeHandle::new(&level)),
    );
    let hat = spawn(&test, (baked(&kind, 1.0), ChildOf(head)));
    test.frame().await;
    assert_eq!(drawn(&test), [110.0, 111.0]);
    move_to(&test, head, Vec3::X * 20.0);
    test.frame().await;
    assert_eq!(
        (drawn(&test), global_x(&test, hat)),
        (vec![120.0, 121.0], 121.0)
    );
    give(&test, head, Visible(false));
    test.frame().await;
    assert_eq!(drawn(&test), []);

    let mut hook = test.add(at(500.0));
    test.frame().await;
    let hook_entity = test.entity(&hook).unwrap();
    test.once(Update, move |world| {
        _ = world.entity_mut(hat).insert(ChildOf(hook_entity));
    });
    for _ in 0..2 {
        test.frame().await;
        assert_eq!(drawn(&test), [501.0]);
    }
    hook.hide();
    assert_eq!(drawn(&test), []);
}

#[godot_test]
async fn a_crowd_goes_with_its_level_before_the_next_is_seen(test: TestContext) {
    let seen = Trace::new();
    start(&test, |app| {
        let seen = seen.clone();
        app.add_observer(
            move |_: On<Add, Armor>, baked: Query<(), With<BakedScene>>| {
                seen.push(baked.count());
            },
        );
    });
    let kind = scene(sprite());
    let old = spawn(&test, baked(&kind, 1.0));
    let kept = spawn(&test, (baked(&kind, 2.0), ProtectedNodeEntity));
    test.frame().await;
    let late = spawn(&test, baked(&kind, 3.0));
    test.tree().change_scene_to_file("res://scenes/level.tscn");
    test.frames(3).await;
    assert_eq!(seen.take(), [0, 0]);
    assert!(!test.exists(old) && !test.exists(late) && !test.has::<BakedScene>(kept));
    assert_eq!(drawn(&test), []);
    give(&test, kept, BakedScene::from_handle(kind));
    test.frame().await;
    assert_eq!(drawn(&test), [2.0]);
}

#[godot_test]
async fn a_crowd_survives_a_reparent_but_not_the_pool(test: TestContext) {
    start(&test, |_| {});
    let (mut parent, other) = (test.add(at(10.0)), test.add(at(100.0)));
    let copy = spawn(
        &test,
        baked(&scene(sprite()), 1.0).with_parent(GodotNodeHandle::new(&parent)),
    );
    test.frame().await;
    parent
        .reparent_ex(&other)
        .keep_global_transform(false)
        .done();
    test.frame().await;
    assert_eq!((drawn(&test), global_x(&test, copy)), (vec![111.0], 111.0));
    detach(&parent);
    test.frame().await;
    assert!(!test.exists(copy));
    let late = baked(&scene(sprite()), 1.0).with_parent(GodotNodeHandle::new(&parent));
    let late = spawn(&test, late);
    test.frames(2).await;
    test.expect_log(&["ERROR:", "outside the tree"]);
    assert!(test.exists(late) && !test.has::<BakedScene>(late));
    test.add(parent.clone());
    test.frame().await;
    assert_eq!(parent.get_child_count_ex().include_internal(true).done(), 0);
}

#[godot_test]
async fn every_global_transform_of_a_large_crowd_is_right(test: TestContext) {
    start(&test, |_| {});
    let (kind, mut parents) = (scene(at(0.0)), [test.add(at(0.0)), test.add(at(50.0))]);
    let place = |number: usize| {
        let turn = Quat::from_rotation_z((number / 700 % 3) as f32);
        Transform::from_xyz(number as f32, 1.0, 0.0).with_rotation(turn)
    };
    let parent_of = |number: usize| number / 1000 % 2;
    let copies = Vec::from_iter((0..40_000).map(|number| {
        let parent = GodotNodeHandle::new(&parents[parent_of(number)]);
        spawn(
            &test,
            BakedScene::from_handle(kind.clone()).with_parent(parent),
        )
    }));
    test.frame().await;
    for moves_parent in [false, true] {
        test.world(|world| {
            for (number, &copy) in copies.iter().enumerate().filter(|_| !moves_parent) {
                *world.get_mut(copy).unwrap() = place(number);
            }
        });
        parents[1].set_rotation(f32::from(moves_parent));
        test.frame().await;
        let bases =
            [0, 1].map(|it| crate::transforms::global_in_godot(&parents[it].clone().upcast()));
        test.world(|world| {
            for (number, &copy) in copies.iter().enumerate() {
                let expected = bases[parent_of(number)] * place(number).compute_affine();
                let found = world.get::<GlobalTransform>(copy).unwrap().affine();
                assert!(found.abs_diff_eq(expected, 0.05), "{number}");
            }
        });
    }
}

#[godot_test]
async fn a_baked_child_is_sorted_with_its_baked_parent(test: TestContext) {
    start(&test, |_| {});
    let (kind, mut level) = (scene(sprite()), test.add(at(0.0)));
    level.set_y_sort_enabled(true);
    let copy = |x, y| BakedScene::from_handle(kind.clone()).at(Vec2::new(x, y));
    let [head, _, _] = [(1.0, 20.0), (3.0, 25.0), (4.0, 15.0)]
        .map(|(x, y)| spawn(&test, copy(x, y).with_parent(GodotNodeHandle::new(&level))));
    spawn(&test, (copy(1.0, -10.0), ChildOf(head)));
    test.frame().await;
    assert_eq!(drawn(&test), [4.0, 1.0, 2.0, 3.0]);
}
