//! What `sync` expands to. Only generated code uses it.

mod field;
mod live;
mod row;
mod table;

use bevy_app::App;
use bevy_ecs::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{
    MirrorAppExt, NewEntity, NodeTable,
    mapping::{CreationOnly, Mapping, RustNode},
};

pub use field::{Field, Fields, Importable, LiveValue, Property};
pub use live::Live;
use row::Row;
use table::LiveTable;

use crate::tables::Tables;

/// A component with at least one live field.
pub struct LiveMapping<Class, C, F> {
    creation: CreationOnly<Class, C>,
    fields: std::marker::PhantomData<F>,
}

impl<Class: RustNode, C: Component, F: Fields<Class, C>> LiveMapping<Class, C, F> {
    pub fn new(app: &mut App, creation: CreationOnly<Class, C>, fields: F) -> Self {
        let table = LiveTable::new(fields);
        let shared = table.shared.clone();
        app.init_non_send::<Tables>();
        let id = app
            .world_mut()
            .non_send_mut::<Tables>()
            .add(Class::class_id(), table);
        app.add_node_table(move |node: &Gd<Class>, entity| {
            let is_synced = entity
                .world_mut()
                .non_send_mut::<Tables>()
                .start_using(id, node);
            is_synced.then(|| Row::open(&shared, node, entity))
        })
        .add_observer(row::forget_snapshots::<Class, C, F>);
        Self {
            creation,
            fields: std::marker::PhantomData,
        }
    }
}

impl<Class: RustNode, C: Component, F: Fields<Class, C>> Mapping<Class>
    for LiveMapping<Class, C, F>
{
    type Component = C;

    fn build(&self, class: &Class) -> C {
        self.creation.build(class)
    }

    fn connect(&self, class: &Class, built: Option<&C>, entity: &mut NewEntity) {
        let (id, mut world) = (entity.id(), entity.world_mut());
        if let Some(row) = world
            .non_send_mut::<NodeTable<Row<Class, C, F>>>()
            .row_mut(id)
        {
            row.connect(id, class, built);
        }
    }
}
