//! Query filters for Godot classes, and one for disabled entities.
//!
//! Each class that some query names gets a marker component, so filtering costs nothing per entity.

#![allow(unsafe_code, reason = "Bevy's query traits are unsafe to implement")]

use std::marker::PhantomData;

use bevy_ecs::{
    archetype::Archetype,
    change_detection::Tick,
    component::{ComponentId, Components},
    entity_disabling::DefaultQueryFilters,
    prelude::*,
    query::{FilteredAccess, QueryFilter, WorldQuery},
    storage::{Table, TableRow},
    world::unsafe_world_cell::UnsafeWorldCell,
};
use godot::prelude::*;

use super::{
    classes::{Classes, Marker},
    lifecycle::{self, Links},
};

/// Matches the entities whose node is a `T`, or of a subclass of `T`.
///
/// `T` may be one of the game's own Rust classes, and needs no registration.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use godot::classes::{Control, Label};
/// # use godot_bevy_core::prelude::*;
/// fn count_widgets(widgets: Query<(), (IsA<Control>, IsNotA<Label>)>) -> usize {
///     widgets.count()
/// }
/// ```
pub struct IsA<T>(PhantomData<T>);

impl<T: Inherits<Node>> IsA<T> {
    /// A component that makes any entity match this filter, for testing a system with no engine.
    pub fn marker() -> impl Component {
        ClassMarker::<T>(PhantomData)
    }
}

/// Matches every entity that [`IsA<T>`] does not. Bevy knows that the two are disjoint.
pub struct IsNotA<T>(PhantomData<T>);

/// Lets a query see disabled entities, whichever component disables them. `Allow<Disabled>` misses
/// those that a game has added with `register_disabling_component`.
pub struct IncludeDisabled;

#[derive(Component)]
#[component(clone_behavior = Ignore, on_remove = lifecycle::on_part_removed)]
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
    let links = world.get_resource::<Links>().into_iter();
    let matches = links.flat_map(Links::iter).filter(|(_, link)| {
        let markers = &classes.plan(link.class).markers;
        link.has_parts() && markers.iter().any(|it| it.component == marker.component)
    });
    for entity in matches.map(|(entity, _)| entity).collect::<Vec<_>>() {
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            (marker.insert)(&mut entity);
        }
    }
    marker.component
}

/// Implements a filter that looks only at archetypes, given the methods that differ.
macro_rules! archetype_filter {
    ([$($generics:tt)*] $filter:ty, $state:ty, { $($methods:tt)* }) => {
        // SAFETY: This reads no data, and leaves access and matching to Bevy's own filters.
        unsafe impl<$($generics)*> WorldQuery for $filter {
            type Fetch<'w> = ();
            type State = $state;

            const IS_DENSE: bool = true;

            fn shrink_fetch<'long: 'short, 'short>(_: Self::Fetch<'long>) -> Self::Fetch<'short> {}

            unsafe fn init_fetch(_: UnsafeWorldCell, _: &$state, _: Tick, _: Tick) {}

            unsafe fn set_archetype(_: &mut (), _: &$state, _: &Archetype, _: &Table) {}

            unsafe fn set_table(_: &mut (), _: &$state, _: &Table) {}

            $($methods)*
        }

        // SAFETY: This reads no data.
        unsafe impl<$($generics)*> QueryFilter for $filter {
            const IS_ARCHETYPAL: bool = true;

            unsafe fn filter_fetch(_: &$state, _: &mut (), _: Entity, _: TableRow) -> bool {
                true
            }
        }

        impl<$($generics)*> bevy_ecs::query::ArchetypeFilter for $filter {}
    };
}

macro_rules! class_filter {
    ($filter:ident, $like:ident) => {
        archetype_filter!([T: Inherits<Node>] $filter<T>, ComponentId, {
            fn update_component_access(marker: &ComponentId, access: &mut FilteredAccess) {
                <$like<ClassMarker<T>>>::update_component_access(marker, access);
            }

            fn init_state(world: &mut World) -> ComponentId {
                track::<T>(world)
            }

            fn get_state(components: &Components) -> Option<ComponentId> {
                <$like<ClassMarker<T>>>::get_state(components)
            }

            fn matches_component_set(id: &ComponentId, has: &impl Fn(ComponentId) -> bool) -> bool {
                <$like<ClassMarker<T>>>::matches_component_set(id, has)
            }
        });
    };
}

class_filter!(IsA, With);
class_filter!(IsNotA, Without);

archetype_filter!([] IncludeDisabled, Vec<ComponentId>, {
    fn update_component_access(disabling: &Self::State, access: &mut FilteredAccess) {
        disabling.iter().for_each(|&id| access.access_mut().add_archetypal(id));
    }

    fn init_state(world: &mut World) -> Self::State {
        world.resource::<DefaultQueryFilters>().disabling_ids().collect()
    }

    fn get_state(_: &Components) -> Option<Self::State> {
        None
    }

    fn matches_component_set(_: &Self::State, _: &impl Fn(ComponentId) -> bool) -> bool {
        true
    }
});
