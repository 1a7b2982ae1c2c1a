//! The extension points, used as another crate would.

use godot::classes::{CanvasItem, Marker2D, Sprite2D};
use godot_bevy::{Claimant, Claims};

use super::*;

#[godot_test]
async fn initialisers_apply_to_subclasses_and_base_classes_go_first(test: TestContext) {
    let trace = Trace::new();
    test.start_core(|app| {
        let (derived, base) = (trace.clone(), trace.clone());
        app.add_node_initializer(move |node: Gd<Sprite2D>, entity| {
            derived.push(format!("sprite {}", node.get_name()));
            entity.insert(Score(2));
        })
        .add_node_initializer(move |node: Gd<CanvasItem>, entity| {
            base.push(format!("item {}", node.get_name()));
            entity.insert(Score(1));
        });
    });
    let sprite = test.add(named(Sprite2D::new_alloc(), "A"));
    test.add(named(Node2D::new_alloc(), "B"));
    test.frame().await;
    assert_eq!(trace.take(), ["item A", "sprite A", "item B"]);
    assert_eq!(test.component(&sprite), Some(Score(1)));
}

#[godot_test]
async fn a_claimed_node_gets_no_entity_and_arrives_after_the_batch(test: TestContext) {
    struct Waypoints;
    impl Claimant for Waypoints {
        fn take(world: &mut World, claims: Claims) {
            for claim in claims.nodes {
                let sibling = claim
                    .node
                    .get_node_as::<Node>("../AddedAfter")
                    .instance_id();
                let entity = world.resource::<NodeEntityIndex>().get(sibling).unwrap();
                world
                    .entity_mut(entity)
                    .entry()
                    .or_insert(Score(0))
                    .get_mut()
                    .0 += 1;
            }
        }
    }
    test.start(|app| {
        app.claim_class::<Marker2D, Waypoints>()
            .claim_class::<Marker2D, Waypoints>();
    });
    test.expect_log(&["Marker2D is claimed twice"]);
    let (marker, sibling) = (
        test.add(Marker2D::new_alloc()),
        test.add(node("AddedAfter")),
    );
    test.frames(2).await;
    assert_eq!(test.entity(&marker), None);
    assert_eq!(test.component(&sibling), Some(Score(1)));
}

#[godot_test]
async fn an_initialiser_may_offer_a_component_that_the_mirror_gives(test: TestContext) {
    test.start(|app| {
        app.add_node_initializer(|_: Gd<Node>, entity| {
            entity.insert((Name::new("Other"), Score(1)));
        });
    });
    test.frame().await;
    assert_eq!(test.component(&test.root()), Some(Score(1)));
    assert_mirrors_tree(&test);
}
