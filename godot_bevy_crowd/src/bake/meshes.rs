//! Bakes the meshes of a 3D scene.

use std::rc::Rc;

use bevy_math::{Affine3A, Mat3A, Mat4, Vec2, Vec3, Vec4};
use godot::{
    classes::{ArrayMesh, Mesh, MeshInstance3D, mesh::ArrayType},
    obj::IndexEnum,
    prelude::*,
};
use godot_bevy_core::{IntoBevy, IntoGodot};

use super::{Figure, Part, Pose, children_of, instance_parameters};
use crate::{
    draw::{MeshStyle, Style},
    touch::affine_3d,
};

/// A `MultiMeshInstance3D` has these too.
const COPIED: &[&str] = &[
    "layers",
    "sorting_offset",
    "sorting_use_aabb_center",
    "material_override",
    "material_overlay",
    "transparency",
    "cast_shadow",
    "extra_cull_margin",
    "lod_bias",
    "ignore_occlusion_culling",
    "gi_mode",
];

pub(super) fn bake(root: Gd<Node3D>) -> Figure {
    let (mut figure, mut unvisited) = (Figure::default(), vec![(root, Affine3A::IDENTITY)]);
    while let Some((node, place)) = unvisited.pop() {
        let children = children_of::<Node3D>(&node).into_iter().rev();
        let shown = children.filter(|it| it.is_visible());
        unvisited.extend(shown.map(|it| (it.clone(), place * affine_3d(it.get_transform()))));
        if let Ok(node) = node.try_cast::<MeshInstance3D>()
            && let Some(mesh) = node.get_mesh()
        {
            add_part(&mut figure, &node, mesh, place);
        }
    }
    figure
}

fn add_part(figure: &mut Figure, node: &MeshInstance3D, mesh: Gd<Mesh>, place: Affine3A) {
    let bounds = Some(node.get_custom_aabb()).filter(|it| it.has_surface());
    let bounds = bounds.unwrap_or_else(|| mesh.get_aabb());
    let mut mesh = with_normals_for(mesh, place.matrix3);
    let surfaces = 0..node.get_surface_override_material_count();
    let overrides = surfaces.filter_map(|it| Some((it, node.get_surface_override_material(it)?)));
    // A batch takes its materials from its mesh.
    for (number, (surface, material)) in overrides.enumerate() {
        if number == 0 {
            mesh = mesh.duplicate_resource();
        }
        mesh.surface_set_material(surface, &material);
    }
    let style = MeshStyle::new(
        mesh,
        (bounds.position.abs().coord_max(bounds.end().abs())).into_bevy(),
        COPIED.iter().map(|&it| (it, node.get(it))).collect(),
        instance_parameters(node),
    );
    let rows = Mat4::from(place).transpose();
    let pose = Pose {
        rows: [rows.x_axis, rows.y_axis, rows.z_axis],
        snapped: Vec2::ZERO,
        style: Some(figure.styles.len() as u16),
    };
    let styles = [false, true].map(|is_mirrored| Style::Mesh(style.clone(), is_mirrored));
    figure.styles.extend(styles.map(Rc::new));
    figure.parts.push(Part {
        poses: vec![pose],
        first_pose: 0,
        reel: None,
        color: Vec4::ONE,
        anchor: Vec2::ZERO,
    });
}

/// A batch stretches the normals with the mesh, where a node keeps them square to its surface. So a
/// mesh that is scaled unevenly gets normals that make up for it.
fn with_normals_for(mesh: Gd<Mesh>, basis: Mat3A) -> Gd<Mesh> {
    let stretch = basis.transpose() * basis;
    let is_even = (stretch * stretch.x_axis.x.recip()).abs_diff_eq(Mat3A::IDENTITY, 1e-3);
    if is_even || stretch.determinant() == 0.0 {
        return mesh;
    }
    let (correction, mut corrected) = (stretch.inverse(), ArrayMesh::new_gd());
    let correct = |it: &Vector3| {
        (correction * it.into_bevy())
            .normalize_or(Vec3::Y)
            .into_godot()
    };
    for surface in 0..mesh.get_surface_count() {
        let mut arrays = mesh.surface_get_arrays(surface).duplicate_shallow();
        if let Ok(normals) = arrays
            .at(ArrayType::NORMAL.to_index())
            .try_to::<PackedVector3Array>()
        {
            let normals: PackedVector3Array = normals.as_slice().iter().map(correct).collect();
            arrays.set(ArrayType::NORMAL.to_index(), &normals.to_variant());
        }
        let as_arrays = mesh.clone().try_cast::<ArrayMesh>().ok();
        let primitive = as_arrays.map(|it| it.surface_get_primitive_type(surface));
        let primitive = primitive.unwrap_or(godot::classes::mesh::PrimitiveType::TRIANGLES);
        corrected.add_surface_from_arrays(primitive, &arrays);
        corrected.surface_set_material(surface, mesh.surface_get_material(surface).as_ref());
    }
    corrected.upcast()
}
