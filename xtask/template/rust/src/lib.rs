//! The game. `bevy/example.tscn` and its script use what is here.

#[cfg(feature = "engine-tests")]
mod engine_tests;

use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy::prelude::*;

#[bevy_app]
fn build(app: &mut App) {
    app.add_plugins(GodotDefaultPlugins)
        .add_godot_entity_event_from("hit", |entity, damage| Hit { entity, damage })
        .add_observer(take_hit);
}

/// Property sync: this makes the node class `ExampleDummy`, whose `health` both sides can change.
#[derive(Component, Reflect, Default, GodotNode)]
#[gdbevy(base = Node2D, class_name = ExampleDummy)]
struct Dummy {
    #[gdbevy(export, default = 100, sync = two_way)]
    health: i32,
}

#[derive(Component, Reflect)]
struct Armor(i32);

/// An attachable component: this child node gives its parent's entity `Armor`.
#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node)]
#[gdbevy(target = Armor)]
struct ExampleArmor {
    #[export]
    thickness: i32,
}

impl From<&ExampleArmor> for Armor {
    fn from(armor: &ExampleArmor) -> Self {
        Self(armor.thickness)
    }
}

/// The event bridge: scripts send this with `BevyAppSingleton.send_event_to(node, "hit", 10)`.
#[derive(EntityEvent)]
struct Hit {
    entity: Entity,
    damage: i32,
}

fn take_hit(hit: On<Hit>, mut dummies: Query<(&mut Dummy, Option<&Armor>)>) -> Result {
    let (mut dummy, armor) = dummies.get_mut(hit.entity)?;
    dummy.health -= (hit.damage - armor.map_or(0, |armor| armor.0)).max(0);
    info!("the dummy has {} health left", dummy.health);
    Ok(())
}
