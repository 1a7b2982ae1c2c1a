use bevy::ecs::resource::Resource;
use godot::classes::{Curve, Label, PlaceholderTexture2D, ProgressBar, Sprite2D};

use super::*;

#[derive(Component)]
struct Health(i32);

#[derive(Resource)]
struct Score(i32);

fn bind(
    test: &TestContext,
    node: &Gd<impl Inherits<Node>>,
    action: impl FnOnce(&mut EntityCommands),
) {
    let entity = test.entity(node).unwrap();
    test.world(|world| {
        action(&mut world.commands().entity(entity));
        world.flush();
    });
}

/// A node that lists what its property `value` was set to.
fn recorder(test: &TestContext) -> Gd<Node> {
    test.add_script(
        "extends Node\nvar writes := []\nvar value: int:\n\tset(new): writes.append(new)",
    )
}

fn writes(recorder: &Gd<Node>) -> Vec<i32> {
    recorder
        .get("writes")
        .to::<VarArray>()
        .iter_shared()
        .map(|it| it.to())
        .collect()
}

#[godot_test]
async fn native_properties_follow_components_and_resources(test: TestContext) {
    let (label, bar) = (
        test.add(Label::new_alloc()),
        test.add(ProgressBar::new_alloc()),
    );
    test.frame().await;
    let hero = test.world(|world| world.spawn(Health(80)).id());
    bind(&test, &label, |it| {
        it.bind_resource("text", |score: &Score| format!("[b]{}", score.0))
            .bind_property_from(hero, "visible", |health: &Health| health.0 > 0)
            .bind_property_from(hero, "theme_override_colors/font_color", |_: &Health| {
                Color::RED
            });
    });
    bind(&test, &bar, |it| {
        it.insert(Health(50))
            .bind_property("value", |health: &Health| health.0)
            .bind_property("modulate:a", |health: &Health| health.0 as f32 / 100.0);
    });
    test.frame().await;
    assert_eq!(
        (bar.get_value(), bar.get_modulate().a, label.is_visible()),
        (50.0, 0.5, true)
    );
    assert!(label.has_theme_color_override("font_color") && label.get_text().is_empty());

    test.once(Update, move |world| {
        world.insert_resource(Score(12));
        world.get_mut::<Health>(hero).unwrap().0 = 0;
    });
    test.frame().await;
    assert_eq!(
        (label.get_text(), label.is_visible()),
        ("[b]12".into(), false)
    );
    test.world(|world| world.resource_scope(|_, mut score: Mut<Score>| score.0 = 13));
    test.frame().await;
    assert_eq!(label.get_text(), "[b]13");
}

#[godot_test]
async fn it_writes_once_at_first_and_then_only_on_change(test: TestContext) {
    let node = recorder(&test);
    test.frame().await;
    test.insert(&node, Health(1));
    test.frames(2).await;
    bind(&test, &node, |it| {
        it.bind_property("value", |health: &Health| health.0);
    });
    test.frames(3).await;
    test.insert(&node, Health(2));
    test.frames(3).await;
    test.insert(&node, Health(3));
    bind(&test, &node, |it| {
        it.bind_property("value", |health: &Health| -health.0);
    });
    test.frames(3).await;
    assert_eq!(writes(&node), [1, 2, -3]);
}

#[godot_test]
async fn it_ends_with_its_node_or_its_source(test: TestContext) {
    let nodes: [_; 5] = std::array::from_fn(|_| recorder(&test));
    test.frame().await;
    let captured = std::sync::Arc::new(());
    let sources = test.world(|world| nodes.each_ref().map(|_| world.spawn(Health(1)).id()));
    test.world(|world| world.insert_resource(Score(1)));
    for (position, node) in nodes.iter().enumerate() {
        let share = captured.clone();
        let one = move || std::sync::Arc::strong_count(&share).min(1) as i32;
        bind(&test, node, |it| {
            match position {
                4 => it.bind_resource("value", move |_: &Score| one()),
                _ => it.bind_property_from(sources[position], "value", move |_: &Health| one()),
            };
        });
    }
    test.frame().await;
    nodes[0].clone().free();
    detach(&nodes[1]);
    test.world(|world| {
        world.despawn(sources[2]);
        world.entity_mut(sources[3]).remove::<Health>();
        world.remove_resource::<Score>();
    });
    test.frame().await;
    assert_eq!(std::sync::Arc::strong_count(&captured), 1);
    test.add(nodes[1].clone());
    assert!(nodes[1..].iter().all(|node| writes(node) == [1]));
}

