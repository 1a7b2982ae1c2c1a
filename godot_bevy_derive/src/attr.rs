//! The syntax of `#[gdbevy(…)]`, and which keys each place takes.

use proc_macro2::Span;
use syn::{
    Attribute, Error, Expr, ExprPath, Ident, LitStr, Member, Path, Result, Token, Type, braced,
    ext::IdentExt,
    parenthesized,
    parse::{Parse, ParseStream},
    token,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// A struct that derives `GodotNode`.
    Component,
    ComponentField,
    /// A property inside `GodotNode`'s `require`.
    Companion,
    /// A struct that derives `BevyComponents`.
    Class,
    ClassField,
    Carrier,
    CarrierField,
}

impl Place {
    fn keys(self) -> Vec<&'static str> {
        const LIVE: &[&str] = &["sync", "with", "into"];
        const PROPERTY: &[&str] = &["as", "default", "hint", "hint_string", "description"];
        match self {
            Self::Component => vec!["base", "class_name", "require"],
            Self::ComponentField => [&["export"], LIVE, PROPERTY].concat(),
            Self::Companion => [LIVE, PROPERTY].concat(),
            Self::Class => vec!["require"],
            Self::ClassField => [&["component"], LIVE].concat(),
            Self::Carrier => vec!["target"],
            Self::CarrierField => vec![],
        }
    }

    fn refuse(self, key: &Ident) -> Error {
        let message = match self {
            Self::Carrier | Self::CarrierField if key == "sync" => {
                "a carrier is freed once it is attached, so it cannot `sync`; \
                 derive `BevyComponents` for a node that stays"
                    .to_owned()
            }
            Self::CarrierField => "a carrier's fields take no keys; \
                 convert them in `impl From<&Carrier>`"
                .to_owned(),
            _ => format!(
                "unknown key `{key}`; use one of `{}`",
                self.keys().join("`, `")
            ),
        };
        Error::new(key.span(), message)
    }
}

/// A value, and where its key was written.
#[derive(Clone)]
pub struct Key<T> {
    pub span: Span,
    pub value: T,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    TwoWay,
    ToGodot,
}

impl Parse for Direction {
    fn parse(input: ParseStream) -> Result<Self> {
        let span = input.span();
        match input.parse::<Ident>() {
            Ok(word) if word == "two_way" => Ok(Self::TwoWay),
            Ok(word) if word == "to_godot" => Ok(Self::ToGodot),
            _ => Err(Error::new(
                span,
                "write `sync = two_way` or `sync = to_godot`",
            )),
        }
    }
}

/// How a value travels between a property and a component's field.
#[derive(Clone, Default)]
pub struct Route {
    pub sync: Option<Key<Direction>>,
    pub with: Option<Key<ExprPath>>,
    pub into: Option<Key<ExprPath>>,
}

#[derive(Default)]
pub struct Attrs {
    /// Every key, in the order written.
    pub keys: Vec<Ident>,
    pub base: Option<Key<Ident>>,
    pub class_name: Option<Key<Ident>>,
    pub requires: Vec<Require>,
    pub target: Option<Key<Type>>,
    pub component: Option<Key<Path>>,
    pub is_exported: bool,
    pub route: Route,
    pub property_type: Option<Key<Type>>,
    pub default: Option<Key<Expr>>,
    pub hint: Option<Key<Ident>>,
    pub hint_string: Option<Key<Expr>>,
    pub description: Option<Key<LitStr>>,
}

/// One component inside `require(…)`.
pub enum Require {
    /// `Marker`
    Marker(Path),
    /// `speed: Speed, as = f32`
    Newtype(Ident, Path, Box<Attrs>),
    /// `stats: Stats { health(as = i32) }`
    Group(Ident, Path, Vec<(Ident, Attrs)>),
    /// `Stats { health: max_health }`
    Copied(Path, Vec<(Member, Ident)>),
}

impl Attrs {
    pub fn read(attributes: &[Attribute], place: Place) -> Result<Self> {
        let mut attrs = Self::default();
        for attribute in attributes.iter().filter(|it| it.path().is_ident("gdbevy")) {
            attribute.parse_args_with(|input: ParseStream| attrs.read_keys(input, place))?;
        }
        Ok(attrs)
    }

    fn of_companion(input: ParseStream) -> Result<Self> {
        let mut attrs = Self::default();
        attrs.read_keys(input, Place::Companion)?;
        Ok(attrs)
    }

