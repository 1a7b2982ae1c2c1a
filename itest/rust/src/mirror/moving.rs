use super::*;

#[godot_test]
async fn reparenting_keeps_the_entities_of_the_whole_subtree(test: TestContext) {
    let trace = Trace::new();
    test.start_core(|app| messages(app, &trace));
    let (mut mover, home) = (test.add(node("Mover")), test.add(node("Home")));
    let passenger = under(&mover, node("Passenger"));
    test.frame().await;
    test.insert(&passenger, Score(5));
    let entity = test.entity(&mover).unwrap();
    trace.take();

    mover.reparent(&home);
    test.frame().await;
    let (node, parent) = (GodotNodeHandle::new(&mover), test.entity(&home));
    assert_eq!(
        trace.take(),
        [SceneTreeMessage::Reparented {
            entity,
            node,
            parent
        }]
    );
    assert_eq!(test.component(&passenger), Some(Score(5)));
    assert_mirrors_tree(&test);

    mover.reparent(&test.tree().get_root().unwrap());
    test.frame().await;
    assert_eq!(
        trace.take(),
        [SceneTreeMessage::Reparented {
            entity,
            node,
            parent: None
        }]
    );
}

#[godot_test]
async fn a_node_put_back_before_the_next_first_keeps_its_entity(test: TestContext) {
    let mut wanderer = test.add(node("Wanderer"));
    test.frame().await;
    test.insert(&wanderer, Score(1));
    test.physics_frame().await;
    detach(&wanderer);
    test.frame().await;
    // Godot sends no signal for this.
    wanderer.set_name("Returned");
    test.add(wanderer.clone());
    test.frame().await;
    assert_eq!(test.component(&wanderer), Some(Score(1)));
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn a_pooled_node_survives_and_gets_a_new_entity(test: TestContext) {
    let bullet = test.add(node("Bullet"));
    for _ in 0..3 {
        test.frame().await;
        assert_eq!(test.component::<Score>(&bullet), None);
        test.insert(&bullet, Score(1));
        let entity = test.entity(&bullet).unwrap();
        detach(&bullet);
        test.frames(3).await;
        assert!(!test.exists(entity) && bullet.is_instance_valid());
        test.add(bullet.clone());
    }
}

#[godot_test]
async fn parent_and_child_can_trade_places(test: TestContext) {
    let mut upper = test.add(node("Upper"));
    let mut lower = under(&upper, node("Lower"));
    test.frame().await;
    let before = [test.entity(&upper), test.entity(&lower)];
    lower.reparent(&test.root());
    upper.reparent(&lower);
    test.frame().await;
    assert_eq!([test.entity(&upper), test.entity(&lower)], before);
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn replace_by_keeps_the_childrens_entities(test: TestContext) {
    let mut old = test.add(node("Old"));
    let child = under(&old, node("Child"));
    test.frame().await;
    test.insert(&child, Score(2));
    let entity = test.entity(&old).unwrap();
    old.replace_by(&node("New"));
    test.frame().await;
    assert!(!test.exists(entity));
    assert_eq!(test.component(&child), Some(Score(2)));
    assert_mirrors_tree(&test);
    old.free();
}

#[godot_test]
async fn a_subtree_leaves_and_rejoins_the_mirror_with_exclusion(test: TestContext) {
    let shelf = under(&test.add(excluded(node("Attic"))), node("Shelf"));
    let mut box_node = test.add(node("Box"));
    let toy = under(&box_node, node("Toy"));
    test.frame().await;
    let entity = test.entity(&toy).unwrap();
    box_node.reparent(&shelf);
    test.frames(2).await;
    assert!(!test.exists(entity) && toy.is_instance_valid());
    assert_mirrors_tree(&test);
    box_node.reparent(&test.root());
    test.frame().await;
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn names_follow_renames(test: TestContext) {
    let trace = Trace::new();
    test.start_core(|app| messages(app, &trace));
    let (mut kept, mut freed) = (test.add(node("Kept")), test.add(node("Freed")));
    test.frame().await;
    let (entity, node) = (test.entity(&kept).unwrap(), GodotNodeHandle::new(&kept));
    let removed = SceneTreeMessage::Removed {
        entity: test.entity(&freed).unwrap(),
        node: GodotNodeHandle::new(&freed),
    };
    trace.take();
    kept.set_name("Once");
    kept.set_name("Twice");
    freed.set_name("Renamed");
    freed.free();
    test.frame().await;
    assert_eq!(
        trace.take(),
        [removed, SceneTreeMessage::Renamed { entity, node }]
    );
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn a_pooled_node_that_an_observer_takes_back_mid_batch_is_still_followed(test: TestContext) {
    let pooled = test.add(Node2D::new_alloc());
    test.frame().await;
    let (entity, id) = (test.entity(&pooled).unwrap(), pooled.instance_id());
    let trigger = test.add(node("Trigger"));
    detach(&pooled);
    let parent = trigger.instance_id();
    test.world(|world| {
        let take_back = move |_: On<Add, Name>| {
            drop(under(
                &Gd::<Node>::from_instance_id(parent),
                Gd::<Node>::from_instance_id(id),
            ));
        };
        world.add_observer(take_back);
    });
    test.once(Update, move |_| pooled.free());
    test.frames(3).await;
    assert!(!test.exists(entity));
}

#[godot_test]
async fn an_entity_does_not_adopt_a_node_whose_parent_has_just_been_excluded(test: TestContext) {
    let mut parent = test.add(node("Parent"));
    test.frame().await;
    parent.reparent(&test.add(excluded(node("Attic"))));
    let child = under(&parent, node("Child"));
    let entity = test.world(|world| world.spawn(GodotNodeHandle::new(&child)).id());
    test.frame().await;
    assert!(!test.has::<Name>(entity));
}
