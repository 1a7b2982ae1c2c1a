//! An app's tables of live nodes, and the systems that go through them.

use std::mem::take;

use bevy_ecs::prelude::*;
use godot::{meta::ClassId, prelude::*};
use godot_bevy_core::report;

pub(crate) fn read(world: &mut World) {
    for_each_table(world, |table, world| table.read(world));
}

pub(crate) fn write(world: &mut World) {
    for_each_table(world, |table, world| table.write(world));
}

fn for_each_table(world: &mut World, action: impl Fn(&mut dyn Table, &mut World)) {
    let mut used = take(&mut world.non_send_mut::<Tables>().used);
    used.iter_mut().for_each(|it| action(&mut **it, world));
    world.non_send_mut::<Tables>().used = used;
}

/// The live fields of one component, on the nodes of one class.
pub(crate) trait Table {
    fn read(&mut self, world: &mut World);

    fn write(&mut self, world: &mut World);
}

/// A table for each live component of each class. One that has had no node costs a frame nothing.
#[derive(Default)]
pub(crate) struct Tables {
    pub has_plugin: bool,
    unused: Vec<(ClassId, Option<Box<dyn Table>>)>,
    used: Vec<Box<dyn Table>>,
}

impl Tables {
    /// Returns the table's number.
    pub fn add(&mut self, class: ClassId, table: impl Table + 'static) -> usize {
        self.unused.push((class, Some(Box::new(table))));
        self.unused.len() - 1
    }

    /// Returns whether the app syncs properties at all.
    pub fn start_using(&mut self, table: usize, node: &Gd<impl Inherits<Node>>) -> bool {
        if let (class, Some(_)) = self.unused[table] {
            let of_class = self.unused.iter_mut().filter(|(it, _)| *it == class);
            self.used.extend(of_class.filter_map(|(_, it)| it.take()));
            if !self.has_plugin {
                let node = report::describe(node);
                let consequence = format_args!("{node} has `sync` fields, which will not sync");
                report::missing_plugin(consequence, "PropertySyncPlugin");
            }
        }
        self.has_plugin
    }
}
