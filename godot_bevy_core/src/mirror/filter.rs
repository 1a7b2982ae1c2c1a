//! Query filters for Godot classes.
//!
//! Each class that some query names gets a marker component, so filtering costs nothing per entity.

#![allow(unsafe_code, reason = "Bevy's query traits are unsafe to implement")]

use std::marker::PhantomData;

use bevy_ecs::{
    archetype::Archetype,
    change_detection::Tick,
    component::{ComponentId, Components},
    prelude::*,
    query::{FilteredAccess, QueryFilter, WorldQuery},
    storage::{Table, TableRow},
    world::unsafe_world_cell::UnsafeWorldCell,
};
use godot::prelude::*;

use super::{
    Mirrored,
    classes::{Classes, Marker},
};

/// Matches the entities whose node is a `T`, or of a subclass of `T`.
///
/// `T` may be one of the game's own Rust classes, and needs no registration.
pub struct IsA<T>(PhantomData<T>);

impl<T: Inherits<Node>> IsA<T> {
    /// A component that makes any entity match this filter, for testing a system with no engine.
    pub fn marker() -> impl Component {
        ClassMarker::<T>(PhantomData)
    }
}

/// Matches every entity that [`IsA<T>`] does not. Bevy knows that the two are disjoint.
pub struct IsNotA<T>(PhantomData<T>);

#[derive(Component)]
#[component(clone_behavior = Ignore)]
struct ClassMarker<T: 'static>(PhantomData<fn() -> T>);

/// Has the mirror mark every `T` from now on, and marks those that it has.
fn track<T: Inherits<Node>>(world: &mut World) -> ComponentId {
    let marker = Marker {
        component: world.register_component::<ClassMarker<T>>(),
        insert: |entity| {
            entity.insert(IsA::<T>::marker());
        },
    };
    if world.get_non_send().is_some_and(Classes::has_marker::<T>) {
        return marker.component;
    }
    Classes::edit::<T>(world, |rules| rules.marker = Some(marker));

    let classes = world.non_send::<Classes>();
    let is_match = |mirrored: &Mirrored| {
        let plan = classes.plan(mirrored.class);
        plan.markers
            .iter()
            .any(|it| it.component == marker.component)
    };
    // Not a query, which would pass over disabled entities.
    let entities = world
        .iter_entities()
        .filter(|it| it.get().is_some_and(is_match));
    for entity in entities.map(|it| it.id()).collect::<Vec<_>>() {
        (marker.insert)(&mut world.entity_mut(entity));
    }
    marker.component
}

macro_rules! class_filter {
    ($filter:ident, $like:ident) => {
        // SAFETY: This reads no data, and leaves access and matching to Bevy's own filter.
        unsafe impl<T: Inherits<Node>> WorldQuery for $filter<T> {
            type Fetch<'w> = ();
            type State = ComponentId;

            const IS_DENSE: bool = <$like<ClassMarker<T>>>::IS_DENSE;

            fn shrink_fetch<'long: 'short, 'short>(_: Self::Fetch<'long>) -> Self::Fetch<'short> {}

            unsafe fn init_fetch(_: UnsafeWorldCell, _: &ComponentId, _: Tick, _: Tick) {}

            unsafe fn set_archetype(_: &mut (), _: &ComponentId, _: &Archetype, _: &Table) {}

            unsafe fn set_table(_: &mut (), _: &ComponentId, _: &Table) {}

            fn update_component_access(marker: &ComponentId, access: &mut FilteredAccess) {
                <$like<ClassMarker<T>>>::update_component_access(marker, access);
            }

            fn init_state(world: &mut World) -> ComponentId {
                track::<T>(world)
            }

            fn get_state(components: &Components) -> Option<ComponentId> {
                <$like<ClassMarker<T>>>::get_state(components)
            }

            fn matches_component_set(
                marker: &ComponentId,
                has: &impl Fn(ComponentId) -> bool,
            ) -> bool {
                <$like<ClassMarker<T>>>::matches_component_set(marker, has)
            }
        }

        // SAFETY: This reads no data.
        unsafe impl<T: Inherits<Node>> QueryFilter for $filter<T> {
            const IS_ARCHETYPAL: bool = true;

            unsafe fn filter_fetch(_: &ComponentId, _: &mut (), _: Entity, _: TableRow) -> bool {
                true
            }
        }

        impl<T: Inherits<Node>> bevy_ecs::query::ArchetypeFilter for $filter<T> {}
    };
}

class_filter!(IsA, With);
class_filter!(IsNotA, Without);