#[godot_test]
async fn a_mistake_gives_one_error_with_node_property_and_types(test: TestContext) {
    let sprite = test.add(named(Sprite2D::new_alloc(), "Icon"));
    let good = test.add(Sprite2D::new_alloc());
    test.frame().await;
    bind(&test, &sprite, |it| {
        it.bind_resource("visable", |_: &Score| true)
            .bind_resource("modulate:q", |_: &Score| 1.0)
            .bind_resource("z_index", |_: &Score| 1.5)
            .bind_resource("texture", |_: &Score| Curve::new_gd())
            .bind_resource("rotation", |score: &Score| score.0);
    });
    bind(&test, &good, |it| {
        it.bind_resource("texture", |score: &Score| {
            (score.0 > 0).then(PlaceholderTexture2D::new_gd)
        });
    });
    for score in 0..3 {
        test.world(|world| world.insert_resource(Score(score)));
        test.frame().await;
    }
    let node = "of Sprite2D `/root/Test/Icon` cannot be bound to `itest::sync::bindings::Score`";
    test.expect_log(&["`visable`", node, "no such property", "bool"]);
    test.expect_log(&["`modulate:q`", node, "no such property"]);
    test.expect_log(&["`z_index`", node, "takes int, but the function gives float"]);
    test.expect_log(&[
        "`texture`",
        node,
        "takes Texture2D, but the function gives Curve",
    ]);
    assert_eq!(sprite.get_rotation(), 2.0);
    assert!(good.get_texture().is_some());
}

#[godot_test]
async fn it_ends_when_its_entity_gives_up_a_node_outside_the_tree(test: TestContext) {
    let node = recorder(&test);
    detach(&node);
    test.frame().await;
    let entity = test.world(|world| world.spawn((GodotNodeHandle::new(&node), Health(1))).id());
    bind(&test, &node, |it| {
        _ = it.bind_property("value", |health: &Health| health.0);
    });
    test.frame().await;
    test.world(|world| {
        _ = world
            .entity_mut(entity)
            .remove::<GodotNodeHandle>()
            .insert(Health(2));
    });
    test.frame().await;
    assert_eq!(writes(&node), [1]);
    node.free();
}

#[godot_test]
async fn a_part_that_is_null_now_is_written_and_a_missing_one_is_named(test: TestContext) {
    let script = "
        var sprite := Sprite2D.new()
        sprite.material = ShaderMaterial.new()
        sprite.material.shader = Shader.new()
        sprite.material.shader.code = 'shader_type canvas_item; uniform float flash;'
        return sprite";
    let mut sprite = test.add(test.run_script(script, &[]).to::<Gd<Sprite2D>>());
    let holder = test.add_script("extends Node\nvar stats := {}");
    test.frame().await;
    let share = |health: &Health| health.0 as f32 / 4.0;
    bind(&test, &sprite, |it| {
        it.insert(Health(2))
            .bind_property("material:shader_parameter/flash", share)
            .bind_property("material:shader_parameter/flahs", share)
            .bind_property("metadata/share", share);
    });
    bind(&test, &holder, |it| {
        _ = it.insert(Health(1)).bind_property("stats:share", share);
    });
    test.frame().await;
    assert_eq!(
        sprite.get_indexed("material:shader_parameter/flash"),
        0.5.to_variant()
    );
    assert_eq!(sprite.get_meta("share"), 0.5.to_variant());
    assert_eq!(holder.get_indexed("stats:share"), 0.25.to_variant());
    test.expect_log(&["ERROR", "flahs", "no such property"]);

    sprite.set("material", &Variant::nil());
    test.insert(&sprite, Health(3));
    test.frame().await;
    test.expect_log(&["ERROR", "/flash`", "its `material` is null"]);
}

#[godot_test]
async fn a_container_takes_the_type_of_its_property_or_gives_one_error(test: TestContext) {
    let holder = test.add_script(
        "extends Node
var names: Array[String]
var weights: Array[float]
var prices: Dictionary[StringName, int]
var ages: Array[int] = [7]",
    );
    test.frame().await;
    bind(&test, &holder, |it| {
        it.insert(Health(2))
            .bind_property("names", |it: &Health| {
                varray!["a", it.0.to_string().as_str()]
            })
            .bind_property("weights", |it: &Health| vec![it.0])
            .bind_property("prices", |it: &Health| vdict! { "axe" => it.0 })
            .bind_property("ages", |it: &Health| varray![it.0, "old"]);
    });
    for health in [2, 3] {
        test.insert(&holder, Health(health));
        test.frame().await;
        let found = ["names", "weights", "prices", "ages"].map(|it| holder.get(it).to_string());
        let expected = format!(r#"["a", "{health}"] [{health}.0] {{ &"axe": {health} }} [7]"#);
        assert_eq!(found.join(" "), expected);
    }
    test.expect_log(&["ERROR", "`ages`", "holds only int", "String"]);
}

#[godot_test]
async fn the_newest_binding_of_a_property_wins_and_the_others_are_dropped(test: TestContext) {
    let (label, captured) = (test.add(Label::new_alloc()), std::sync::Arc::new(()));
    test.frame().await;
    let bind_score = || {
        let share = captured.clone();
        let text = move |_: &Score| format!("score {}", std::sync::Arc::strong_count(&share));
        bind(&test, &label, |it| _ = it.bind_resource("text", text));
    };
    for _ in 0..5 {
        bind_score();
        test.frame().await;
    }
    assert_eq!(std::sync::Arc::strong_count(&captured), 2);
    bind(&test, &label, |it| {
        it.insert(Health(1))
            .bind_property("text", |it: &Health| it.0.to_string());
    });
    test.frame().await;
    test.world(|world| world.insert_resource(Score(0)));
    test.frame().await;
    assert_eq!(label.get_text(), "1");

    test.world(|world| world.remove_resource::<Score>());
    bind_score();
    test.insert(&label, Health(2));
    test.frame().await;
    assert_eq!(label.get_text(), "1");
}
