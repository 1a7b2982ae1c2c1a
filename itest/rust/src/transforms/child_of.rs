//! `MirrorChildOfPlugin`.

use super::*;

fn child_of(test: &TestContext, node: &Gd<impl Inherits<Node>>) -> Option<Entity> {
    test.component(node).as_ref().map(ChildOf::parent)
}

fn start(test: &TestContext) {
    super::start(test, |app| {
        _ = app.add_plugins((MirrorChildOfPlugin, TransformPlugin));
    });
}

#[godot_test]
async fn it_names_the_entity_that_the_transform_is_relative_to(test: TestContext) {
    start(&test);
    let (ship, dock) = (test.add(at(1.0)), test.add(at(2.0)));
    let mut sailor = under(&ship, at(0.0));
    let stranger = under(&ship, Node3D::new_alloc());
    test.frame().await;
    assert_eq!(child_of(&test, &sailor), test.entity(&ship));
    assert_eq!(
        [child_of(&test, &ship), child_of(&test, &stranger)],
        [None; 2]
    );
    test.physics_frame().await;
    sailor.reparent(&dock);
    test.frame().await;
    assert_eq!(child_of(&test, &sailor), test.entity(&dock));
    sailor.set_as_top_level(true);
    test.frame().await;
    assert_eq!(child_of(&test, &sailor), None);
}

#[godot_test]
async fn a_despawn_spares_nodes_that_have_just_moved_away_and_protected_entities(
    test: TestContext,
) {
    start(&test);
    let (ship, dock) = (test.add(at(1.0)), test.add(at(2.0)));
    let [mut swimmer, pooled, ghost, drowned] = [(); 4].map(|()| under(&ship, at(0.0)));
    test.frame().await;
    test.insert(&ghost, ProtectedNodeEntity);
    let [ship, swimmer_entity, ghost] =
        [&ship, &swimmer, &ghost].map(|it| test.entity(it).unwrap());
    let (kept, harbour) = ([swimmer.clone(), pooled.clone()], dock.clone());
    test.once(Update, move |world| {
        swimmer.reparent(&harbour);
        detach(&pooled);
        world.despawn(ship);
    });
    test.frames(3).await;
    assert!(kept.iter().all(Gd::is_instance_valid) && !drowned.is_instance_valid());
    assert_eq!(test.entity(&kept[0]), Some(swimmer_entity));
    assert_eq!(child_of(&test, &kept[0]), test.entity(&dock));
    assert!(test.exists(ghost) && !test.has::<ChildOf>(ghost));
    kept[1].clone().free();
}

#[godot_test]
async fn a_pooled_subtree_stays_whole(test: TestContext) {
    start(&test);
    let ship = test.add(at(1.0));
    let sailor = under(&ship, at(2.0));
    test.frame().await;
    detach(&ship);
    test.frames(2).await;
    let ship = test.add(ship);
    test.frame().await;
    assert_eq!(child_of(&test, &sailor), test.entity(&ship));
    assert_eq!(global_x(&test, &sailor), 3.0);
}

#[godot_test]
async fn linked_cloning_does_not_double_a_scenes_own_children(test: TestContext) {
    start(&test);
    let scene = GodotScene::from_path("res://scenes/soldier.tscn");
    let soldier = test.world(|world| world.spawn((scene, children![Transform::IDENTITY])).id());
    test.frame().await;
    let clone = test.world(|world| {
        (world.entity_mut(soldier)).clone_and_spawn_with_opt_out(|it| _ = it.linked_cloning(true))
    });
    test.frame().await;
    // The muzzle, and the child that has no node.
    let counts =
        test.world(|world| [soldier, clone].map(|it| world.get::<Children>(it).unwrap().len()));
    assert_eq!(counts, [2, 2]);
}
