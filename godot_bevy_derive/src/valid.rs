//! The rules that span several keys. Those about types are trait bounds in the other crates.

use proc_macro2::{Span, TokenTree};
use quote::ToTokens;
use syn::{Error, Field, Meta, Result, spanned::Spanned};

use crate::{
    ast::{Component, Generated, HandWritten, Link},
    attr::Route,
    paths,
};

pub fn generated(class: &Generated) -> Result<()> {
    components(&class.components)?;
    if class.components[0].path.is_ident(&class.name) {
        return refuse(
            class.name.span(),
            "the class needs another name than its component",
        );
    }
    if let Some((_, twin)) = first_repeat(&class.properties, |it| it.name.clone()) {
        let message = format!(
            "the class already has a property `{}`; rename one",
            twin.name
        );
        return refuse(twin.span, message);
    }
    for attrs in class.properties.iter().map(|it| &it.attrs) {
        if let (Some(hint_string), None) = (&attrs.hint_string, &attrs.hint) {
            return refuse(
                hint_string.span,
                "`hint_string` needs a hint; add `hint = NAME`",
            );
        }
    }
    Ok(())
}

pub fn hand_written(class: &HandWritten) -> Result<()> {
    for source in &class.sources {
        let name = source.name;
        let mut uses = links(&class.components).filter(|link| link.source == *name);
        if let (None, Some(key)) = (uses.next(), source.attrs.keys.first()) {
            let message = format!(
                "`{key}` does nothing, because no component is made from `{name}`; \
                 add `component = Newtype`, or list the field in `require(Component {{ … }})`"
            );
            return refuse(key.span(), message);
        }
        if let Some(sync) = &source.attrs.route.sync {
            if let Some(second) = uses.next() {
                let message = format!(
                    "`{name}` is live, so it can have only one destination; \
                     remove this one, or remove `sync`"
                );
                return refuse(second.source.span(), message);
            }
            plain_property(source.field, sync.span)?;
        }
    }
    components(&class.components)
}

fn components(components: &[Component]) -> Result<()> {
    if let Some((_, twin)) = first_repeat(components, |it| it.path.to_token_stream().to_string()) {
        let message = "this component is built twice; list all its fields in one mapping";
        return Err(Error::new_spanned(&twin.path, message));
    }
    for component in components {
        let member = |link: &Link| link.member.to_token_stream().to_string();
        if let Some((first, twin)) = first_repeat(&component.links, member) {
            let is_live = first.route.sync.is_some() || twin.route.sync.is_some();
            let kind = if is_live { "live field" } else { "field" };
            let message = format!(
                "another mapping also writes the {kind} `{}`; remove one",
                member(twin)
            );
            return refuse(twin.member.span(), message);
        }
    }
    links(components).try_for_each(|link| route(&link.route))
}

fn route(Route { sync, with, into }: &Route) -> Result<()> {
    match (sync, with, into) {
        (None, _, Some(into)) => refuse(
            into.span,
            "`into` is used only to publish a live field; add `sync = two_way` or \
             `sync = to_godot`, or remove `into`",
        ),
        (Some(_), Some(with), None) => refuse(
            with.span,
            "a live field with `with` must also convert back; add `into = path`",
        ),
        (Some(sync), ..) if !paths::has_feature("property_sync") => refuse(
            sync.span,
            "`sync` needs the crate `godot_bevy_property_sync`; add it to Cargo.toml",
        ),
        _ => Ok(()),
    }
}

/// Live sync reads and writes the field itself, so it would bypass a getter or a setter.
fn plain_property(field: &Field, sync: Span) -> Result<()> {
    let named = |name| {
        field
            .attrs
            .iter()
            .filter(move |it| it.path().is_ident(name))
    };
    if named("export").chain(named("var")).next().is_none() {
        return refuse(
            sync,
            "a live field must be a property; add `#[export]` or `#[var]`",
        );
    }
    for attribute in named("var") {
        let Meta::List(list) = &attribute.meta else {
            continue;
        };
        let tokens: Vec<_> = list.tokens.clone().into_iter().collect();
        let is_comma = |token: &TokenTree| token.to_string() == ",";
        for key in tokens.split(is_comma).filter_map(<[_]>::first) {
            if ["get", "set", "no_get", "no_set"].contains(&key.to_string().as_str()) {
                let message = format!(
                    "a live field must be a plain stored property; remove `{key}`, \
                     or sync a separate `#[export]` field"
                );
                return refuse(key.span(), message);
            }
        }
    }
    Ok(())
}

fn links(components: &[Component]) -> impl Iterator<Item = &Link> {
    components.iter().flat_map(|component| &component.links)
}

/// The first item whose key has occurred before, after the earlier one.
fn first_repeat<T>(items: &[T], key: impl Fn(&T) -> String) -> Option<(&T, &T)> {
    items.iter().enumerate().find_map(|(position, item)| {
        let earlier = items[..position].iter().find(|it| key(it) == key(item))?;
        Some((earlier, item))
    })
}

fn refuse(span: Span, message: impl std::fmt::Display) -> Result<()> {
    Err(Error::new(span, message))
}
