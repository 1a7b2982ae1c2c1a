use godot::classes::node::InternalMode;

use super::*;

/// The carrier must be unconverted, alive and without an entity, with one warning that says why.
#[track_caller]
fn assert_rejected(test: &TestContext, carrier: &Gd<Plate>, reason: &str) {
    let parent = carrier.get_parent().unwrap();
    let opening = format!(
        "WARNING: Plate `{}` was not attached to {} `{}`: {reason}",
        carrier.get_path(),
        parent.get_class(),
        parent.get_path()
    );
    test.expect_log(&[&opening]);
    assert!(!carrier.is_queued_for_deletion() && test.entity(carrier).is_none());
    assert_eq!(CONVERSIONS.get(), 0);
}

async fn begin(test: &TestContext) {
    test.frame().await;
    CONVERSIONS.set(0);
}

#[godot_test]
async fn ordinary_and_internal_children_cause_rejection_and_are_kept(test: TestContext) {
    for mode in [InternalMode::DISABLED, InternalMode::BACK] {
        begin(&test).await;
        let (mut carrier, child) = (test.add(plate(1)), node("Child"));
        carrier.add_child_ex(&child).internal(mode).done();
        test.frame().await;
        assert_rejected(&test, &carrier, "it has children");
        assert!(test.entity(&child).is_some());
        assert_eq!(test.component::<GodotChildOf>(&child), None);
    }
}

#[godot_test]
async fn nested_carriers_are_both_rejected(test: TestContext) {
    begin(&test).await;
    let outer = test.add(plate(1));
    let inner = under(&outer, plate(2));
    test.frame().await;
    assert_rejected(&test, &outer, "it has children");
    assert_rejected(&test, &inner, "its parent is another carrier");
}

#[godot_test]
async fn a_rejected_carrier_is_tried_again_only_when_it_is_added_again(test: TestContext) {
    begin(&test).await;
    let mut carrier = under(&test.tree().get_root().unwrap(), plate(1));
    test.frame().await;
    assert_rejected(&test, &carrier, "its parent is the root viewport");

    let child = under(&carrier, node("Child"));
    carrier.reparent(&test.root());
    test.frame().await;
    child.free();
    test.frames(3).await;
    assert_rejected(&test, &carrier, "it has children");

    detach(&carrier);
    test.add(carrier);
    test.frame().await;
    assert_eq!(test.component(&test.root()), Some(Armor(1)));
}

#[godot_test]
async fn a_parent_that_is_queued_for_deletion_is_rejected(test: TestContext) {
    begin(&test).await;
    let mut parent = test.add(node("Doomed"));
    let carrier = under(&parent, plate(1));
    parent.queue_free();
    test.physics_frame().await;
    assert_rejected(&test, &carrier, "its parent is queued for deletion");
}

#[godot_test]
async fn a_parent_without_an_entity_is_rejected(test: TestContext) {
    begin(&test).await;
    test.edit(&test.root(), |entity| {
        entity.remove::<GodotNodeHandle>();
    });
    let carrier = test.add(plate(1));
    test.frame().await;
    assert_rejected(&test, &carrier, "its parent has no entity");
}

#[godot_test]
async fn exclusion_is_silent_unless_the_carrier_began_in_the_mirror(test: TestContext) {
    begin(&test).await;
    let attic = under(&test.add(excluded(node("Attic"))), node("Shelf"));
    let authored = under(&attic, named(plate(1), "Authored"));
    let mut moved = test.add(plate(2));
    moved.reparent(&attic);
    test.frame().await;
    assert_rejected(&test, &moved, "it is excluded");
    assert!(authored.is_instance_valid());
}
