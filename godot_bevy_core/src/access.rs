//! Reaching nodes from systems.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    rc::Rc,
};

use bevy_ecs::{prelude::*, system::SystemParam};
use bevy_platform::collections::HashMap;
use godot::{meta::ClassId, prelude::*};

use crate::{GodotNodeHandle, has_engine, report};

/// A system parameter that turns handles into nodes, and keeps its system on the main thread.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use godot::prelude::*;
/// # use godot_bevy_core::prelude::*;
/// fn spin(godot: GodotAccess, nodes: Query<&GodotNodeHandle, IsA<Node2D>>) -> Result {
///     for &handle in &nodes {
///         godot.get::<Node2D>(handle)?.rotate(0.1);
///     }
///     Ok(())
/// }
/// ```
///
/// With no engine, as under `cargo test`, every node reads as freed.
#[derive(SystemParam)]
pub struct GodotAccess<'w> {
    cache: NonSend<'w, NodeCache>,
}

impl GodotAccess<'_> {
    /// The node, unless it has been freed or is not a `T`.
    #[inline]
    pub fn try_get<T: Inherits<Node>>(&self, handle: GodotNodeHandle) -> Option<Gd<T>> {
        self.cache.get(handle.instance_id())
    }

    /// Lends the node to `action`, unless it has been freed or is not a `T`.
    ///
    /// This saves [`try_get`](Self::try_get)'s copy of the `Gd`, which costs as much as a getter.
    #[inline]
    pub fn with<T: Inherits<Node>, R>(
        &self,
        handle: GodotNodeHandle,
        action: impl FnOnce(&mut Gd<T>) -> R,
    ) -> Option<R> {
        self.cache.lend(handle.instance_id(), action)
    }

    /// The node, or why it cannot be had.
    #[inline]
    pub fn get<T: Inherits<Node>>(
        &self,
        handle: GodotNodeHandle,
    ) -> Result<Gd<T>, NodeAccessError> {
        self.try_get(handle).ok_or_else(|| {
            let expected = T::class_id();
            match self.try_get::<Node>(handle) {
                Some(node) => NodeAccessError::WrongClass {
                    expected,
                    found: report::describe(&node),
                },
                None => NodeAccessError::Freed { expected, handle },
            }
        })
    }
}

/// Why [`GodotAccess::get`] found no node.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NodeAccessError {
    /// The node no longer exists.
    #[error("the {expected} with id {} was freed; use `try_get` if that is expected", handle.instance_id())]
    Freed {
        /// The class that was asked for.
        expected: ClassId,
        /// The handle that was given.
        handle: GodotNodeHandle,
    },
    /// The node is of another class.
    #[error("wrong class: {found} is not a {expected}; filter the query with `IsA<{expected}>`")]
    WrongClass {
        /// The class that was asked for.
        expected: ClassId,
        /// The node's class and path.
        found: String,
    },
}

/// Typed pointers to nodes in the tree, because gdext compares class names on every cast.
///
/// The tree's watcher evicts a node as it leaves, so whatever is cached is alive.
#[derive(Clone, Default)]
pub(crate) struct NodeCache(Rc<Shared>);

#[derive(Default)]
struct Shared {
    // A game asks for a handful of classes, which a scan finds sooner than a hash would.
    tables: RefCell<Vec<(ClassId, Box<dyn Evict>)>>,
    is_watched: Cell<bool>,
}

/// A node is `None` while it is lent out.
type Table<T> = HashMap<InstanceId, Option<Gd<T>>>;

trait Evict: Any {
    fn evict(&mut self, id: InstanceId);
}

impl<T: GodotClass> Evict for Table<T> {
    fn evict(&mut self, id: InstanceId) {
        self.remove(&id);
    }
}

impl NodeCache {
    pub fn start_caching(&self) {
        self.0.is_watched.set(true);
    }

    pub fn evict(&self, id: InstanceId) {
        for (_, table) in self.0.tables.borrow_mut().iter_mut() {
            table.evict(id);
        }
    }

    #[inline]
    fn get<T: Inherits<Node>>(&self, id: InstanceId) -> Option<Gd<T>> {
        self.with_table(|table| table.get(&id)?.clone())
            .or_else(|| self.look_up(id))
    }

    /// Nothing is borrowed during `action`, which may take nodes out of the tree.
    #[inline]
    fn lend<T: Inherits<Node>, R>(
        &self,
        id: InstanceId,
        action: impl FnOnce(&mut Gd<T>) -> R,
    ) -> Option<R> {
        let cached = self.with_table(|table| table.get_mut(&id)?.take());
        let mut node = cached.or_else(|| self.look_up(id))?;
        let result = action(&mut node);
        if node.instance_id_unchecked() == id {
            self.with_table(|table| table.get_mut(&id).map(|place| *place = Some(node)));
        }
        Some(result)
    }

    #[cold]
    fn look_up<T: Inherits<Node>>(&self, id: InstanceId) -> Option<Gd<T>> {
        if !self.0.is_watched.get() && !has_engine() {
            return None;
        }
        let node = Gd::<T>::try_from_instance_id(id).ok()?;
        if self.0.is_watched.get() && node.upcast_ref::<Node>().is_inside_tree() {
            self.with_table(|table| table.insert(id, Some(node.clone())));
        }
        Some(node)
    }

    #[inline]
    fn with_table<T: GodotClass, R>(&self, action: impl FnOnce(&mut Table<T>) -> R) -> R {
        let mut tables = self.0.tables.borrow_mut();
        let wanted = T::class_id();
        let position = tables.iter().position(|(class, _)| *class == wanted);
        let position = position.unwrap_or_else(|| {
            tables.push((wanted, Box::new(Table::<T>::new())));
            tables.len() - 1
        });
        let table: &mut dyn Any = &mut *tables[position].1;
        action(table.downcast_mut().expect("a class has one Rust type"))
    }
}