    fn read_keys(&mut self, input: ParseStream, place: Place) -> Result<()> {
        comma_separated(input, |input| {
            let key = input.call(Ident::parse_any)?;
            let name = key.to_string();
            if !place.keys().contains(&name.as_str()) {
                return Err(place.refuse(&key));
            }
            if name != "require" && self.keys.contains(&key) {
                let message = format!("`{key}` is given twice; remove one");
                return Err(Error::new(key.span(), message));
            }
            match name.as_str() {
                "base" => self.base = value(input, &key)?,
                "class_name" => self.class_name = value(input, &key)?,
                "target" => self.target = value(input, &key)?,
                "component" => self.component = value(input, &key)?,
                "export" => self.is_exported = true,
                "sync" => self.route.sync = value(input, &key)?,
                "with" => self.route.with = value(input, &key)?,
                "into" => self.route.into = value(input, &key)?,
                "as" => self.property_type = value(input, &key)?,
                "default" => self.default = value(input, &key)?,
                "hint" => self.hint = value(input, &key)?,
                "hint_string" => self.hint_string = value(input, &key)?,
                "description" => self.description = value(input, &key)?,
                _require => {
                    let list;
                    parenthesized!(list in input);
                    self.requires
                        .extend(comma_separated(&list, |it| Require::read(it, place))?);
                }
            }
            self.keys.push(key);
            Ok(())
        })?;
        Ok(())
    }
}

impl Require {
    fn read(input: ParseStream, place: Place) -> Result<Self> {
        if input.peek(Ident::peek_any) && input.peek2(Token![=]) {
            let key = input.call(Ident::parse_any)?;
            let remedy = match place {
                Place::Component => "for a newtype, write `require(name: Newtype, as = Type, …)`",
                _ => "put live keys on the field that the value comes from",
            };
            let message = format!("a marker has no value, so it takes no `{key}`; {remedy}");
            return Err(Error::new(key.span(), message));
        }
        let is_named = input.peek2(Token![:]) && !input.peek2(Token![::]);
        match (is_named, place) {
            (true, Place::Component) => Self::read_exported(input),
            (true, _) => Err(input.error(
                "`BevyComponents` adds no properties; write `require(Component { field: source })`, \
                 or put `component = Newtype` on a field",
            )),
            (false, _) => Self::read_unnamed(input, place),
        }
    }

    fn read_exported(input: ParseStream) -> Result<Self> {
        let name = input.parse()?;
        input.parse::<Token![:]>()?;
        let path = input.parse()?;
        if !input.peek(token::Brace) {
            input.parse::<Option<Token![,]>>()?;
            return Ok(Self::Newtype(
                name,
                path,
                Box::new(Attrs::of_companion(input)?),
            ));
        }
        let fields;
        braced!(fields in input);
        let fields = comma_separated(&fields, |input| {
            let field = input.parse()?;
            if !input.peek(token::Paren) {
                return Ok((field, Attrs::default()));
            }
            let keys;
            parenthesized!(keys in input);
            Ok((field, Attrs::of_companion(&keys)?))
        })?;
        Ok(Self::Group(name, path, fields))
    }

    fn read_unnamed(input: ParseStream, place: Place) -> Result<Self> {
        let path = input.parse()?;
        if !input.peek(token::Brace) {
            return Ok(Self::Marker(path));
        }
        if place == Place::Component {
            let remedy =
                "name the Inspector group: `require(group: Component { field(as = Type) })`";
            return Err(Error::new_spanned(path, remedy));
        }
        let fields;
        braced!(fields in input);
        let fields = comma_separated(&fields, |input| match input.parse()? {
            Member::Named(name) if !input.peek(Token![:]) => Ok((name.clone().into(), name)),
            member => {
                input.parse::<Token![:]>()?;
                Ok((member, input.parse()?))
            }
        })?;
        Ok(Self::Copied(path, fields))
    }
}

fn value<T: Parse>(input: ParseStream, key: &Ident) -> Result<Option<Key<T>>> {
    let span = key.span();
    if input.parse::<Token![=]>().is_err() {
        return Err(Error::new(
            span,
            format!("`{key}` needs a value: `{key} = …`"),
        ));
    }
    input.parse().map(|value| Some(Key { span, value }))
}

fn comma_separated<T>(
    input: ParseStream,
    mut item: impl FnMut(ParseStream) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    while !input.is_empty() {
        items.push(item(input)?);
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(items)
}
