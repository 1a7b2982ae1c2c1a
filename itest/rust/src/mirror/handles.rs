use super::*;

fn spawn(test: &TestContext, bundle: impl Bundle) -> Entity {
    test.world(|world| world.spawn(bundle).id())
}

#[godot_test]
async fn removing_a_handle_leaves_the_node_alive(test: TestContext) {
    let parent = test.add(node("Parent"));
    let child = under(&parent, node("Child"));
    test.frame().await;
    let entity = test.entity(&parent).unwrap();
    test.world(|world| {
        world.entity_mut(entity).remove::<GodotNodeHandle>();
    });
    test.frames(2).await;
    assert!(test.exists(entity) && !test.has::<Name>(entity));
    assert_eq!(
        (test.entity(&parent), test.component::<GodotChildOf>(&child)),
        (None, None)
    );

    test.world(|world| world.despawn(entity));
    assert!(!parent.is_queued_for_deletion());
    detach(&parent);
    test.add(parent);
    test.frame().await;
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn a_handle_put_on_a_mirrored_node_displaces_its_entity(test: TestContext) {
    let throne = test.add(node("Throne"));
    under(&throne, node("Cushion"));
    test.frame().await;
    let old = test.entity(&throne).unwrap();
    let new = spawn(&test, (GodotNodeHandle::new(&throne), Score(1)));
    assert_eq!(test.entity(&throne), Some(new));
    assert!(!test.has::<GodotNodeHandle>(old));
    test.frames(2).await;
    assert!(!test.exists(old) && throne.is_instance_valid());
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn two_entities_can_swap_their_nodes(test: TestContext) {
    let (left, right) = (test.add(node("Left")), test.add(node("Right")));
    under(&left, node("Child"));
    test.frame().await;
    let (a, b) = (test.entity(&left).unwrap(), test.entity(&right).unwrap());
    test.world(|world| {
        world.entity_mut(a).insert(GodotNodeHandle::new(&right));
        world.entity_mut(b).insert(GodotNodeHandle::new(&left));
    });
    test.frames(2).await;
    assert_eq!(
        (test.entity(&left), test.entity(&right)),
        (Some(b), Some(a))
    );
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn inserting_the_same_handle_again_or_cloning_changes_nothing(test: TestContext) {
    let trace = Trace::new();
    test.start_core(|app| messages(app, &trace));
    let parent = test.add(node("Parent"));
    under(&parent, node("Child"));
    test.frame().await;
    trace.take();
    test.insert(&parent, GodotNodeHandle::new(&parent));
    test.edit(&parent, |entity| {
        entity.clone_and_spawn();
    });
    test.frame().await;
    assert_eq!(trace.take(), []);
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn an_entity_waits_for_its_node_and_keeps_what_it_came_with(test: TestContext) {
    test.start_core(|app| {
        app.add_node_initializer(|_: Gd<Node>, entity| entity.insert(Score(0)));
    });
    let mut body = node("Body");
    let entity = spawn(
        &test,
        (GodotNodeHandle::new(&body), Score(7), Name::new("Boss")),
    );
    test.frames(3).await;
    test.add(body.clone());
    test.frame().await;
    assert_eq!(test.entity(&body), Some(entity));
    assert_eq!(test.component(&body), Some(Score(7)));
    assert_eq!(test.component(&body), Some(Name::new("Boss")));
    body.set_name("Corpse");
    test.frame().await;
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn a_waiting_entity_goes_when_its_node_is_freed_outside_the_tree(test: TestContext) {
    test.frame().await;
    let never_added = node("NeverAdded");
    let entity = spawn(&test, GodotNodeHandle::new(&never_added));
    test.frame().await;
    never_added.free();
    test.frame().await;
    assert!(!test.exists(entity));
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn an_entity_whose_node_was_just_freed_is_saved_by_a_new_one(test: TestContext) {
    let old = test.add(node("Old"));
    test.frame().await;
    let entity = test.entity(&old).unwrap();
    test.once(FixedUpdate, move |_| old.free());
    test.frame().await;
    let new = test.add(node("New"));
    test.world(|world| {
        world.entity_mut(entity).insert(GodotNodeHandle::new(&new));
    });
    test.frames(2).await;
    assert_eq!(test.entity(&new), Some(entity));
    assert_mirrors_tree(&test);
}
