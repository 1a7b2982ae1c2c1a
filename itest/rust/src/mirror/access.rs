use bevy::ecs::system::RunSystemOnce;
use godot_bevy::NodeAccessError;

use super::*;

fn get<T: Inherits<Node>>(
    test: &TestContext,
    handle: GodotNodeHandle,
) -> Result<InstanceId, NodeAccessError> {
    let look = move |godot: GodotAccess| {
        let found = godot.get::<T>(handle);
        assert_eq!(godot.try_get::<T>(handle).as_ref(), found.as_ref().ok());
        found.map(|node| node.instance_id())
    };
    test.world(|world| world.run_system_once(look).unwrap())
}

#[godot_test]
async fn the_error_says_wrong_class_or_freed(test: TestContext) {
    let hero = test.add(named(Node2D::new_alloc(), "Hero"));
    let handle = GodotNodeHandle::new(&hero);
    test.frame().await;
    assert_eq!(get::<Node2D>(&test, handle), Ok(hero.instance_id()));
    let wrong = get::<Node3D>(&test, handle).unwrap_err().to_string();
    assert!(
        wrong.contains("Node2D `/root/Test/Hero` is not a Node3D"),
        "{wrong}"
    );
    hero.free();
    assert!(matches!(
        get::<Node2D>(&test, handle),
        Err(NodeAccessError::Freed { .. })
    ));
}

#[godot_test]
async fn a_node_outside_the_tree_is_found_until_it_is_freed(test: TestContext) {
    let pooled = test.add(node("Pooled"));
    let handle = GodotNodeHandle::new(&pooled);
    test.frame().await;
    assert!(get::<Node>(&test, handle).is_ok());
    detach(&pooled);
    assert!(get::<Node>(&test, handle).is_ok());
    pooled.free();
    assert!(get::<Node>(&test, handle).is_err());
}

#[godot_test]
async fn with_lends_a_node_that_the_closure_may_use_again_or_free(test: TestContext) {
    test.start_core(|_| {});
    let handle = GodotNodeHandle::new(test.add(named(Node2D::new_alloc(), "Lent")));
    test.frame().await;
    let borrow = move |godot: GodotAccess| {
        let name = || godot.with(handle, |node: &mut Gd<Node2D>| node.get_name().to_string());
        assert_eq!(name().unwrap(), "Lent");
        assert!(godot.with(handle, |_: &mut Gd<Node3D>| ()).is_none());
        godot.with(handle, |node: &mut Gd<Node2D>| {
            assert_eq!(name().unwrap(), "Lent");
            node.clone().free();
        });
        (name(), godot.try_get::<Node2D>(handle).is_some())
    };
    let after = test.world(|world| world.run_system_once(borrow)).unwrap();
    assert_eq!(after, (None, false));
}

#[godot_test]
async fn a_node_that_is_asked_for_on_its_way_out_is_not_found_once_freed(test: TestContext) {
    let child = test.add(node("Child"));
    let (handle, found) = (GodotNodeHandle::new(&child), Trace::new());
    test.frame().await;
    let (inner, noted) = (test.clone(), found.clone());
    let look = Callable::from_fn("look", move |_| {
        noted.push(get::<Node>(&inner, handle).is_ok());
        // Nor may an adoption take it for a node in the tree.
        inner.world(|world| _ = world.spawn(handle));
    });
    test.root().connect("child_exiting_tree", &look);
    child.free();
    test.root().disconnect("child_exiting_tree", &look);
    assert_eq!(found.take(), [true]);
    assert!(get::<Node>(&test, handle).is_err());
    test.frame().await;
    assert_mirrors_tree(&test);
}
