//! The model of `BevyComponents`.

use syn::{DeriveInput, Error, Field, Ident, Result, spanned::Spanned};

use super::{Component, Link, fields, first_field};
use crate::attr::{Attrs, Place, Require};

pub struct HandWritten<'a> {
    pub name: &'a Ident,
    pub components: Vec<Component>,
    pub sources: Vec<Source<'a>>,
}

/// A field of the class.
pub struct Source<'a> {
    pub name: &'a Ident,
    pub field: &'a Field,
    pub attrs: Attrs,
}

pub fn hand_written(input: &DeriveInput) -> Result<HandWritten<'_>> {
    let mut sources = Vec::new();
    let mut components = Vec::new();
    for field in fields(input, "BevyComponents")? {
        let Some(name) = &field.ident else {
            let message = "a Godot class needs named fields; name this one";
            return Err(Error::new_spanned(field, message));
        };
        let attrs = Attrs::read(&field.attrs, Place::ClassField)?;
        if let Some(component) = &attrs.component {
            let link = Link {
                member: first_field(component.value.span()),
                source: name.clone(),
                route: attrs.route.clone(),
            };
            components.push(Component::newtype(component.value.clone(), link));
        }
        sources.push(Source { name, field, attrs });
    }

    for require in Attrs::read(&input.attrs, Place::Class)?.requires {
        let (path, pairs) = match require {
            Require::Copied(path, pairs) => (path, pairs),
            Require::Marker(path) | Require::Newtype(_, path, _) | Require::Group(_, path, _) => {
                (path, Vec::new())
            }
        };
        let links = pairs.into_iter().map(|(member, source)| {
            let Some(known) = sources.iter().find(|it| *it.name == source) else {
                let message = format!(
                    "`{}` has no field `{source}`; write `component_field: class_field`",
                    input.ident
                );
                return Err(Error::new(source.span(), message));
            };
            let route = known.attrs.route.clone();
            Ok(Link {
                member,
                source,
                route,
            })
        });
        components.push(Component::from_default(path, links.collect::<Result<_>>()?));
    }
    Ok(HandWritten {
        name: &input.ident,
        components,
        sources,
    })
}
