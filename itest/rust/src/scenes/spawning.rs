use super::*;
use crate::grammar::{Monster, Pace, Stats};

#[godot_test]
async fn the_spawned_entity_becomes_the_root_and_is_whole_when_it_is_ready(test: TestContext) {
    let (ready, _) = start(&test);
    let seen = Trace::new();
    let note = seen.clone();
    test.once(Startup, move |world| {
        let look = move |ready: On<SceneReady>, scenes: GodotScenes, armor: Query<&Armor>| {
            let club = scenes.find(ready.entity, "%Club").unwrap();
            note.push([ready.entity, club].map(|it| armor.get(it).unwrap().0));
        };
        world.spawn(GodotScene::from_path(OGRE)).observe(look);
    });
    test.frame().await;
    assert_eq!(seen.take(), [[4, 1]]);
    let root = test.root().get_node_as::<Node2D>("Ogre");
    test.frames(2).await;
    assert_eq!(
        ready.take(),
        [SceneReady {
            entity: test.entity(&root).unwrap()
        }]
    );
    assert_eq!(
        test.component::<Transform>(&root).unwrap().translation,
        Vec3::new(5.0, 5.0, 0.0)
    );
    assert_eq!(root.get_child_count(), 1);
}

#[godot_test]
async fn explicit_components_beat_authored_values_which_beat_defaults(test: TestContext) {
    start(&test);
    test.frame().await;
    let entity = spawn(
        &test,
        (
            GodotScene::from_path(OGRE),
            Monster::default(),
            Pace(1.0),
            Armor(50),
            Name::new("Boss"),
        ),
    );
    test.frame().await;
    let root = root_of(&test, entity);
    assert_eq!(
        (test.component(&root), test.component(&root)),
        (Some(Pace(1.0)), Some(Armor(50)))
    );
    assert_eq!(test.component::<Stats>(&root).unwrap().health, 60);
    assert_eq!(
        (root.get("title"), root.get_name()),
        ("".to_variant(), "Boss".into())
    );
}

#[godot_test]
async fn a_transform_places_the_root_before_ready_with_all_its_parts(test: TestContext) {
    start(&test);
    let given = Transform::from_xyz(30.0, 40.0, 9.0)
        .with_rotation(Quat::from_rotation_z(0.25))
        .with_scale(Vec3::new(-3.0, 1.0, 1.0));
    let [plain, turned] = [Transform::from_xyz(1.0, 2.0, 0.0), given]
        .map(|it| spawn(&test, (GodotScene::from_path(OGRE), it)));
    test.frames(2).await;
    let (plain, turned) = (root_of(&test, plain), root_of(&test, turned));
    assert_eq!(
        (plain.get_scale(), plain.get_rotation()),
        (Vector2::ONE, 0.0)
    );
    assert_eq!(
        turned.get("position_in_ready"),
        Vector2::new(30.0, 40.0).to_variant()
    );
    assert!((turned.get_rotation() - 0.25).abs() < 1e-5);
    assert_eq!(test.component(&turned), Some(given));
    assert_eq!(turned.get_scale(), Vector2::new(-3.0, 1.0));
}

#[godot_test]
async fn an_entity_that_outlived_its_scene_takes_another_at_the_same_size(test: TestContext) {
    let (ready, _) = start(&test);
    let entity = spawn(
        &test,
        (
            GodotScene::from_path(OGRE).at(Vec2::new(8.0, 0.0)),
            ProtectedNodeEntity,
        ),
    );
    for frames_between in [0, 1, 3] {
        test.frame().await;
        let root = root_of(&test, entity);
        assert_eq!((root.get_position().x, root.get_scale().x), (8.0, 2.0));
        assert!((root.get_rotation() - 0.5).abs() < 1e-5);
        root.free();
        test.frames(frames_between).await;
        test.world(|world| _ = world.entity_mut(entity).insert(GodotScene::from_path(OGRE)));
    }
    test.frame().await;
    assert_eq!(ready.take().len(), 4);
    assert_eq!(test.root().get_child_count(), 1);
}

