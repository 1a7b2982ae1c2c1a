//! Neither side loses the edit that the other made just before they parted.

use bevy::ecs::schedule::{InternedScheduleLabel, ScheduleLabel};

use crate::support::*;

#[derive(Component, Debug, Clone, Default, PartialEq, GodotNode)]
#[gdbevy(base = Node2D, class_name = Mortal)]
pub struct Life {
    #[gdbevy(export, default = 100, sync = two_way)]
    pub health: i32,
}

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node2D)]
#[gdbevy(require(Life { health }))]
struct HandMortal {
    #[export]
    #[init(val = 100)]
    #[gdbevy(sync = two_way)]
    health: i32,
}

/// Its live field, its transform, and a property that is bound to the field.
pub fn shown(node: &Gd<Node2D>) -> (i32, f32, i32) {
    (
        node.get("health").to(),
        node.get_position().x,
        node.get_z_index(),
    )
}

pub async fn mortal(test: &TestContext, is_generated: bool) -> (Gd<Node2D>, Entity) {
    let node: Gd<Node2D> = match is_generated {
        true => Mortal::new_alloc().upcast(),
        false => HandMortal::new_alloc().upcast(),
    };
    let scene = test.tree().get_current_scene().unwrap();
    under(&under(&scene, Node::new_alloc()), node.clone());
    test.frame().await;
    let entity = test.entity(&node).unwrap();
    test.world(|world| {
        world
            .commands()
            .entity(entity)
            .bind_property("z_index", |life: &Life| life.health);
        world.flush();
    });
    test.frame().await;
    (node, entity)
}

pub fn wound(world: &mut World, entity: Entity) {
    world.get_mut::<Life>(entity).unwrap().health = 0;
    world.get_mut::<Transform>(entity).unwrap().translation.x = 30.0;
}

fn settings() -> impl Iterator<Item = (InternedScheduleLabel, bool)> {
    let schedules = [
        PreUpdate.intern(),
        FixedUpdate.intern(),
        Update.intern(),
        Last.intern(),
    ];
    schedules
        .into_iter()
        .flat_map(|it| [(it, true), (it, false)])
}

#[godot_test]
async fn a_script_reads_the_last_edits_as_its_node_or_an_ancestor_is_despawned(test: TestContext) {
    for (schedule, is_generated) in settings() {
        for despawns_parent in [false, true] {
            let (mut node, entity) = mortal(&test, is_generated).await;
            let seen = Trace::new();
            let (noted, exiting) = (seen.clone(), node.clone());
            node.connect(
                "tree_exiting",
                &Callable::from_fn("note", move |_| noted.push(shown(&exiting))),
            );
            test.once(schedule, move |world| {
                wound(world, entity);
                let parent = world.get::<GodotChildOf>(entity).unwrap().0;
                world.despawn(if despawns_parent { parent } else { entity });
            });
            test.frame().await;
            assert_eq!(
                seen.take(),
                [(0, 30.0, 0)],
                "{schedule:?} {is_generated} {despawns_parent}"
            );
        }
    }
}

#[godot_test]
async fn a_script_reads_the_last_edits_as_a_command_changes_the_scene(test: TestContext) {
    const LEVEL: &str = "res://scenes/level.tscn";
    for (schedule, is_generated) in settings() {
        for reloads in [false, true] {
            let (mut node, entity) = mortal(&test, is_generated).await;
            let seen = Trace::new();
            let (noted, exiting) = (seen.clone(), node.clone());
            node.connect(
                "tree_exiting",
                &Callable::from_fn("note", move |_| noted.push(shown(&exiting))),
            );
            test.once(schedule, move |world| {
                wound(world, entity);
                match reloads {
                    true => world.commands().reload_scene(),
                    false => world.commands().change_scene(String::from(LEVEL)),
                }
                world.flush();
            });
            test.frames(2).await;
            let case = format!("{schedule:?} {is_generated} {reloads}");
            assert_eq!(seen.take(), [(0, 30.0, 0)], "{case}");
        }
    }
}

#[godot_test]
async fn a_node_that_is_detached_or_given_up_has_the_last_edits(test: TestContext) {
    for (schedule, is_generated) in settings() {
        for is_detached in [false, true] {
            let (node, entity) = mortal(&test, is_generated).await;
            let leaver = node.clone();
            test.once(schedule, move |world| {
                wound(world, entity);
                match is_detached {
                    true => detach(&leaver),
                    false => _ = world.entity_mut(entity).remove::<GodotNodeHandle>(),
                }
            });
            test.frames(2).await;
            assert_eq!(
                shown(&node),
                (0, 30.0, 0),
                "{schedule:?} {is_generated} {is_detached}"
            );
            node.free();
        }
    }
}

#[godot_test]
async fn a_protected_entity_has_the_last_edits_of_the_node_that_it_outlives(test: TestContext) {
    for is_generated in [true, false] {
        let (mut node, entity) = mortal(&test, is_generated).await;
        test.insert(&node, ProtectedNodeEntity);
        node.set("health", &7.to_variant());
        node.set_position(Vector2::new(50.0, 0.0));
        detach(&node);
        test.frame().await;
        test.world(|world| {
            assert_eq!(world.get(entity), Some(&Life { health: 7 }));
            assert_eq!(world.get::<Transform>(entity).unwrap().translation.x, 50.0);
        });
        node.free();
    }
}

#[godot_test]
async fn a_bound_node_shows_the_last_value_of_a_source_that_is_despawned(test: TestContext) {
    let (bar, (_, hero)) = (test.add(Node2D::new_alloc()), mortal(&test, true).await);
    let target = test.entity(&bar).unwrap();
    test.once(Update, move |world| {
        let mut commands = world.commands();
        commands
            .entity(target)
            .bind_property_from(hero, "z_index", |life: &Life| life.health);
    });
    test.frames(2).await;
    assert_eq!(bar.get_z_index(), 100);
    test.once(Update, move |world| {
        wound(world, hero);
        world.despawn(hero);
    });
    test.frame().await;
    assert_eq!(bar.get_z_index(), 0);
}

#[godot_test]
async fn a_node_outside_the_tree_is_synced_from_the_moment_it_has_an_entity(test: TestContext) {
    test.frame().await;
    let nodes: [Gd<Node2D>; 2] = [
        Mortal::new_alloc().upcast(),
        HandMortal::new_alloc().upcast(),
    ];
    for mut node in nodes {
        let handle = GodotNodeHandle::new(&node);
        test.once(Update, move |world| {
            _ = world.spawn((handle, Life { health: 25 }));
        });
        test.frame().await;
        assert_eq!(shown(&node).0, 25);
        node.set("health", &26.to_variant());
        test.add(node.clone());
        test.frame().await;
        assert_eq!(test.component(&node), Some(Life { health: 26 }));
    }
}
