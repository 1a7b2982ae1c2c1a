use godot::classes::{ScrollContainer, Sprite2D};

use super::*;

#[godot_test]
async fn every_node_has_an_entity_internal_children_too(test: TestContext) {
    let early = test.add(ScrollContainer::new_alloc());
    test.frame().await;
    test.add(named(ScrollContainer::new_alloc(), "Späť 日本"));
    test.frame().await;
    assert!(test.entity(&early.get_v_scroll_bar().unwrap()).is_some());
    assert_eq!(test.entity(&test.tree().get_root().unwrap()), None);
    assert_eq!(test.entity(&test.app()), None);
    assert!(!test.has::<ChildOf>(test.entity(&early).unwrap()));
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn groups_are_those_at_the_time_of_mirroring(test: TestContext) {
    let mut orc = test.add(node("Orc"));
    orc.add_to_group("enemies");
    test.frame().await;
    orc.add_to_group("late");
    test.frame().await;
    assert_eq!(test.component(&orc), Some(Groups::from_iter(["enemies"])));
}

#[godot_test]
async fn a_child_added_in_enter_tree_is_linked_to_its_parent(test: TestContext) {
    let trace = Trace::new();
    test.start_core(|app| messages(app, &trace));
    test.frame().await;
    trace.take();
    let parent = test.add_script("extends Node\nfunc _enter_tree(): add_child(Node.new())");
    test.frame().await;
    let added = |node: &Gd<Node>| SceneTreeMessage::Added {
        entity: test.entity(node).unwrap(),
        node: GodotNodeHandle::new(node),
    };
    assert_eq!(
        trace.take(),
        [added(&parent), added(&parent.get_child(0).unwrap())]
    );
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn a_node_that_comes_and_goes_between_frames_leaves_no_trace(test: TestContext) {
    let trace = Trace::new();
    test.start_core(|app| messages(app, &trace));
    test.frame().await;
    trace.take();
    test.add(node("Freed")).free();
    let detached = test.add(node("Detached"));
    detach(&detached);
    test.frame().await;
    assert_eq!(trace.take(), []);
    detached.free();
}

#[godot_test]
async fn a_duplicate_gets_its_own_entities_and_inherits_exclusion(test: TestContext) {
    let original = test.add(node("Original"));
    under(&original, node("Kept"));
    under(&under(&original, excluded(node("Hidden"))), node("Inner"));
    test.frame().await;
    test.insert(&original, Score(1));
    let copy = test.add(original.duplicate_node());
    test.frame().await;
    assert_eq!(test.component::<Score>(&copy), None);
    assert_eq!(test.entity(&copy.get_node_as::<Node>("Hidden/Inner")), None);
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn late_exclusion_applies_to_what_enters_afterwards(test: TestContext) {
    let parent = test.add(node("Parent"));
    test.frame().await;
    let child = under(&excluded(parent.clone()), node("Child"));
    test.frame().await;
    assert!(test.entity(&parent).is_some() && test.entity(&child).is_none());
}

#[godot_test]
async fn is_a_matches_subclasses_whenever_it_is_first_used(test: TestContext) {
    #[derive(GodotClass)]
    #[class(init, base = Sprite2D)]
    struct OwnSprite {}
    fn names<F: bevy::ecs::query::QueryFilter>(test: &TestContext) -> String {
        test.world(|world| {
            let mut query = world.query_filtered::<&Name, F>();
            let mut names: Vec<_> = query.iter(world).map(Name::as_str).collect();
            names.sort_unstable();
            names.join(" ")
        })
    }
    let counts = Trace::new();
    test.start_core(|app| {
        let counts = counts.clone();
        // Bevy refuses this system unless it knows that the two queries are disjoint.
        let count = move |a: Query<&mut Name, IsA<Node2D>>, b: Query<&mut Name, IsNotA<Node2D>>| {
            counts.push((a.count(), b.count()));
        };
        app.add_systems(Startup, count);
    });
    test.add(named(Sprite2D::new_alloc(), "Sprite"));
    test.add(named(OwnSprite::new_alloc(), "Own"));
    test.add(named(Node3D::new_alloc(), "Spatial"));
    test.frame().await;
    assert_eq!(counts.take(), [(2, 2)]);
    assert_eq!(names::<IsA<Sprite2D>>(&test), "Own Sprite");
    assert_eq!(names::<IsA<OwnSprite>>(&test), "Own");

    test.add(named(OwnSprite::new_alloc(), "Later"));
    test.frame().await;
    assert_eq!(
        names::<Or<(IsA<OwnSprite>, IsA<Node3D>)>>(&test),
        "Later Own Spatial"
    );
}

#[godot_test]
async fn observers_may_change_the_tree_and_world_in_the_middle_of_a_batch(test: TestContext) {
    test.start_core(|app| {
        app.add_observer(
            |added: On<Add, GodotNodeHandle>,
             nodes: Query<(&Name, &GodotNodeHandle)>,
             godot: GodotAccess,
             mut commands: Commands| {
                let (name, &handle) = nodes.get(added.entity).unwrap();
                let node = godot.get::<Node>(handle).unwrap();
                let sibling = || node.get_node_as::<Node>(&format!("../{name}Victim"));
                match name.as_str() {
                    "Frees" => sibling().free(),
                    "Moves" => sibling().reparent(&node),
                    "Spawns" => drop(under(&node, self::node("Spawned"))),
                    "FreesItself" => node.free(),
                    "Despawns" => commands.entity(added.entity).despawn(),
                    _ => {}
                }
            },
        );
    });
    test.frame().await;
    for name in [
        "Frees",
        "FreesVictim",
        "Moves",
        "MovesVictim",
        "Spawns",
        "FreesItself",
        "Despawns",
    ] {
        under(&test.add(node(name)), node("Child"));
    }
    test.frames(2).await;
    assert!(test.root().has_node("Moves/MovesVictim") && test.root().has_node("Spawns/Spawned"));
    assert_eq!(
        test.root()
            .get_children()
            .iter_shared()
            .map(|it| it.get_name().to_string())
            .collect::<Vec<_>>(),
        ["Frees", "Moves", "Spawns"]
    );
    assert_mirrors_tree(&test);
}

#[godot_test]
async fn a_node_that_an_earlier_listener_removes_as_it_enters_has_no_entity(test: TestContext) {
    test.add_script(
        "extends Node
func _ready():
    get_tree().node_added.connect(turn_away)
func turn_away(node):
    if node.has_meta(\"unwanted\"):
        node.get_parent().remove_child(node)",
    );
    test.start_core(|_| {});
    let mut known = test.add(node("Known"));
    test.frame().await;
    let entity = test.entity(&known).unwrap();

    let mut new = node("New");
    detach(&known);
    for node in [&mut known, &mut new] {
        node.set_meta("unwanted", &true.to_variant());
        test.add(node.clone());
        assert!(!node.is_inside_tree());
    }
    test.frame().await;
    assert!(!test.exists(entity));
    assert_eq!(test.entity(&new), None);
    known.free();
    new.free();
}
