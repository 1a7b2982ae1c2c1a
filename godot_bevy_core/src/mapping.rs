//! What `GodotNode` and `BevyComponents` expand to. Only generated code and features with
//! mappings of their own use it.
//!
//! The macros describe each component of a class as a [`Mapping`]; the logic is all here.

mod companions;
mod probe;
mod property;
mod unfit;

use std::{
    any::{TypeId, type_name},
    cell::LazyCell,
    collections::HashSet,
};

use bevy_app::App;
use bevy_ecs::prelude::*;
use godot::{
    classes::ClassDb,
    obj::{Bounds, bounds::DeclUser},
    prelude::*,
};

pub use companions::register_companions;
#[doc(hidden)]
pub use inventory;
pub use probe::{Exported, Fallback, Probe, Select, select};
pub use property::{BevyValue, FromProperty, ToProperty};
pub use unfit::require_storable;

use crate::{
    basics::report,
    mirror::{MirrorAppExt, NewEntity, note_mappings},
};

/// A function that runs on every app, in no particular order.
///
/// The derives hand one to `inventory::submit!`, so that a class needs no registration.
pub struct AppRegistration(pub fn(&mut App));

inventory::collect!(AppRegistration);

pub(crate) fn install(app: &mut App) {
    inventory::iter::<AppRegistration>().for_each(|it| (it.0)(app));
}

/// A node class that is written in Rust.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a node class",
    note = "derive `GodotClass`, and give it `#[class(base = Node)]` or a subclass of `Node`"
)]
pub trait RustNode: Inherits<Node> + Bounds<Declarer = DeclUser> {}

#[diagnostic::do_not_recommend]
impl<T: Inherits<Node> + Bounds<Declarer = DeclUser>> RustNode for T {}

/// Makes one component from a node.
pub trait Mapping<Class: RustNode>: 'static {
    type Component: Component;

    fn build(&self, class: &Class) -> Self::Component;

    /// Called before the component is inserted. `built` is `None` if the entity keeps one of its
    /// own, or if a converter panicked.
    fn connect(&self, _class: &Class, _built: Option<&Self::Component>, _entity: &mut NewEntity) {}
}

/// A mapping that is done with the node once the component is made.
pub struct CreationOnly<Class, C>(pub fn(&Class) -> C);

impl<Class: RustNode, C: Component> Mapping<Class> for CreationOnly<Class, C> {
    type Component = C;

    fn build(&self, class: &Class) -> C {
        self.0(class)
    }
}

/// Insertions for the components that were made, when some were not.
type Piecemeal = Vec<Box<dyn FnOnce(&mut NewEntity)>>;

/// A list of mappings: `(first, (second, ()))`.
pub trait Mappings<Class: RustNode>: 'static {
    type Bundle: Bundle;

    /// Adds the type and the name of each component.
    fn list(components: &mut Vec<(TypeId, &'static str)>);

    /// `repeats` tells for each mapping whether an earlier one makes the same component.
    fn build(
        &self,
        node: &Gd<Class>,
        class: &Class,
        entity: &mut NewEntity,
        repeats: &[bool],
    ) -> Result<Self::Bundle, Piecemeal>;
}

impl<Class: RustNode> Mappings<Class> for () {
    type Bundle = ();

    fn list(_: &mut Vec<(TypeId, &'static str)>) {}

    fn build(
        &self,
        _: &Gd<Class>,
        _: &Class,
        _: &mut NewEntity,
        _: &[bool],
    ) -> Result<(), Piecemeal> {
        Ok(())
    }
}

impl<Class: RustNode, First: Mapping<Class>, Rest: Mappings<Class>> Mappings<Class>
    for (First, Rest)
{
    type Bundle = (First::Component, Rest::Bundle);

    fn list(components: &mut Vec<(TypeId, &'static str)>) {
        components.push((
            TypeId::of::<First::Component>(),
            type_name::<First::Component>(),
        ));
        Rest::list(components);
    }

    fn build(
        &self,
        node: &Gd<Class>,
        class: &Class,
        entity: &mut NewEntity,
        repeats: &[bool],
    ) -> Result<Self::Bundle, Piecemeal> {
        let culprit = || {
            let component = type_name::<First::Component>();
            format!("making `{component}` from {}", report::describe(node))
        };
        let first = match repeats[0] || entity.has::<First::Component>() {
            true => None,
            false => report::guard(culprit, || self.0.build(class)),
        };
        if !repeats[0] {
            self.0.connect(class, first.as_ref(), entity);
        }

        match (first, self.1.build(node, class, entity, &repeats[1..])) {
            (Some(first), Ok(rest)) => Ok((first, rest)),
            (first, rest) => {
                // The first goes in last, so that it finds its companions there.
                let mut insertions = rest.map_or_else(|it| it, |rest| vec![insertion(rest)]);
                insertions.extend(first.map(insertion));
                Err(insertions)
            }
        }
    }
}

fn insertion(bundle: impl Bundle) -> Box<dyn FnOnce(&mut NewEntity)> {
    Box::new(|entity| entity.insert(bundle))
}

/// Puts the components of `mappings` on the entity of each `Class` node.
///
/// The `generated_properties` are checked against the base class when the first node is mirrored.
pub fn register<Class: RustNode, M: Mappings<Class>>(
    app: &mut App,
    generated_properties: &'static [&'static str],
    mappings: M,
) {
    let is_valid = LazyCell::new(move || check_property_names::<Class>(generated_properties));
    let repeats = LazyCell::new(find_repeats::<Class, M>);
    note_mappings::<Class>(app.world_mut());
    app.add_node_initializer(move |node: Gd<Class>, entity| {
        // One bind for all mappings. It ends before any observer runs.
        let built = is_valid.then(|| mappings.build(&node, &node.bind(), entity, &repeats));
        match built {
            Some(Ok(bundle)) => entity.insert(bundle),
            Some(Err(insertions)) => insertions.into_iter().for_each(|insert| insert(entity)),
            None => {}
        }
    });
}

/// The derive cannot tell that two paths, or a type alias, name one component.
fn find_repeats<Class: RustNode, M: Mappings<Class>>() -> Vec<bool> {
    let (mut components, mut seen) = (Vec::new(), HashSet::new());
    M::list(&mut components);
    let is_repeat = |(id, name)| {
        let is_repeat = !seen.insert(id);
        if is_repeat {
            report::error(format_args!(
                "{} builds `{name}` twice, under two names; the first stands, so remove the second",
                Class::class_id()
            ));
        }
        is_repeat
    };
    components.into_iter().map(is_repeat).collect()
}

/// Returns whether a generated class may have these properties, and reports those it may not.
///
/// Godot would let one hide the base class's property, and scenes would then store both under one
/// name.
fn check_property_names<Class: GodotClass>(properties: &[&str]) -> bool {
    let (class, base) = (Class::class_id(), Class::Base::class_id());
    let inherited = ClassDb::singleton().class_get_property_list(&base.to_string_name());
    let mut are_free = true;
    for property in inherited.iter_shared() {
        let name = property.get_or_nil("name").to_string();
        // The list has Inspector groups too, which have no type.
        if properties.contains(&name.as_str()) && property.get_or_nil("type").booleanize() {
            are_free = false;
            report::error(format_args!(
                "{class} cannot export `{name}`, because its base class {base} has a property of \
                 that name. Rename the field; until then, {class} nodes get none of their components"
            ));
        }
    }
    are_free
}
