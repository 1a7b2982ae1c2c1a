//! What `sync` expands to. Only generated code uses it.

mod field;
mod live;
mod table;

use std::rc::Rc;

use bevy_app::App;
use bevy_ecs::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{
    Liveness, NewEntity,
    mapping::{CreationOnly, Mapping, RustNode},
};

pub use field::{Field, Fields, Importable, LiveValue};
pub use live::{Live, Slot};
use table::LiveTable;

use crate::tables::Tables;

/// A component with at least one live field.
pub struct LiveMapping<Class: RustNode, C: Component, F: Fields<Class, C>> {
    creation: CreationOnly<Class, C>,
    table: Rc<LiveTable<Class, C, F>>,
    tables: Tables,
}

impl<Class: RustNode, C: Component, F: Fields<Class, C>> LiveMapping<Class, C, F> {
    pub fn new(app: &mut App, creation: CreationOnly<Class, C>, fields: F) -> Self {
        let liveness = app.world().non_send::<Liveness>().clone();
        let (table, tables) = (Rc::new(LiveTable::new(fields, liveness)), Tables::of(app));
        tables.add(Class::class_id(), table.clone());
        Self {
            creation,
            table,
            tables,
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

    fn connect(&self, node: &Gd<Class>, built: Option<&C>, entity: &NewEntity) {
        if self.tables.admit(node, entity) {
            self.table
                .bind(entity.world(), entity.id(), node.clone(), built);
        }
    }
}
