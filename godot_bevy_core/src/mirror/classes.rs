//! What to do with a node of a given class, worked out once per class.

use std::{any::Any, borrow::Cow, cell::RefCell, rc::Rc};

use bevy_app::App;
use bevy_ecs::{component::ComponentId, prelude::*};
use bevy_platform::collections::HashMap;
use godot::{classes::ClassDb, meta::ClassId, prelude::*};

use super::{
    Claimant, NewEntity, NodeRow, NodeTable, claims::ErasedClaimant, components::LastGroups,
    table::AnyTable,
};
use crate::basics::report;

/// Lets a plugin decide what becomes of the nodes of a class.
pub trait MirrorAppExt {
    /// Runs `initializer` whenever a node of class `C`, or of a subclass, gets its entity.
    ///
    /// Each call adds one more. Those of base classes run first, and none overwrites a component
    /// that the entity already has. A panic is reported and skips only that initialiser.
    ///
    /// ```
    /// # use bevy_app::App;
    /// # use bevy_ecs::prelude::*;
    /// # use godot::prelude::*;
    /// # use godot_bevy_core::prelude::*;
    /// #[derive(Component)]
    /// struct Home(Vector2);
    ///
    /// App::new().add_node_initializer(|node: Gd<Node2D>, entity| {
    ///     entity.insert(Home(node.get_position()));
    /// });
    /// ```
    fn add_node_initializer<C: Inherits<Node>>(
        &mut self,
        initializer: impl Fn(Gd<C>, &mut NewEntity) + 'static,
    ) -> &mut Self;

    /// Adds the [`NodeTable`] of `R`s, for the nodes of class `C` and its subclasses.
    ///
    /// `open` runs like an initialiser. Where it gives `None`, [`NodeTable::open`] can add a row
    /// later.
    fn add_node_table<C: Inherits<Node> + Inherits<R::Class>, R: NodeRow>(
        &mut self,
        open: impl Fn(&Gd<C>, &mut NewEntity) -> Option<R> + 'static,
    ) -> &mut Self;

    /// Hands the nodes of class `C`, and of its subclasses, to `T`. They get no entity.
    ///
    /// A claim on a subclass beats one on its base. A second claim on one class is an error, and
    /// the first stands.
    fn claim_class<C: Inherits<Node>, T: Claimant>(&mut self) -> &mut Self;
}

impl MirrorAppExt for App {
    fn add_node_initializer<C: Inherits<Node>>(
        &mut self,
        initializer: impl Fn(Gd<C>, &mut NewEntity) + 'static,
    ) -> &mut Self {
        Classes::edit::<C>(self.world_mut(), |rules| {
            rules.initializers.push(Initializer {
                run: Rc::new(move |node, entity| initializer(node.clone().cast(), entity)),
                follows_handle: false,
                opens_row: false,
            });
        });
        self
    }

    fn add_node_table<C: Inherits<Node> + Inherits<R::Class>, R: NodeRow>(
        &mut self,
        open: impl Fn(&Gd<C>, &mut NewEntity) -> Option<R> + 'static,
    ) -> &mut Self {
        let run = move |node: &Gd<Node>, entity: &mut NewEntity| {
            if R::FOLLOWS_HANDLE && NodeTable::<R>::contains(entity.world(), entity.id()) {
                let id = entity.id();
                return (AnyTable::of::<R>().enter)(&mut entity.world_mut(), id);
            }
            // A table for all nodes must not cost each of them a cast.
            let node = match (node as &dyn Any).downcast_ref::<Gd<C>>() {
                Some(node) => Cow::Borrowed(node),
                None => Cow::Owned(node.clone().cast()),
            };
            if let Some(row) = open(&node, entity).filter(|_| node.is_instance_valid()) {
                entity.insert_row(node.into_owned().upcast(), row);
            }
        };
        Classes::edit::<C>(self.world_mut(), |rules| {
            rules.tables.push(AnyTable::of::<R>());
            rules.initializers.push(Initializer {
                run: Rc::new(run),
                follows_handle: R::FOLLOWS_HANDLE,
                opens_row: true,
            });
        });
        self.init_non_send::<NodeTable<R>>()
    }

    fn claim_class<C: Inherits<Node>, T: Claimant>(&mut self) -> &mut Self {
        Classes::edit::<C>(self.world_mut(), |rules| {
            let (class, claimant) = (C::class_id(), ErasedClaimant::of::<T>());
            if rules.role.is_some() {
                report::error(format_args!(
                    "{class} is claimed twice; remove one of the claims"
                ));
            }
            rules.role.get_or_insert(Role::Claimed { class, claimant });
        });
        self
    }
}

/// Gives the nodes of class `C` no entity. Their children still get one.
pub fn ignore_class<C: GodotClass>(world: &mut World) {
    Classes::edit::<C>(world, |rules| rules.role = Some(Role::Ignored));
}

