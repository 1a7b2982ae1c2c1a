//! The `MultiMesh`es that show one layer of a sheet, each under a hidden node of its own.

use std::rc::Rc;

use bevy_math::{Vec2, Vec3, Vec4};
use bevy_platform::collections::HashMap;
use godot::{
    classes::{
        ArrayMesh, Mesh, MultiMesh, MultiMeshInstance2D, MultiMeshInstance3D, RenderingServer,
        mesh::{ArrayType, PrimitiveType},
        multi_mesh::TransformFormat,
        node::PhysicsInterpolationMode,
    },
    obj::IndexEnum,
    prelude::*,
};
use godot_bevy_core::IntoGodot;

use super::Style;

/// The most slots in a batch. Its buffer then stays in the processor's cache until Godot has it.
pub(super) const PAGE: usize = 4096;
/// No view is this far from its crowd's parent, where floats are too coarse to draw with.
const FAR: f32 = 1e8;

#[derive(Clone, Copy, PartialEq, Default)]
pub(super) struct Format {
    pub rows: usize,
    pub is_tinted: bool,
    pub has_shader_data: bool,
}

impl Format {
    /// The Compatibility renderer draws black in 3D if it gets custom data without colours.
    pub fn has_colors(self) -> bool {
        self.is_tinted || self.has_shader_data
    }

    pub fn stride(self) -> usize {
        self.rows + usize::from(self.has_colors()) + usize::from(self.has_shader_data)
    }
}

pub(super) struct Batch<'a> {
    pub style: &'a Rc<Style>,
    pub format: Format,
    pub count: usize,
    pub position: Vec2,
}

/// What all pages use in turn.
#[derive(Default)]
pub(super) struct Buffers {
    /// By length, since Godot takes only one that is exactly as long as the `MultiMesh`.
    arrays: HashMap<usize, PackedFloat32Array>,
    square: Option<Gd<Mesh>>,
}

#[derive(Default)]
pub(super) struct Pages {
    pages: Vec<Page>,
    used: usize,
}

struct Page {
    node: Gd<Node>,
    multimesh: Gd<MultiMesh>,
    style: Option<Rc<Style>>,
    format: Format,
    capacity: usize,
    count: usize,
    position: Vec2,
}

impl Pages {
    pub fn begin(&mut self) {
        self.pages.retain(|it| it.node.is_instance_valid());
        self.used = 0;
    }

    pub fn add(
        &mut self,
        stage: &Gd<Node>,
        batch: Batch,
        buffers: &mut Buffers,
        fill: &dyn Fn(&mut [[f32; 4]]),
    ) {
        if self.used == self.pages.len() {
            self.pages.push(Page::new(stage.clone(), &batch, buffers));
        }
        let page = &mut self.pages[self.used];
        self.used += 1;
        page.dress(&batch);
        page.make_room(&batch);
        let (stride, length) = (
            batch.format.stride(),
            4 * batch.format.stride() * page.capacity,
        );
        let array = (buffers.arrays.entry(length)).or_insert_with(|| vec![0.0; length].into());
        let rows = &mut array.as_mut_slice().as_chunks_mut::<4>().0[..stride * batch.count];
        fill(rows);
        if let Style::Mesh(style, _) = &**batch.style {
            // Otherwise a real renderer works the bounds out itself, which takes twenty times as long.
            page.multimesh
                .set_custom_aabb(bounds(rows, stride, style.reach));
        }
        page.multimesh.set_buffer(array);
        page.set_count(batch.count);
    }

    /// Keeps some spare pages, because a sorted crowd needs more or fewer in every frame.
    pub fn end(&mut self) {
        self.pages.truncate(2 * self.used + 1);
        self.pages[self.used..]
            .iter_mut()
            .for_each(|it| it.set_count(0));
    }
}

impl Page {
    fn new(mut stage: Gd<Node>, batch: &Batch, buffers: &mut Buffers) -> Self {
        let mut multimesh = MultiMesh::new_gd();
        let mut node: Gd<Node> = if batch.format.rows == 3 {
            multimesh.set_transform_format(TransformFormat::TRANSFORM_3D);
            MultiMeshInstance3D::new_alloc().upcast()
        } else {
            multimesh.set_mesh(&*buffers.square.get_or_insert_with(unit_square));
            let node = MultiMeshInstance2D::new_alloc();
            // Godot would work the rectangle out once, and then cull a crowd that has moved into view.
            let everywhere = Rect2::new(Vector2::splat(-FAR), Vector2::splat(2.0 * FAR));
            let mut server = RenderingServer::singleton();
            (server
                .canvas_item_set_custom_rect_ex(node.get_canvas_item(), true)
                .rect(everywhere))
            .done();
            node.upcast()
        };
        // Godot would blend whichever two entities have had a slot.
        node.set_physics_interpolation_mode(PhysicsInterpolationMode::OFF);
        node.set("multimesh", &multimesh.to_variant());
        stage.add_child(&node);
        Self {
            node,
            multimesh,
            style: None,
            format: Format::default(),
            capacity: 0,
            count: usize::MAX,
            position: Vec2::ZERO,
        }
    }

