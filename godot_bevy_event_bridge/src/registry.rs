//! The names by which scripts know events, in one direction.

use std::{any::type_name, collections::BTreeMap};

use bevy_ecs::prelude::*;
use godot_bevy_core::report;

#[derive(Resource)]
pub(crate) struct Registry<T: Send + Sync + 'static>(BTreeMap<String, Entry<T>>);

pub(crate) struct Entry<T> {
    /// The name of the event's type.
    pub event: &'static str,
    pub value: T,
}

impl<T: Send + Sync> Default for Registry<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Send + Sync> Registry<T> {
    /// Returns whether the name could be had.
    pub fn add<E>(world: &mut World, name: &str, value: T) -> bool {
        let (event, mut registry) = (type_name::<E>(), world.get_resource_or_init::<Self>());
        if name.is_empty() {
            report::error(format_args!(
                "`{event}` is registered with an empty name; give it one"
            ));
            return false;
        }
        if let Some(Entry { event: first, .. }) = registry.0.get(name) {
            report::error(format_args!(
                "the name `{name}` is registered twice, for `{first}` and for `{event}`; \
                 the first stands, so give the second another name"
            ));
            return false;
        }
        registry.0.insert(name.to_owned(), Entry { event, value });
        true
    }

    pub fn into_entries(self) -> BTreeMap<String, Entry<T>> {
        self.0
    }
}
