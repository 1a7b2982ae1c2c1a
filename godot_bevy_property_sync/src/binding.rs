//! One-way bindings from Bevy's data to any property of any node.

mod property;
mod registry;
mod types;

use std::any::type_name;

use bevy_ecs::prelude::*;
use godot::meta::ToGodot;
use godot_bevy_core::report;

pub(crate) use registry::{Bindings, BoundProperties, end_orphans, write};
use registry::{Request, Source};

/// Binds a property of an entity's node, such as `text` or `modulate:a`, to a component or a
/// resource.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use godot_bevy_property_sync::prelude::*;
/// # #[derive(Resource)]
/// # struct Score(u32);
/// # #[derive(Component)]
/// # struct ScoreLabel;
/// fn show_score(mut commands: Commands, label: Single<Entity, With<ScoreLabel>>) {
///     commands.entity(*label).bind_resource("text", |score: &Score| format!("{} pts", score.0));
/// }
/// ```
///
/// The property is written in [`PropertySyncSet::Write`](crate::PropertySyncSet::Write): once as
/// soon as the node and the source are there, and then whenever the source has changed. The binding
/// ends when the entity loses that node, when the source is removed, or when the property is bound anew.
/// An unknown property or a value of the wrong type ends it with an error.
pub trait BindPropertyExt {
    /// Binds `property` to the component `C` of this entity.
    fn bind_property<C: Component, V: ToGodot>(
        &mut self,
        property: &str,
        value: impl Fn(&C) -> V + Send + 'static,
    ) -> &mut Self;

    /// Binds `property` to the component `C` of `source`.
    fn bind_property_from<C: Component, V: ToGodot>(
        &mut self,
        source: Entity,
        property: &str,
        value: impl Fn(&C) -> V + Send + 'static,
    ) -> &mut Self;

    /// Binds `property` to the resource `R`.
    fn bind_resource<R: Resource, V: ToGodot>(
        &mut self,
        property: &str,
        value: impl Fn(&R) -> V + Send + 'static,
    ) -> &mut Self;
}

impl BindPropertyExt for EntityCommands<'_> {
    fn bind_property<C: Component, V: ToGodot>(
        &mut self,
        property: &str,
        value: impl Fn(&C) -> V + Send + 'static,
    ) -> &mut Self {
        self.bind_property_from(self.id(), property, value)
    }

    fn bind_property_from<C: Component, V: ToGodot>(
        &mut self,
        source: Entity,
        property: &str,
        value: impl Fn(&C) -> V + Send + 'static,
    ) -> &mut Self {
        bind(self, Source::Entity(source), property, value);
        self
    }

    fn bind_resource<R: Resource, V: ToGodot>(
        &mut self,
        property: &str,
        value: impl Fn(&R) -> V + Send + 'static,
    ) -> &mut Self {
        bind(self, Source::Resource, property, value);
        self
    }
}

fn bind<C: Component, V: ToGodot>(
    target: &mut EntityCommands,
    source: Source,
    property: &str,
    value: impl Fn(&C) -> V + Send + 'static,
) {
    let (entity, property) = (target.id(), property.to_owned());
    target.commands().queue(move |world: &mut World| {
        if !world.contains_non_send::<Bindings>() {
            let consequence = format!("`{property}` cannot be bound to `{}`", type_name::<C>());
            return report::missing_plugin(consequence, "PropertySyncPlugin");
        }
        let request = Request {
            target: entity,
            property,
            source,
            component: registry::watch::<C>(world),
            source_name: type_name::<C>(),
            value: Box::new(move |source| Some(value(source.get()?).to_variant())),
        };
        registry::request(world, request);
    });
}
