//! What `GodotNode` and `BevyComponents` expand to. Only generated code and features with
//! mappings of their own use it.
//!
//! The macros describe each component of a class as a [`Mapping`]; the logic is all here.

mod companions;
mod property;

use std::{any::type_name, cell::LazyCell};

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
pub use property::{BevyValue, Exported, FromProperty, NativeValue, Probe, Select, ToProperty};

use crate::{
    basics::report,
    mirror::{MirrorAppExt, NewEntity},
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

    fn build(
        &self,
        node: &Gd<Class>,
        class: &Class,
        entity: &mut NewEntity,
    ) -> Result<Self::Bundle, Piecemeal>;
}

impl<Class: RustNode> Mappings<Class> for () {
    type Bundle = ();

    fn build(&self, _: &Gd<Class>, _: &Class, _: &mut NewEntity) -> Result<(), Piecemeal> {
        Ok(())
    }
}

impl<Class: RustNode, First: Mapping<Class>, Rest: Mappings<Class>> Mappings<Class>
    for (First, Rest)
{
    type Bundle = (First::Component, Rest::Bundle);

    fn build(
        &self,
        node: &Gd<Class>,
        class: &Class,
        entity: &mut NewEntity,
    ) -> Result<Self::Bundle, Piecemeal> {
        let culprit = || {
            let component = type_name::<First::Component>();
            format!("making `{component}` from {}", report::describe(node))
        };
        let first = match entity.has::<First::Component>() {
            true => None,
            false => report::guard(culprit, || self.0.build(class)),
        };
        self.0.connect(class, first.as_ref(), entity);

        match (first, self.1.build(node, class, entity)) {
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
pub fn register<Class: RustNode>(
    app: &mut App,
    generated_properties: &'static [&'static str],
    mappings: impl Mappings<Class>,
) {
    let is_valid = LazyCell::new(move || check_property_names::<Class>(generated_properties));
    app.add_node_initializer(move |node: Gd<Class>, entity| {
        // One bind for all mappings. It ends before any observer runs.
        let built = is_valid.then(|| mappings.build(&node, &node.bind(), entity));
        match built {
            Some(Ok(bundle)) => entity.insert(bundle),
            Some(Err(insertions)) => insertions.into_iter().for_each(|insert| insert(entity)),
            None => {}
        }
    });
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
