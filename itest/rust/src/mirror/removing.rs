use bevy::ecs::schedule::ScheduleLabel;

use super::*;

/// Notes, in each schedule, whether the index has the node and whether its entity has a handle.
fn watch(app: &mut App, trace: &Trace<String>, node: &Gd<Node>) {
    let id = node.instance_id();
    for label in [
        First.intern(),
        PreUpdate.intern(),
        FixedUpdate.intern(),
        Update.intern(),
    ] {
        let look = move |world: &mut World| {
            let state = match world.resource::<NodeEntityIndex>().get(id) {
                Some(entity) if world.get::<GodotNodeHandle>(entity).is_some() => "live",
                Some(entity) if world.get::<Name>(entity).is_some() => "lingering",
                Some(_) => "broken",
                None => "gone",
            };
            format!("{label:?}:{state}")
        };
        app.add_systems(label, trace.watch(look).after(SceneTreeSet::Apply));
    }
}

#[godot_test]
async fn a_node_freed_between_two_steps_loses_its_handle_before_the_second(test: TestContext) {
    let (trace, victim) = (Trace::new(), test.add(node("Victim")));
    test.start_core(|app| watch(app, &trace, &victim));
    test.frame().await;
    trace.take();
    let mut doomed = victim.clone();
    test.once(FixedLast, move |_| doomed.queue_free());
    test.frame_with_steps(2).await;
    assert_eq!(
        trace.take().join(" "),
        "First:live PreUpdate:live FixedUpdate:live FixedUpdate:lingering Update:lingering"
    );
    test.frame_with_steps(0).await;
    assert_eq!(
        trace.take().join(" "),
        "First:lingering PreUpdate:gone Update:gone"
    );
}

#[godot_test]
async fn a_system_or_a_signal_handler_may_free_a_node_at_once(test: TestContext) {
    let (by_system, by_handler) = (test.add(node("BySystem")), test.add(node("ByHandler")));
    let mut emitter = test.add_script("extends Node\nsignal boom");
    emitter.connect("boom", &by_handler.callable("free"));
    test.frame().await;
    let entities = [&by_system, &by_handler].map(|node| test.entity(node).unwrap());
    test.once(PreUpdate, move |_| {
        by_system.free();
        emitter.emit_signal("boom", &[]);
    });
    test.frame().await;
    assert!(
        entities
            .iter()
            .all(|&it| test.exists(it) && !test.has::<GodotNodeHandle>(it))
    );
    test.frame().await;
    assert!(entities.iter().all(|&it| !test.exists(it)));
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn a_node_that_is_detached_and_freed_later_in_the_frame_loses_its_handle(test: TestContext) {
    let victim = test.add(node("Victim"));
    test.frame().await;
    let (entity, early) = (test.entity(&victim).unwrap(), victim.clone());
    test.once(PreUpdate, move |_| detach(&early));
    test.once(FixedUpdate, move |_| victim.free());
    test.frame().await;
    assert!(!test.has::<GodotNodeHandle>(entity));
}

#[godot_test]
async fn despawning_frees_the_node_and_other_entities_follow_their_own(test: TestContext) {
    let parent = test.add(node("Parent"));
    let (stayer, mut leaver) = (
        under(&parent, node("Stayer")),
        under(&parent, node("Leaver")),
    );
    test.frame().await;
    test.insert(&leaver, Score(3));
    let entity = test.entity(&parent).unwrap();
    leaver.reparent(&test.root());
    test.world(|world| world.despawn(entity));
    assert!(parent.is_queued_for_deletion());
    test.frames(2).await;
    assert!(!parent.is_instance_valid() && !stayer.is_instance_valid());
    assert_eq!(test.component(&leaver), Some(Score(3)));
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn the_current_scene_can_be_despawned_but_not_the_root_viewport(test: TestContext) {
    test.frame().await;
    let (scene, viewport) = (
        test.entity(&test.root()).unwrap(),
        test.tree().get_root().unwrap(),
    );
    test.world(|world| {
        world.despawn(scene);
        world.spawn(GodotNodeHandle::new(&viewport)).despawn();
    });
    test.frames(2).await;
    assert_eq!(test.tree().get_current_scene(), None);
    assert!(!viewport.is_queued_for_deletion());
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn a_protected_entity_loses_only_what_the_mirror_gave_it(test: TestContext) {
    test.start_core(|_| {});
    for is_freed in [true, false] {
        let hero = test.add(Node2D::new_alloc());
        under(&hero, node("Sword"));
        test.frame().await;
        test.insert(&hero, (ProtectedNodeEntity, Score(9)));
        let entity = test.entity(&hero).unwrap();
        assert_eq!(
            test.world(|world| world
                .query_filtered::<(), IsA<Node2D>>()
                .iter(world)
                .count()),
            1
        );
        if is_freed {
            hero.clone().free();
        } else {
            detach(&hero);
        }
        test.frame().await;
        test.world(|world| {
            assert_eq!(world.entity(entity).archetype().component_count(), 2);
            assert_eq!(world.get(entity), Some(&Score(9)));
            world.despawn(entity);
        });
        assert_mirrors_tree(&test);
        if !is_freed {
            assert!(!hero.is_queued_for_deletion());
            hero.free();
        }
    }
}

#[godot_test]
async fn a_pooled_node_is_not_freed_with_an_entity_that_was_leaving(test: TestContext) {
    let nodes = [test.add(node("Owner")), test.add(node("Owned"))];
    test.frame().await;
    test.insert(&nodes[1], ChildOf(test.entity(&nodes[0]).unwrap()));
    nodes.iter().for_each(detach);
    test.frames(2).await;
    assert!(nodes.iter().all(Gd::is_instance_valid));
    nodes.into_iter().for_each(Gd::free);
}

#[godot_test]
async fn the_index_forgets_a_lingering_entity_that_is_despawned(test: TestContext) {
    let victim = test.add(node("Victim"));
    test.frame().await;
    victim.clone().queue_free();
    test.frame().await;
    let entity = test.entity(&victim).unwrap();
    test.world(|world| world.despawn(entity));
    assert_eq!(test.entity(&victim), None);
}