#[godot_test]
async fn a_chosen_parent_is_used_and_paths_lead_between_entities(test: TestContext) {
    start(&test);
    let cave = test.add(node("Cave"));
    let entity = spawn(
        &test,
        GodotScene::from_path(OGRE).with_parent(GodotNodeHandle::new(&cave)),
    );
    test.frame().await;
    let club = test.entity(&cave.get_node_as::<Node>("Ogre/Arm/Club"));
    with_scenes(&test, |scenes| {
        assert_eq!(
            ["Arm/Club", "%Club", "/root/Test/Cave/Ogre/%Club"].map(|it| scenes.find(entity, it)),
            [club; 3]
        );
        assert_eq!(scenes.find(club.unwrap(), "../.."), Some(entity));
        assert_eq!(
            ["Leg", "%Leg", ""].map(|it| scenes.find(entity, it)),
            [None; 3]
        );
    });
}

#[godot_test]
async fn despawning_before_or_as_the_scene_is_ready_leaks_nothing(test: TestContext) {
    let (ready, failed) = start(&test);
    let early = spawn(&test, GodotScene::from_path(OGRE));
    test.world(|world| {
        world.despawn(early);
        let despawn = |added: On<Add, GodotNodeHandle>, mut commands: Commands| {
            commands.entity(added.entity).despawn();
        };
        world.spawn(GodotScene::from_path(OGRE)).observe(despawn);
        let despawn =
            |ready: On<SceneReady>, mut commands: Commands| commands.entity(ready.entity).despawn();
        world.spawn(GodotScene::from_path(OGRE)).observe(despawn);
    });
    test.frames(3).await;
    test.take_logs(&["was not attached", "queued for deletion"]);
    assert_eq!(
        (
            ready.take().len(),
            failed.take().len(),
            test.root().get_child_count()
        ),
        (1, 0, 0)
    );
    assert_eq!(
        test.world(|world| world.resource::<NodeEntityIndex>().len()),
        1
    );
}

#[godot_test]
async fn a_respawn_takes_a_reset_transform_and_the_right_name(test: TestContext) {
    start(&test);
    let entity = spawn(&test, (GodotScene::from_path(OGRE), ProtectedNodeEntity));
    test.frame().await;
    let respawn = async |scene: &str, edit: fn(&mut EntityWorldMut)| {
        root_of(&test, entity).free();
        test.world(|world| {
            edit(&mut world.entity_mut(entity));
            world.increment_change_tick();
            world
                .entity_mut(entity)
                .insert(GodotScene::from_path(scene));
        });
        test.frame().await;
        root_of(&test, entity)
    };
    let ogre = respawn(OGRE, |it| {
        *it.get_mut().unwrap() = Transform::from_xyz(9.0, 0.0, 0.0);
    })
    .await;
    assert_eq!(
        (
            ogre.get_position().x,
            ogre.get_scale().x,
            ogre.get_rotation()
        ),
        (9.0, 1.0, 0.0)
    );
    let soldier = respawn("res://scenes/soldier.tscn", |_| {}).await;
    assert_eq!(
        (soldier.get_name(), soldier.get_scale().x),
        ("Soldier".into(), 1.0)
    );
    let boss = respawn(OGRE, |it| _ = it.insert(Name::new("Boss"))).await;
    assert_eq!(boss.get_name(), "Boss");
}

#[godot_test]
async fn a_parent_may_lay_out_its_children_as_they_arrive(test: TestContext) {
    start(&test);
    let hand = test.add_script(
        "
        extends Node
        func _ready(): child_entered_tree.connect(lay_out)
        func lay_out(_new):
            for card in get_children(): card.position.x = get_child_count()
        ",
    );
    let scene = GodotScene::from_path(OGRE).with_parent(GodotNodeHandle::new(&hand));
    let cards = [(); 3].map(|()| spawn(&test, (scene.clone(), Transform::IDENTITY)));
    test.frames(2).await;
    assert_eq!(
        cards.map(|it| root_of(&test, it).get_position().x),
        [3.0; 3]
    );
}
