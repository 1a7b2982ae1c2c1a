//! What the sprites or meshes of one batch have in common.

use std::{cell::OnceCell, rc::Rc};

use bevy_math::Vec3;
use godot::{
    classes::{
        BaseMaterial3D, Material, Mesh, MultiMeshInstance2D, MultiMeshInstance3D,
        StandardMaterial3D, Texture2D,
        base_material_3d::Flags,
        canvas_item::{TextureFilter, TextureRepeat},
    },
    prelude::*,
};

use super::{atlas::AtlasPage, shader::BatchMaterial};

#[derive(PartialEq)]
pub(crate) enum Style {
    Sprite(SpriteStyle),
    /// Mirrored copies need a batch of their own, whose node is mirrored too. Otherwise Godot would
    /// cull their front faces.
    Mesh(Rc<MeshStyle>, bool),
}

impl Style {
    /// Only styles of one layer have to be drawn in order.
    pub fn shares_layer(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Sprite(a), Self::Sprite(b)) => {
                (a.z_index, a.is_z_relative) == (b.z_index, b.is_z_relative)
            }
            (Self::Mesh(a, _), Self::Mesh(b, _)) => a == b,
            _ => false,
        }
    }
}

#[derive(PartialEq)]
pub(crate) struct SpriteStyle {
    pub texture: Gd<Texture2D>,
    /// Where `texture` is from, if it is ours.
    pub page: Option<Rc<AtlasPage>>,
    pub material: Rc<BatchMaterial>,
    pub parameters: Vec<(StringName, Variant)>,
    pub z_index: i32,
    pub is_z_relative: bool,
    pub light_mask: i32,
    pub visibility_layer: u32,
    pub filter: TextureFilter,
    pub repeat: TextureRepeat,
}

impl SpriteStyle {
    /// Sets only what `old` has otherwise, because y-sorted batches change hands in every frame.
    pub fn apply(&self, node: &mut MultiMeshInstance2D, old: Option<&Self>) {
        node.set_texture(&self.texture);
        if old.is_none_or(|it| it.material != self.material) {
            node.set_material(&self.material.adapted);
        }
        for (name, _) in old.into_iter().flat_map(|it| &it.parameters) {
            node.set_instance_shader_parameter(name, &Variant::nil());
        }
        for (name, value) in &self.parameters {
            node.set_instance_shader_parameter(name, value);
        }
        let rest = |it: &Self| (it.light_mask, it.visibility_layer, it.filter, it.repeat);
        if old.map(rest) != Some(rest(self)) {
            node.set_z_index(self.z_index);
            node.set_z_as_relative(self.is_z_relative);
            node.set_light_mask(self.light_mask);
            node.set_visibility_layer(self.visibility_layer);
            node.set_texture_filter(self.filter);
            node.set_texture_repeat(self.repeat);
        }
    }
}

pub(crate) struct MeshStyle {
    mesh: Gd<Mesh>,
    /// How far the mesh extends from its origin.
    pub reach: Vec3,
    properties: Vec<(&'static str, Variant)>,
    parameters: Vec<(StringName, Variant)>,
    /// The mesh and the `material_override`, made to heed each copy's colour.
    tintable: OnceCell<(Gd<Mesh>, Option<Gd<Material>>)>,
}

impl PartialEq for MeshStyle {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl MeshStyle {
    pub fn new(
        mesh: Gd<Mesh>,
        reach: Vec3,
        properties: Vec<(&'static str, Variant)>,
        parameters: Vec<(StringName, Variant)>,
    ) -> Rc<Self> {
        Rc::new(Self {
            mesh,
            reach,
            properties,
            parameters,
            tintable: OnceCell::new(),
        })
    }

    /// Returns the mesh to draw.
    pub fn apply(&self, node: &mut MultiMeshInstance3D, is_tinted: bool) -> Gd<Mesh> {
        for (name, value) in &self.properties {
            node.set(*name, value);
        }
        for (name, value) in &self.parameters {
            node.set_instance_shader_parameter(name, value);
        }
        if !is_tinted {
            return self.mesh.clone();
        }
        let (mesh, material) = self
            .tintable
            .get_or_init(|| match node.get_material_override() {
                Some(material) => (self.mesh.clone(), Some(tintable(Some(material)))),
                None => {
                    let mut mesh = self.mesh.duplicate_resource();
                    for surface in 0..mesh.get_surface_count() {
                        mesh.surface_set_material(
                            surface,
                            &tintable(self.mesh.surface_get_material(surface)),
                        );
                    }
                    (mesh, None)
                }
            });
        node.set_material_override(material.as_ref());
        mesh.clone()
    }
}

/// A shader reads the tint as `COLOR` if it wants it.
fn tintable(material: Option<Gd<Material>>) -> Gd<Material> {
    let mut copy = match material.map(Gd::try_cast::<BaseMaterial3D>) {
        Some(Ok(it)) if it.get_flag(Flags::ALBEDO_FROM_VERTEX_COLOR) => return it.upcast(),
        Some(Ok(material)) => material.duplicate_resource(),
        Some(Err(shader)) => return shader,
        None => {
            // As Godot draws a surface that has no material.
            let mut plain = StandardMaterial3D::new_gd();
            plain.set_albedo(Color::from_rgb(0.6, 0.6, 0.6).linear_to_srgb());
            plain.set_roughness(0.8);
            plain.set_metallic(0.2);
            plain.upcast()
        }
    };
    copy.set_flag(Flags::ALBEDO_FROM_VERTEX_COLOR, true);
    copy.set_flag(Flags::SRGB_VERTEX_COLOR, true);
    copy.upcast()
}
