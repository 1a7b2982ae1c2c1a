//! `NodeTable`, used as another crate would.

use bevy::ecs::world::DeferredWorld;
use godot_bevy::{NodeRow, NodeTable};

use super::*;

struct Probe<const FOLLOWS_HANDLE: bool>(Trace<&'static str>);

impl<const FOLLOWS_HANDLE: bool> NodeRow for Probe<FOLLOWS_HANDLE> {
    type Class = Node2D;

    const FOLLOWS_HANDLE: bool = FOLLOWS_HANDLE;

    fn read(&mut self, _: &mut Node2D, _: Entity, _: &mut DeferredWorld) {
        self.0.push("read");
    }

    fn write(&mut self, _: &mut Node2D, _: Entity, _: &mut DeferredWorld) {
        self.0.push("write");
    }

    fn close(self, _: Entity, _: &mut DeferredWorld) {
        self.0.push("close");
    }
}

fn start<const FOLLOWS_HANDLE: bool>(test: &TestContext) -> Trace<&'static str> {
    let trace = Trace::new();
    let calls = trace.clone();
    test.start(|app| {
        app.add_node_table(move |_: &Gd<Node2D>, _| {
            calls.push("open");
            Some(Probe::<FOLLOWS_HANDLE>(calls.clone()))
        });
    });
    trace
}

fn rows<const FOLLOWS_HANDLE: bool>(test: &TestContext) -> usize {
    test.world(|world| {
        world
            .non_send_mut::<NodeTable<Probe<FOLLOWS_HANDLE>>>()
            .iter_mut()
            .count()
    })
}

#[godot_test]
async fn a_row_is_closed_once_however_its_entity_and_its_node_part(test: TestContext) {
    type Parting = fn(&TestContext, Gd<Node2D>);
    let partings: [(Parting, &str); 6] = [
        (|_, node| node.free(), "close"),
        (|_, node| detach(&node), "read write close"),
        (
            |test, mut node| node.reparent(&test.add(excluded(Node::new_alloc()))),
            "read write close",
        ),
        (
            |test, node| test.edit(&node, |it| _ = it.remove::<GodotNodeHandle>()),
            "read write close",
        ),
        (
            |test, node| test.insert(&node, GodotNodeHandle::new(test.add(Node::new_alloc()))),
            "close",
        ),
        (
            |test, node| {
                let entity = test.entity(&node).unwrap();
                test.world(|world| world.despawn(entity));
            },
            "write close",
        ),
    ];
    let trace = start::<false>(&test);
    for (parting, calls) in partings {
        let node = test.add(Node2D::new_alloc());
        test.frame().await;
        assert_eq!((trace.take(), rows::<false>(&test)), (vec!["open"], 1));
        parting(&test, node.clone());
        test.frames(2).await;
        assert_eq!(
            (trace.take().join(" "), rows::<false>(&test)),
            (calls.into(), 0)
        );
        if node.is_instance_valid() {
            node.free();
        }
    }
}

#[godot_test]
async fn a_table_passes_over_a_node_that_was_freed_a_moment_ago(test: TestContext) {
    let trace = start::<false>(&test);
    let nodes = [(); 2].map(|()| test.add(Node2D::new_alloc()));
    test.frame().await;
    nodes[0].clone().free();
    assert_eq!((trace.take(), rows::<false>(&test)), (vec!["open"; 2], 1));
}

#[godot_test]
async fn a_row_that_follows_the_handle_lasts_from_outside_the_tree_into_it(test: TestContext) {
    let trace = start::<true>(&test);
    test.frame().await;
    let [added, freed, shelved] = [(); 3].map(|()| Node2D::new_alloc());
    for node in [&added, &freed, &shelved] {
        test.world(|world| _ = world.spawn(GodotNodeHandle::new(node)));
    }
    assert_eq!((trace.take(), rows::<true>(&test)), (vec!["open"; 3], 3));
    test.add(added);
    freed.free();
    under(&test.add(excluded(node("Shelf"))), shelved);
    assert_eq!(rows::<true>(&test), 2);
    test.frame().await;
    assert_eq!((trace.take(), rows::<true>(&test)), (vec!["close"; 2], 1));
}
