use super::*;

fn instantiate(path: &str) -> Gd<Node> {
    load::<PackedScene>(path).instantiate().unwrap()
}

#[godot_test]
async fn a_carrier_configures_its_parent_before_startup_and_is_freed(test: TestContext) {
    let seen = Trace::new();
    test.start_core(|app| {
        let armor = |world: &mut World| *world.query::<&Armor>().single(world).unwrap();
        app.add_systems(Startup, seen.watch(armor));
    });
    let carrier = test.add(plate(4));
    test.physics_frame().await;
    assert_eq!(seen.take(), [Armor(4)]);
    assert_eq!(test.component(&test.root()), Some(Armor(4)));
    assert!(carrier.is_queued_for_deletion() && test.entity(&carrier).is_none());
    test.frame().await;
    assert!(!carrier.is_instance_valid() && !test.root().has_node("Plate"));
}

#[godot_test]
async fn the_live_parent_gets_one_conversion_even_if_it_is_new(test: TestContext) {
    test.frame().await;
    CONVERSIONS.set(0);
    let first = test.add(node("First"));
    let mut carrier = under(&first, plate(2));
    let second = test.add(node("Second"));
    carrier.reparent(&second);
    test.frames(2).await;
    assert_eq!(
        (test.component(&first), test.component(&second)),
        (None::<Armor>, Some(Armor(2)))
    );
    assert_eq!(CONVERSIONS.get(), 1);
}

#[godot_test]
async fn a_freed_detached_or_queued_carrier_does_not_convert(test: TestContext) {
    test.frame().await;
    CONVERSIONS.set(0);
    test.add(plate(1)).free();
    let detached = test.add(plate(2));
    detach(&detached);
    test.add(plate(3)).queue_free();
    test.frame().await;
    assert_eq!(
        (CONVERSIONS.get(), test.component::<Armor>(&test.root())),
        (0, None)
    );
    detached.free();
}

#[godot_test]
async fn of_two_carriers_for_one_component_the_later_in_the_tree_wins(test: TestContext) {
    let (hide, carrier) = (
        test.add(named(Hide::new_alloc(), "Hide")),
        test.add(plate(5)),
    );
    test.root().move_child(&carrier, 0);
    test.frame().await;
    assert_eq!(test.component(&test.root()), Some(Armor(1)));
    assert!(!hide.is_instance_valid() && !carrier.is_instance_valid());
    test.expect_log(&[
        "WARNING: Plate `/root/Test/Plate` was discarded",
        "Hide `/root/Test/Hide`",
        "Armor",
    ]);
}

#[godot_test]
async fn a_carrier_overwrites_all_but_what_came_with_an_adopting_entity(test: TestContext) {
    test.frame().await;
    let boss = node("Boss");
    let carrier = under(&boss, plate(1));
    test.world(|world| world.spawn((GodotNodeHandle::new(&boss), Armor(50))).id());
    test.add(boss.clone());
    test.frame().await;
    assert_eq!(test.component(&boss), Some(Armor(50)));
    assert!(!carrier.is_instance_valid());
    under(&boss, plate(2));
    test.frame().await;
    assert_eq!(test.component(&boss), Some(Armor(2)));
}

#[godot_test]
async fn several_carriers_land_from_instanced_and_inherited_scenes(test: TestContext) {
    let level = test.add(instantiate("res://scenes/level.tscn"));
    test.frames(2).await;
    for (name, armor) in [("Soldier", 3), ("Veteran", 8)] {
        let soldier = level.get_node_as::<Node>(name);
        assert_eq!(test.component(&soldier), Some(Armor(armor)));
        let weapon: Weapon = test.component(&soldier).unwrap();
        assert_eq!(weapon.falloff.unwrap().get().unwrap().get_max_value(), 7.0);
        assert_eq!(
            weapon.muzzle,
            Some(GodotNodeHandle::new(soldier.get_node_as::<Node>("Muzzle")))
        );
        assert_eq!(soldier.get_child_count(), 1);
    }
}

#[godot_test]
async fn only_a_new_instance_brings_consumed_carriers_back(test: TestContext) {
    let used = test.add(instantiate("res://scenes/soldier.tscn"));
    test.frame().await;
    detach(&used);
    test.frame().await;
    test.add(used.clone());
    let fresh = test.add(instantiate("res://scenes/soldier.tscn"));
    test.frame().await;
    assert!(test.entity(&used).is_some());
    assert_eq!(
        (test.component(&used), test.component(&fresh)),
        (None::<Armor>, Some(Armor(3)))
    );
    test.expect_log(&[
        "WARNING",
        "/root/Test/Soldier",
        "Armor",
        "Instantiate its scene again",
    ]);

    // One warning for each scene.
    detach(&fresh);
    test.frame().await;
    test.add(fresh);
    test.frames(2).await;
}

#[godot_test]
async fn a_pooled_node_that_gets_its_component_again_gives_no_warning(test: TestContext) {
    let nodes = [test.add(node("Refilled")), test.add(node("Protected"))];
    nodes.iter().for_each(|it| _ = under(it, plate(1)));
    test.frames(2).await;
    let protected = test.entity(&nodes[1]).unwrap();
    test.insert(&nodes[1], ProtectedNodeEntity);
    nodes.iter().for_each(detach);
    test.frames(2).await;
    under(&nodes[0], plate(2));
    test.world(|world| {
        _ = world
            .entity_mut(protected)
            .insert(GodotNodeHandle::new(&nodes[1]));
    });
    let nodes = nodes.map(|it| test.add(it));
    test.frames(2).await;
    assert_eq!(
        nodes.map(|it| test.component(&it)),
        [Some(Armor(2)), Some(Armor(1))]
    );
}

#[godot_test]
async fn a_carrier_goes_to_the_first_app_that_drains_it(test: TestContext) {
    let second = test.add_app(|_| {});
    test.add(plate(6));
    test.frame().await;
    assert_eq!(test.component(&test.root()), Some(Armor(6)));
    assert_eq!(
        BevyApp::with_world(&second, |world| world.query::<&Armor>().iter(world).count()),
        Ok(0)
    );
}

#[godot_test]
async fn a_panic_in_a_conversion_skips_only_that_carrier(test: TestContext) {
    let other = test.add(node("Other"));
    let cursed = test.add(plate(666));
    under(&other, plate(1));
    test.frames(2).await;
    assert_eq!(
        (test.component(&test.root()), test.component(&other)),
        (None::<Armor>, Some(Armor(1)))
    );
    assert!(cursed.is_instance_valid());
    test.expect_log(&[
        "Armor` from Plate `/root/Test/Plate` panicked",
        "cursed plate",
    ]);
    test.expect_log(&["[panic", "cursed plate"]);
}

#[godot_test]
async fn a_missing_plugin_is_named_once(test: TestContext) {
    test.start(|_| {});
    let carriers = [test.add(plate(1)), test.add(plate(2))];
    test.frame().await;
    test.add(plate(3));
    test.frame().await;
    test.expect_log(&["ERROR: Plate `/root/Test/Plate`", "AttachablePlugin"]);
    assert!(carriers.iter().all(Gd::is_instance_valid));
}
