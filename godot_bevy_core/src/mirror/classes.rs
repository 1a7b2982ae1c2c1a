//! What to do with a node of a given class, worked out once per class.

use std::{cell::RefCell, rc::Rc};

use bevy_app::App;
use bevy_ecs::{component::ComponentId, prelude::*};
use bevy_platform::collections::HashMap;
use godot::{classes::ClassDb, meta::ClassId, prelude::*};

use super::{Claimant, Mirrored, NewEntity, claims::ErasedClaimant, components::LastGroups};
use crate::{BevyApp, report};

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
            let erased = move |node: &Gd<Node>, entity: &mut NewEntity| {
                initializer(node.clone().cast(), entity);
            };
            rules.initializers.push(Rc::new(erased));
        });
        self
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

/// The class of the node that `entity` mirrors. This takes no engine call.
pub fn node_class(world: &World, entity: Entity) -> Option<&str> {
    let ClassIndex(class) = world
        .get::<Mirrored>(entity)
        .filter(|it| !it.has_ended)?
        .class;
    let plan = &world.get_non_send::<Classes>()?.plans[usize::from(class)];
    plan.lineage.last().map(String::as_str)
}

type Initializer = Rc<dyn Fn(&Gd<Node>, &mut NewEntity)>;

/// The component behind one `IsA` filter.
#[derive(Clone, Copy)]
pub(super) struct Marker {
    pub component: ComponentId,
    pub insert: fn(&mut EntityWorldMut),
}

#[derive(Clone, Copy)]
pub(super) enum Role {
    Mirrored,
    App,
    Claimed {
        class: ClassId,
        claimant: ErasedClaimant,
    },
}

/// What was registered for one class, without its bases.
#[derive(Default)]
pub(super) struct Rules {
    role: Option<Role>,
    initializers: Vec<Initializer>,
    pub marker: Option<Marker>,
}

#[derive(Clone, Copy)]
pub(super) struct ClassIndex(u16);

/// The rules of a class that was seen in the tree, and of its bases.
pub(super) struct Plan {
    pub class: ClassIndex,
    pub role: Role,
    pub initializers: Vec<Initializer>,
    pub markers: Vec<Marker>,
    pub groups: RefCell<LastGroups>,
    /// Class names, from `Object` down to this class.
    lineage: Vec<String>,
}

/// A non-send resource.
pub(super) struct Classes {
    rules: HashMap<String, Rules>,
    plans: Vec<Rc<Plan>>,
    by_name: HashMap<Box<[char]>, ClassIndex>,
    /// Comparing with this takes fewer engine calls than hashing a name.
    last: Option<(GString, ClassIndex)>,
}

impl Default for Classes {
    fn default() -> Self {
        let app_rules = Rules {
            role: Some(Role::App),
            ..Rules::default()
        };
        Self {
            rules: HashMap::from([(BevyApp::class_id().to_string(), app_rules)]),
            plans: Vec::new(),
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

    pub fn plan(&self, class: ClassIndex) -> Rc<Plan> {
        self.plans[class.0 as usize].clone()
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
        self.plan(class)
    }

    fn index_of(&mut self, name: &GString) -> ClassIndex {
        if let Some(&class) = self.by_name.get(name.chars()) {
            return class;
        }
        let class = ClassIndex(
            self.plans
                .len()
                .try_into()
                .expect("fewer than 65,536 classes"),
        );
        self.by_name.insert(name.chars().into(), class);
        self.plans.push(self.make_plan(class, lineage(name)));
        class
    }

    fn make_plan(&self, class: ClassIndex, lineage: Vec<String>) -> Rc<Plan> {
        let rules = || lineage.iter().filter_map(|name| self.rules.get(name));
        Rc::new(Plan {
            class,
            role: rules()
                .rev()
                .find_map(|it| it.role)
                .unwrap_or(Role::Mirrored),
            initializers: rules().flat_map(|it| it.initializers.clone()).collect(),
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
