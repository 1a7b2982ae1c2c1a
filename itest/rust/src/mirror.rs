//! The scene-tree mirror.

mod access;
mod adding;
mod extending;
mod handles;
mod internal;
mod model;
mod moving;
mod removing;
mod retaining;
mod scale;
mod stepping;
mod tables;

use crate::support::*;

/// Game state, to show that an entity has kept its components.
#[derive(Component, Debug, Clone, Copy, PartialEq)]
struct Score(i32);

/// Checks the whole mirror against a walk of the tree.
#[track_caller]
fn assert_mirrors_tree(test: &TestContext) {
    let children = |node: &Gd<Node>| node.get_children_ex().include_internal(true).done();
    let mut unvisited = vec![test.tree().get_root().unwrap().upcast::<Node>()];
    let mut count = 0;
    while let Some(parent) = unvisited.pop() {
        let mut linked = 0;
        for node in children(&parent)
            .iter_shared()
            .filter(|it| !it.has_meta("_bevy_exclude"))
        {
            if !node.is_dynamic_class_of::<BevyApp>() {
                assert_eq!(test.component(&node), Some(GodotNodeHandle::new(&node)));
                assert_eq!(
                    test.component(&node),
                    Some(Name::new(node.get_name().to_string()))
                );
                assert_eq!(
                    test.component(&node),
                    test.entity(&parent).map(GodotChildOf)
                );
                linked += 1;
            }
            unvisited.push(node);
        }
        count += linked;
        if let Some(entity) = test.entity(&parent) {
            let found = test.world(|world| world.get::<GodotChildren>(entity).map(|it| it.len()));
            assert_eq!(found.unwrap_or(0), linked);
        }
    }
    test.world(|world| {
        assert_eq!(world.resource::<NodeEntityIndex>().len(), count);
        assert_eq!(world.query::<&GodotNodeHandle>().iter(world).count(), count);
    });
}

/// Collects the mirror's messages, as a system that runs right after it sees them.
fn messages(app: &mut App, trace: &Trace<SceneTreeMessage>) {
    let trace = trace.clone();
    let read = move |mut messages: MessageReader<SceneTreeMessage>| {
        messages.read().for_each(|message| trace.push(*message));
    };
    app.add_systems(First, read.after(SceneTreeSet::Apply));
}
