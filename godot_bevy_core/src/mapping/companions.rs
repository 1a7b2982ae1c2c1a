//! The components that `GodotNode`'s `require` names, on entities that no node gives them to.

use std::sync::Arc;

use bevy_app::App;
use bevy_ecs::{component::ComponentId, prelude::*, world::DeferredWorld};

use crate::{
    basics::report,
    mirror::{Adopted, AwaitsNode, GodotNodeHandle, IncludeDisabled, Mirrored},
};

/// Inserts the missing companions of one component, if the entity has that component.
type Completer = Arc<dyn Fn(&mut World, Entity) + Send + Sync>;

#[derive(Resource, Default)]
struct Completers(Vec<(ComponentId, Completer)>);

type Waiting = Or<(With<AwaitsNode>, (With<GodotNodeHandle>, Without<Mirrored>))>;

/// A list of components: `(first, (second, ()))`.
pub trait Companions: Bundle {
    fn insert_each(self, _: &mut EntityWorldMut)
    where
        Self: Sized,
    {
    }
}

impl Companions for () {}

impl<First: Component, Rest: Companions> Companions for (First, Rest) {
    fn insert_each(self, entity: &mut EntityWorldMut) {
        // An observer may have despawned it.
        if !entity.is_despawned() {
            self.1.insert_each(entity.insert_if_new(self.0));
        }
    }
}

/// Gives `defaults` to each entity that gets a `C`, unless it is waiting for a node.
///
/// Bevy's `#[require]` cannot do this: its defaults would pass for explicit values, and so beat the
/// ones that a designer authored.
pub fn register_companions<C: Component, B: Companions>(app: &mut App, defaults: fn() -> B) {
    let world = app.world_mut();
    let companions = Vec::from_iter(B::component_ids(&mut world.components_registrator()));
    // Bevy panics on such a bundle. The mapping reports it.
    let has_repeat = (1..companions.len()).any(|it| companions[..it].contains(&companions[it]));
    let complete = move |world: &mut World, entity: Entity| {
        let culprit = || format!("making the companions of `{}`", std::any::type_name::<C>());
        if world.get::<C>(entity).is_some()
            && let Some(defaults) = report::guard(culprit, defaults)
        {
            match has_repeat {
                true => defaults.insert_each(&mut world.entity_mut(entity)),
                false => _ = world.entity_mut(entity).insert_if_new(defaults),
            }
        }
    };
    let component = world.register_component::<C>();
    if !world.contains_resource::<Completers>() {
        world.add_observer(complete_adopter);
    }
    world
        .get_resource_or_init::<Completers>()
        .0
        .push((component, Arc::new(complete)));

    world.add_observer(
        move |added: On<Add, C>,
              waiting: Query<(), (Waiting, IncludeDisabled)>,
              mut commands: Commands| {
            let (entity, archetype) = (added.entity, added.trigger().new_archetype);
            let has_all = archetype.is_some_and(|it| companions.iter().all(|&id| it.contains(id)));
            if !has_all && !waiting.contains(entity) {
                commands.queue(move |world: &mut World| complete(world, entity));
            }
        },
    );
}

/// Fills in the companions that an adopted node did not supply.
fn complete_adopter(adopted: On<Adopted>, mut world: DeferredWorld) {
    let entity = adopted.0;
    let Ok(adopter) = world.get_entity(entity) else {
        return;
    };
    let all = world.resource::<Completers>().0.iter();
    let due = Vec::from_iter(
        all.filter(|it| adopter.contains_id(it.0))
            .map(|it| it.1.clone()),
    );
    if !due.is_empty() {
        (world.commands())
            .queue(move |world: &mut World| due.iter().for_each(|it| it(world, entity)));
    }
}
