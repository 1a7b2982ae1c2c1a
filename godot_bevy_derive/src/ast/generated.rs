//! The model of `GodotNode`.

use proc_macro2::Span;
use quote::format_ident;
use syn::{
    Attribute, DeriveInput, Error, Ident, Member, Path, Result, Type, Visibility, ext::IdentExt,
    parse_quote, spanned::Spanned,
};

use super::{Component, Link, fields, first_field};
use crate::attr::{Attrs, Place, Require};

pub struct Generated {
    pub name: Ident,
    pub base: Ident,
    pub visibility: Visibility,
    /// The deriving component, and then its companions.
    pub components: Vec<Component>,
    pub properties: Vec<Property>,
}

pub struct Property {
    /// As Godot knows it.
    pub name: String,
    pub span: Span,
    /// The class's field that stores it.
    pub field: Ident,
    /// The type in `as`, or else that of the component's field.
    pub declared_type: Type,
    pub component: Path,
    pub member: Member,
    pub group: Option<String>,
    pub docs: Vec<Attribute>,
    pub attrs: Attrs,
}

pub fn generated(input: &DeriveInput) -> Result<Generated> {
    let fields = fields(input, "GodotNode")?;
    let attrs = Attrs::read(&input.attrs, Place::Component)?;
    let mut class = Generated {
        name: class_name(input),
        base: attrs
            .base
            .map_or_else(|| format_ident!("Node"), |it| it.value),
        visibility: input.vis.clone(),
        components: Vec::new(),
        properties: Vec::new(),
    };

    let path = Path::from(input.ident.clone());
    let mut links = Vec::new();
    for (field, member) in fields.iter().zip(fields.members()) {
        let mut attrs = Attrs::read(&field.attrs, Place::ComponentField)?;
        if !attrs.is_exported {
            if let Some(key) = attrs.keys.first() {
                let message = format!("`{key}` needs a property to apply to; add `export`");
                return Err(Error::new(key.span(), message));
            }
            continue;
        }
        let name = match &member {
            Member::Named(name) => name.clone(),
            Member::Unnamed(it) => format_ident!("value{}", it.index, span = field.ty.span()),
        };
        let declared_type = attrs
            .property_type
            .take()
            .map_or(field.ty.clone(), |it| it.value);
        let mut property = Property::new(&name, declared_type, &path, member, attrs);
        if property.docs.is_empty() {
            let docs = field.attrs.iter().filter(|it| it.path().is_ident("doc"));
            property.docs = docs.cloned().collect();
        }
        links.push(class.add(property));
    }
    class.components.push(Component {
        path,
        is_complete: links.len() == fields.len(),
        links,
    });

    for require in attrs.requires {
        let companion = class.companion(require)?;
        class.components.push(companion);
    }
    Ok(class)
}

/// Gives the default name if the attributes cannot be read.
pub fn class_name(input: &DeriveInput) -> Ident {
    let attrs = Attrs::read(&input.attrs, Place::Component).unwrap_or_default();
    let default = || format_ident!("{}BevyComponent", input.ident, span = Span::call_site());
    attrs.class_name.map_or_else(default, |it| it.value)
}

impl Generated {
    fn companion(&mut self, require: Require) -> Result<Component> {
        Ok(match require {
            Require::Marker(path) | Require::Copied(path, _) => {
                Component::from_default(path, Vec::new())
            }
            Require::Newtype(name, path, attrs) => {
                let property =
                    Property::of_companion(&name, &path, first_field(path.span()), *attrs)?;
                Component::newtype(path, self.add(property))
            }
            Require::Group(group, path, fields) => {
                let mut links = Vec::new();
                for (name, attrs) in fields {
                    let mut property =
                        Property::of_companion(&name, &path, name.clone().into(), attrs)?;
                    property.group = Some(group.unraw().to_string());
                    links.push(self.add(property));
                }
                Component::from_default(path, links)
            }
        })
    }

    fn add(&mut self, property: Property) -> Link {
        let link = Link {
            member: property.member.clone(),
            source: property.field.clone(),
            route: property.attrs.route.clone(),
        };
        self.properties.push(property);
        link
    }
}

impl Property {
    fn new(
        name: &Ident,
        declared_type: Type,
        component: &Path,
        member: Member,
        attrs: Attrs,
    ) -> Self {
        let plain_name = name.unraw().to_string();
        // gdext cannot make accessors for a raw identifier.
        let suffix = if *name == plain_name { "" } else { "_" };
        let description = attrs.description.iter().map(|it| &it.value);
        Self {
            field: format_ident!("{plain_name}{suffix}"),
            name: plain_name,
            span: name.span(),
            declared_type,
            component: component.clone(),
            member,
            group: None,
            docs: description
                .map(|text| parse_quote!(#[doc = #text]))
                .collect(),
            attrs,
        }
    }

    fn of_companion(
        name: &Ident,
        component: &Path,
        member: Member,
        mut attrs: Attrs,
    ) -> Result<Self> {
        match attrs.property_type.take() {
            Some(declared) => Ok(Self::new(name, declared.value, component, member, attrs)),
            None => {
                let message =
                    format!("the type of `{name}` cannot be seen from here; add `as = Type`");
                Err(Error::new(name.span(), message))
            }
        }
    }
}