    fn dress(&mut self, batch: &Batch) {
        if std::mem::replace(&mut self.position, batch.position) != batch.position {
            (self.node.clone().cast::<Node2D>()).set_position(batch.position.into_godot());
        }
        let old = self.style.replace(batch.style.clone());
        if old.as_ref().is_some_and(|it| Rc::ptr_eq(it, batch.style)) && self.format == batch.format
        {
            return;
        }
        match (&**batch.style, old.as_deref()) {
            (Style::Sprite(style), Some(Style::Sprite(old))) => {
                style.apply(
                    &mut self.node.clone().cast::<MultiMeshInstance2D>(),
                    Some(old),
                );
            }
            (Style::Sprite(style), _) => {
                style.apply(&mut self.node.clone().cast::<MultiMeshInstance2D>(), None);
            }
            (Style::Mesh(style, is_mirrored), _) => {
                let mut node = self.node.clone().cast::<MultiMeshInstance3D>();
                self.multimesh
                    .set_mesh(&style.apply(&mut node, batch.format.is_tinted));
                node.set_scale(Vector3::new(
                    if *is_mirrored { -1.0 } else { 1.0 },
                    1.0,
                    1.0,
                ));
            }
        }
    }

    fn make_room(&mut self, &Batch { format, count, .. }: &Batch) {
        let needed = count.next_power_of_two().max(16);
        if format == self.format && (needed..=4 * needed).contains(&self.capacity) {
            return;
        }
        self.set_count(0);
        if std::mem::replace(&mut self.format, format) != format {
            self.multimesh.set_instance_count(0);
            self.multimesh.set_use_colors(format.has_colors());
            self.multimesh.set_use_custom_data(format.has_shader_data);
        }
        self.capacity = needed;
        self.multimesh.set_instance_count(needed as i32);
    }

    fn set_count(&mut self, count: usize) {
        if std::mem::replace(&mut self.count, count) != count {
            self.multimesh.set_visible_instance_count(count as i32);
        }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        if self.node.is_instance_valid() {
            self.set_count(0);
            self.node.queue_free();
        }
    }
}

/// Of the matrices that begin every `stride` rows, for a mesh that extends by `reach`.
fn bounds(rows: &[[f32; 4]], stride: usize, reach: Vec3) -> Aabb {
    let (mut low, mut high) = ([Vec4::INFINITY; 3], [Vec4::NEG_INFINITY; 3]);
    for matrix in rows.chunks_exact(stride) {
        for axis in 0..3 {
            let row = Vec4::from(matrix[axis]);
            (low[axis], high[axis]) = (low[axis].min(row), high[axis].max(row));
        }
    }
    let extent = |axis: usize| low[axis].abs().max(high[axis].abs()).truncate().dot(reach);
    let corner = |rows: [Vec4; 3], sign: f32| {
        let corner = Vec3::from([0, 1, 2].map(|axis| rows[axis].w + sign * extent(axis)));
        corner
            .clamp(Vec3::splat(-FAR), Vec3::splat(FAR))
            .into_godot()
    };
    Aabb::from_position_end(corner(low, -1.0), corner(high, 1.0))
}

fn unit_square() -> Gd<Mesh> {
    let corners = [Vector2::ZERO, Vector2::DOWN, Vector2::ONE, Vector2::RIGHT];
    let (corners, mut arrays) = (
        PackedVector2Array::from(corners).to_variant(),
        VarArray::new(),
    );
    arrays.resize(ArrayType::MAX.ord() as usize, &Variant::nil());
    arrays.set(ArrayType::VERTEX.to_index(), &corners);
    arrays.set(ArrayType::TEX_UV.to_index(), &corners);
    arrays.set(
        ArrayType::INDEX.to_index(),
        &PackedInt32Array::from([0, 1, 2, 0, 2, 3]).to_variant(),
    );
    let mut mesh = ArrayMesh::new_gd();
    mesh.add_surface_from_arrays(PrimitiveType::TRIANGLES, &arrays);
    mesh.upcast()
}
