//! What the editor and the game say to each other.
//!
//! The editor asks for what it shows, and the game answers once. So a hidden tab costs nothing, and
//! either side can be restarted without the other's knowing.

use std::collections::BTreeMap;

use godot::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The prefix by which Godot's debugger routes our messages.
pub const CAPTURE: &str = "bevy";
pub const REQUEST: &str = "bevy:request";
pub const REPLY: &str = "bevy:reply";

/// How many children of one row are listed at a time.
pub const PAGE: usize = 200;

#[derive(Serialize, Deserialize, Debug, Default, Clone, PartialEq)]
pub struct Request {
    pub view: View,
    pub edits: Vec<Edit>,
}

#[derive(Serialize, Deserialize, Debug, Default, Clone, PartialEq)]
pub struct View {
    /// The instance id of a `BevyApp`. With none, the first app answers.
    pub app: Option<i64>,
    pub search: String,
    /// The rows that are expanded, each with the position of the first child to list.
    pub open: BTreeMap<Key, usize>,
    /// An entity's bits.
    pub selected: Option<u64>,
}

#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Folder(Folder),
    Entity(u64),
}

#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Folder {
    Nodes,
    Entities,
    Resources,
    Machinery,
    Matches,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Edit {
    pub place: Place,
    /// The one axis of a vector that the user has changed.
    pub axis: Option<usize>,
    pub value: Value,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub entity: u64,
    /// The index of a `ComponentId`.
    pub component: usize,
    pub path: Vec<Step>,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq, Eq, Hash)]
pub enum Step {
    Field(String),
    Position(usize),
    Element(usize),
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub enum Value {
    Bool(bool),
    /// Of 32 bits at most, so Godot's spinner, which holds a float, keeps it exact.
    Int(i64),
    /// A wider integer, in decimal.
    Digits(String),
    Float(f64),
    Text(String),
    Vector(Vec<f64>),
    /// Euler angles in degrees, in Godot's default order.
    Rotation([f64; 3]),
    Choice {
        variants: Vec<String>,
        chosen: usize,
    },
    /// What cannot be edited.
    Shown(String),
    /// A struct, whose fields follow.
    Heading,
}

#[derive(Serialize, Deserialize, Debug, Default, Clone, PartialEq)]
pub struct Reply {
    /// Every app's id and path.
    pub apps: Vec<(i64, String)>,
    /// The one that answers.
    pub app: Option<i64>,
    pub rows: Vec<Row>,
    /// `None` if no entity is selected, or it has gone.
    pub details: Option<Details>,
    pub refusals: Vec<String>,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Row {
    pub key: Key,
    pub name: String,
    pub class: String,
    pub child_count: usize,
    /// The position of the first of `children`.
    pub first: usize,
    pub children: Vec<Row>,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Details {
    pub entity: u64,
    pub title: String,
    pub components: Vec<ComponentView>,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct ComponentView {
    pub id: usize,
    pub name: String,
    /// Why it has no fields, or why they cannot be edited.
    pub note: String,
    pub is_editable: bool,
    pub fields: Vec<Field>,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Field {
    pub path: Vec<Step>,
    pub value: Value,
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Field(name) => f.write_str(name),
            Self::Position(index) => write!(f, "{index}"),
            Self::Element(index) => write!(f, "[{index}]"),
        }
    }
}

/// The data of a debugger message.
pub fn encode(message: &impl Serialize) -> VarArray {
    let bytes = postcard::to_stdvec(message).expect("messages are plain data");
    varray![&PackedByteArray::from(bytes)]
}

/// `None` if the other side has loaded another version of this crate.
pub fn decode<T: DeserializeOwned>(data: &VarArray) -> Option<T> {
    let bytes: PackedByteArray = data.get(0)?.try_to().ok()?;
    postcard::from_bytes(bytes.as_slice()).ok()
}
