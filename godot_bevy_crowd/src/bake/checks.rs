//! Refuses whatever would make a baked copy look or behave differently from the nodes.

use bevy_ecs::prelude::*;
use godot::{
    classes::{ClassDb, class_db::ApiType, object::ConnectFlags},
    obj::EngineBitfield,
    prelude::*,
    register::info::PropertyUsageFlags,
};
use godot_bevy_core::Treatment;

use super::{Refusal, children_of};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Obstacle {
    #[error("is of a class that needs a real node; take it out, or spawn a `GodotScene`")]
    Class,
    #[error("has no place; make it a Node2D or a Node3D")]
    Root,
    #[error("has a script; move its work into a system, or spawn a `GodotScene`")]
    Script,
    #[error("has components of its own; move them to the root, since a copy is one entity")]
    Mappings,
    #[error("is a carrier, so it must be an empty child of the root")]
    Carrier,
    #[error("does not move with its parent; put it under a node of its own dimension")]
    Dimension,
    #[error("has a connection of its signal `{0}`; do that work in an observer")]
    Connection(String),
    #[error("has `{0}` set, which needs a real node; reset it, or spawn a `GodotScene`")]
    Property(String),
    #[error("has a {0}; use a circle, a rectangle, a sphere, a box or a capsule")]
    Shape(String),
    #[error("has a {0}, which cannot be drawn in a batch; use a plain texture")]
    Texture(String),
    #[error("has a normal map, which Godot does not turn with each copy; take that out")]
    NormalMap,
    #[error("clips its filter, which needs an unchanging texture and no shader; pad the region")]
    FilterClip,
    #[error("has a shader that reads `{0}`, which a batch does not have")]
    ShaderInput(&'static str),
}

const CLASSES_2D: &[&str] = &[
    "Node2D",
    "Marker2D",
    "Sprite2D",
    "AnimatedSprite2D",
    "Area2D",
    "CollisionShape2D",
];
const CLASSES_3D: &[&str] = &[
    "Node3D",
    "Marker3D",
    "MeshInstance3D",
    "Area3D",
    "CollisionShape3D",
];

/// The properties that are baked, or that change nothing for a node of these classes with no script.
const UNDERSTOOD: &str = "
    editor_description unique_name_in_owner process_priority process_physics_priority
    auto_translate_mode physics_interpolation_mode visible gizmo_extents
    position rotation scale skew modulate self_modulate show_behind_parent light_mask
    visibility_layer z_index z_as_relative y_sort_enabled texture_filter texture_repeat material
    use_parent_material texture centered offset flip_h flip_v hframes vframes frame region_enabled
    region_rect region_filter_clip_enabled sprite_frames animation autoplay frame_progress speed_scale
    transform rotation_edit_mode rotation_order mesh skeleton layers sorting_offset
    sorting_use_aabb_center material_override material_overlay transparency cast_shadow
    extra_cull_margin custom_aabb lod_bias ignore_occlusion_culling gi_mode gi_lightmap_texel_scale
    collision_layer collision_mask collision_priority monitoring monitorable priority input_pickable
    input_ray_pickable shape disabled one_way_collision one_way_collision_margin debug_color debug_fill
";

pub(super) fn check_scene(world: &mut World, root: &Gd<Node>) -> Result<(), Refusal> {
    let (own, foreign) = match root.is_class("Node3D") {
        true => (CLASSES_3D, CLASSES_2D),
        false => (CLASSES_2D, CLASSES_3D),
    };
    // Each comes with whether its parent has a place.
    let mut unvisited = vec![(root.clone(), true)];
    while let Some((node, is_placed)) = unvisited.pop() {
        let (class, children) = (engine_class(&node), children_of::<Node>(&node));
        let (is_root, is_ours) = (node == *root, node.get_class() != GString::from(&class));
        let has_place = own.contains(&class.as_str());
        let obstacle = match Treatment::of(world, &node) {
            _ if node.get_script().is_some() => Some(Obstacle::Script),
            Treatment::Claimed
                if children.is_empty() && node.get_parent().as_ref() == Some(root) =>
            {
                continue;
            }
            Treatment::Claimed => Some(Obstacle::Carrier),
            Treatment::Mapped if !is_root => Some(Obstacle::Mappings),
            Treatment::Mirrored | Treatment::Ignored if is_ours => Some(Obstacle::Class),
            _ if is_root && class == "Node" => Some(Obstacle::Root),
            _ if foreign.contains(&class.as_str()) || (has_place && !is_placed) => {
                Some(Obstacle::Dimension)
            }
            _ if !has_place && class != "Node" => Some(Obstacle::Class),
            _ => changed_property(&node, &class, is_root)
                .map(Obstacle::Property)
                .or_else(|| connected_signal(&node).map(Obstacle::Connection)),
        };
        if let Some(obstacle) = obstacle {
            return Err(Refusal(node, obstacle));
        }
        unvisited.extend(children.into_iter().rev().map(|it| (it, has_place)));
    }
    Ok(())
}

/// The node's class, or the engine's class that it is based on.
fn engine_class(node: &Node) -> String {
    let (classes, mut class) = (ClassDb::singleton(), StringName::from(&node.get_class()));
    while classes.class_get_api_type(&class) == ApiType::EXTENSION {
        class = classes.get_parent_class(&class);
    }
    class.to_string()
}

fn changed_property(node: &Node, class: &str, is_root: bool) -> Option<String> {
    let classes = ClassDb::singleton();
    let stored = classes.class_get_property_list(class);
    let stored = stored.iter_shared().filter_map(|property| {
        let usage = property.at("usage").to::<i64>().cast_unsigned();
        (usage & PropertyUsageFlags::STORAGE.ord() != 0).then(|| property.at("name").to_string())
    });
    let is_understood = |name: &String| {
        // A `Transform` has no skew, and a root's parent is not known yet.
        !(is_root && ["skew", "use_parent_material", "show_behind_parent"].contains(&name.as_str()))
            && UNDERSTOOD.split_whitespace().any(|it| it == name)
    };
    let is_changed = |name: &String| {
        let (value, default) = (
            node.get(name),
            classes.class_get_property_default_value(class, name),
        );
        value != default && (value.booleanize() || default.booleanize())
    };
    let own = node.get_property_list();
    let own = own.iter_shared().map(|it| it.at("name").to_string());
    let blend_shapes =
        own.filter(|it| it.starts_with("blend_shapes/") && node.get(it).booleanize());
    (stored
        .filter(|it| !is_understood(it) && is_changed(it))
        .chain(blend_shapes))
    .next()
}

/// One that was connected in the editor.
fn connected_signal(node: &Node) -> Option<String> {
    let signals = node.get_signal_list();
    let mut names = signals.iter_shared().map(|it| it.at("name").to_string());
    names.find(|name| {
        let connections = node.get_signal_connection_list(name);
        let mut flags = connections
            .iter_shared()
            .map(|it| it.at("flags").to::<i64>().cast_unsigned());
        flags.any(|it| it & ConnectFlags::PERSIST.ord() != 0)
    })
}
