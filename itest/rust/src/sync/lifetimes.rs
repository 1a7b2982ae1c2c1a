use super::*;

fn reinsert(world: &mut World) {
    let entity = world
        .query_filtered::<Entity, With<Tuning>>()
        .single(world)
        .unwrap();
    let tuning = world.entity_mut(entity).take::<Tuning>().unwrap();
    world.entity_mut(entity).insert(tuning);
}

#[godot_test]
async fn a_removed_component_stays_removed_and_wins_when_it_is_back(test: TestContext) {
    in_every_setting(&test, async |it| {
        it.frame().await;
        let before = it.bevy();
        it.test
            .edit(&it.node, |entity| drop(entity.take::<Tuning>()));
        it.set("speed", 9.0);
        for _ in 0..4 {
            it.frame().await;
        }
        assert_eq!(it.test.component::<Tuning>(&it.node), None);

        it.test.insert(&it.node, before);
        it.frame().await;
        assert_eq!((it.bevy().speed, it.godot("speed")), (1.0, 1.0));
        it.set("speed", 4.0);
        it.frame().await;
        assert_eq!(it.bevy().speed, 4.0);
    })
    .await;
}

#[godot_test]
async fn a_reinsertion_between_read_and_write_publishes(test: TestContext) {
    in_every_setting(&test, async |it| {
        it.frame().await;
        it.set_in(Update, "speed", 9.0);
        it.test.once(Update, reinsert);
        it.frame().await;
        assert_eq!(it.godot::<f32>("speed"), 1.0);
    })
    .await;
}

#[godot_test]
async fn reparenting_keeps_the_edits_that_are_under_way(test: TestContext) {
    in_every_setting(&test, async |mut it| {
        it.frame().await;
        it.set("speed", 6.0);
        it.edit(|tuning| (tuning.lives, tuning.runtime) = (7, 1));
        it.node.reparent(&it.test.add(node("Home")));
        it.frame().await;
        assert_eq!(
            (it.bevy().speed, it.bevy().runtime, it.godot("lives")),
            (6.0, 1, 7)
        );
    })
    .await;
}

#[godot_test]
async fn a_new_handle_gets_bevys_values_in_the_same_frame(test: TestContext) {
    in_every_setting(&test, async |mut it| {
        let other = it.test.add((it.new_node)());
        it.frame().await;
        it.edit(|tuning| tuning.speed = 6.0);
        it.frame().await;
        let (entity, handle) = (
            it.test.entity(&it.node).unwrap(),
            GodotNodeHandle::new(&other),
        );
        it.test.once(Update, move |world| {
            world.entity_mut(entity).insert(handle);
        });
        it.frame().await;
        let mut old = std::mem::replace(&mut it.node, other);
        assert_eq!(it.godot::<f32>("speed"), 6.0);

        old.set("speed", &99.0.to_variant());
        it.set("lives", 8);
        it.edit(|tuning| tuning.score = 50);
        it.frame().await;
        assert_eq!(
            (it.bevy().speed, it.bevy().lives, old.get("score").to()),
            (6.0, 8, 3)
        );
    })
    .await;
}

#[godot_test]
async fn a_component_that_came_first_wins_and_is_published(test: TestContext) {
    in_every_setting(&test, async |it| {
        let explicit = Tuning {
            speed: 70.0,
            score: 71,
            seed: 72,
            ..default()
        };
        it.test.world(|world| {
            world
                .spawn((GodotNodeHandle::new(&it.node), explicit.clone()))
                .id()
        });
        it.frame().await;
        assert_eq!(it.bevy(), explicit);
        assert_eq!(
            (it.godot("speed"), it.godot("score"), it.godot("seed")),
            (70.0, 71, 4)
        );
    })
    .await;
}

#[godot_test]
async fn freed_queued_and_wrong_class_nodes_are_skipped(test: TestContext) {
    in_every_setting(&test, async |it| {
        let (freed, mut queued) = (it.test.add((it.new_node)()), it.test.add((it.new_node)()));
        let plain = it.test.add(node("Plain"));
        it.frame().await;
        it.test.insert(&it.node, GodotNodeHandle::new(&plain));
        let (published, watched) = (Trace::new(), queued.clone());
        it.test.once(Update, move |world| {
            freed.free();
            queued.queue_free();
            world
                .query::<&mut Tuning>()
                .iter_mut(world)
                .for_each(|mut it| it.score = 9);
        });
        let seen = published.clone();
        it.test
            .once(Last, move |_| seen.push(watched.get("score").to::<i32>()));
        it.frame().await;
        it.frame().await;
        assert_eq!((published.take(), it.godot("score")), (vec![3], 3));
        assert_eq!(it.test.component::<Tuning>(&plain).unwrap().score, 9);
    })
    .await;
}

#[godot_test]
async fn a_protected_entity_stops_syncing_and_its_pooled_node_starts_afresh(test: TestContext) {
    in_every_setting(&test, async |it| {
        it.frame().await;
        let entity = it.test.entity(&it.node).unwrap();
        it.test.insert(&it.node, ProtectedNodeEntity);
        detach(&it.node);
        it.frame().await;
        it.set("speed", 5.0);
        it.test.world(|world| the_tuning(world).score = 44);
        it.frame().await;
        it.test.add(it.node.clone());
        it.frame().await;
        it.set("lives", 6);
        it.frame().await;
        assert_eq!(
            (it.bevy().speed, it.bevy().lives, it.godot("score")),
            (5.0, 6, 3)
        );
        let survivor = it
            .test
            .world(|world| world.get::<Tuning>(entity).cloned())
            .unwrap();
        assert_eq!((survivor.speed, survivor.lives), (1.0, 2));
    })
    .await;
}

#[godot_test]
async fn pure_entities_and_excluded_nodes_are_not_bound(test: TestContext) {
    test.frame().await;
    let hidden = under(&test.add(excluded(node("Attic"))), Tuned::new_alloc());
    let (nodes, tuning) = (
        test.tree().get_node_count(),
        Tuning {
            score: 8,
            ..default()
        },
    );
    let pure = test.world(|world| {
        world.spawn((GodotNodeHandle::new(&hidden), tuning.clone()));
        world.spawn(tuning).id()
    });
    test.frames(2).await;
    assert_eq!(
        (hidden.bind().get_score(), test.tree().get_node_count()),
        (3, nodes)
    );
    assert_eq!(
        test.world(|world| world.entity(pure).archetype().component_count()),
        1
    );
}

#[godot_test]
async fn a_missing_plugin_is_named_once_and_creation_still_works(test: TestContext) {
    test.start(|_| {});
    let nodes = [test.add(Tuned::new_alloc()), test.add(Tuned::new_alloc())];
    test.frame().await;
    test.expect_log(&["ERROR: Tuned `/root/Test/", "PropertySyncPlugin"]);
    assert_eq!(test.component::<Tuning>(&nodes[1]).unwrap().lives, 2);
}