pub fn note_mappings<C: GodotClass>(world: &mut World) {
    Classes::edit::<C>(world, |rules| rules.has_mappings = true);
}

#[derive(Clone)]
pub(super) struct Initializer {
    pub run: Rc<dyn Fn(&Gd<Node>, &mut NewEntity)>,
    /// Whether it also runs for an entity that is waiting for its node.
    pub follows_handle: bool,
    pub opens_row: bool,
}

/// The component behind one `IsA` filter.
#[derive(Clone, Copy)]
pub(super) struct Marker {
    pub component: ComponentId,
    pub insert: fn(&mut EntityWorldMut),
}

#[derive(Clone, Copy, Default)]
pub(super) enum Role {
    #[default]
    Mirrored,
    Ignored,
    Claimed {
        class: ClassId,
        claimant: ErasedClaimant,
    },
}

/// What was registered for one class, without its bases.
#[derive(Default)]
pub(super) struct Rules {
    role: Option<Role>,
    has_mappings: bool,
    initializers: Vec<Initializer>,
    tables: Vec<AnyTable>,
    pub marker: Option<Marker>,
}

/// The default stands for a node whose class has not been asked for. Its plan is empty.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct ClassIndex(u16);

/// The rules of a class that was seen, and of its bases.
#[derive(Default)]
pub(super) struct Plan {
    pub class: ClassIndex,
    pub role: Role,
    pub has_mappings: bool,
    pub initializers: Vec<Initializer>,
    pub tables: Vec<AnyTable>,
    pub markers: Vec<Marker>,
    pub groups: RefCell<LastGroups>,
    /// Class names, from `Object` down to this class.
    pub lineage: Vec<String>,
}

/// What plugins have registered for classes, and the plans that follow from it.
pub(super) struct Classes {
    rules: HashMap<String, Rules>,
    plans: Vec<Rc<Plan>>,
    by_name: HashMap<Box<[char]>, ClassIndex>,
    /// Comparing with this takes fewer engine calls than hashing a name.
    last: Option<(GString, ClassIndex)>,
}

impl Default for Classes {
    fn default() -> Self {
        Self {
            rules: HashMap::new(),
            plans: vec![Rc::default()],
            by_name: HashMap::new(),
            last: None,
        }
    }
}

impl Classes {
    pub fn edit<C: GodotClass>(world: &mut World, edit: impl FnOnce(&mut Rules)) {
        world.init_non_send::<Self>();
        let classes = world.non_send_mut::<Self>().into_inner();
        edit(classes.rules.entry(C::class_id().to_string()).or_default());
        classes.plans = (classes.plans.iter())
            .map(|old| classes.make_plan(old.class, old.lineage.clone()))
            .collect();
    }

    pub fn has_marker<C: GodotClass>(&self) -> bool {
        let rules = self.rules.get(&*C::class_id().to_cow_str());
        rules.is_some_and(|rules| rules.marker.is_some())
    }

    pub fn markers(&self) -> impl Iterator<Item = ComponentId> {
        let markers = self.rules.values().filter_map(|it| it.marker);
        markers.map(|it| it.component)
    }

    pub fn plan(&self, class: ClassIndex) -> &Rc<Plan> {
        &self.plans[class.0 as usize]
    }

    pub fn plan_for(&mut self, node: &Node) -> Rc<Plan> {
        let name = node.get_class();
        let class = match &self.last {
            Some((last, class)) if *last == name => *class,
            _ => {
                let class = self.index_of(&name);
                self.last.insert((name, class)).1
            }
        };
        self.plan(class).clone()
    }

    fn index_of(&mut self, name: &GString) -> ClassIndex {
        if let Some(&class) = self.by_name.get(name.chars()) {
            return class;
        }
        let index = self.plans.len().try_into();
        let class = ClassIndex(index.expect("fewer than 65,536 classes"));
        self.by_name.insert(name.chars().into(), class);
        self.plans.push(self.make_plan(class, lineage(name)));
        class
    }

    fn make_plan(&self, class: ClassIndex, lineage: Vec<String>) -> Rc<Plan> {
        let rules = || lineage.iter().filter_map(|name| self.rules.get(name));
        Rc::new(Plan {
            class,
            role: rules().rev().find_map(|it| it.role).unwrap_or_default(),
            has_mappings: rules().any(|it| it.has_mappings),
            initializers: rules().flat_map(|it| it.initializers.clone()).collect(),
            tables: rules().flat_map(|it| it.tables.clone()).collect(),
            markers: rules().filter_map(|it| it.marker).collect(),
            groups: RefCell::default(),
            lineage,
        })
    }
}

fn lineage(class: &GString) -> Vec<String> {
    let class_db = ClassDb::singleton();
    let base =
        |class: &StringName| Some(class_db.get_parent_class(class)).filter(|it| !it.is_empty());
    let mut names: Vec<_> = std::iter::successors(Some(class.into()), base)
        .map(|name| name.to_string())
        .collect();
    names.reverse();
    names
}
