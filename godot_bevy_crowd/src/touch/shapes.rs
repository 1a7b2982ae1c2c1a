//! Collision shapes, and whether two overlap.
//!
//! 2D shapes are 3D ones that are cut in half by the plane z = 0, so one library serves both.

use bevy_math::{Affine3A, Mat3A, Vec3, Vec3A};
use godot::{classes::*, prelude::*};
use godot_bevy_core::IntoBevy;
use parry3d::{
    math::{Pose, Vector},
    query::details::intersection_test_support_map_support_map,
    shape::{Ball, Capsule, Cuboid, Cylinder, SupportMap},
    utils::point_cloud_support_point,
};

/// The areas of a baked scene, or the shapes of a node.
pub(crate) struct Body {
    pub areas: Vec<Area>,
    /// Those of all its areas, of those that can be detected, and what it can detect.
    pub layers: u32,
    pub solid_layers: u32,
    pub mask: u32,
    /// How far its shapes extend from its origin.
    pub reach: f32,
    /// Whether it is nothing but a ball around its origin.
    pub is_ball: bool,
}

pub(crate) struct Area {
    pub layers: u32,
    /// Zero unless it is monitoring.
    pub mask: u32,
    pub is_monitorable: bool,
    pub pieces: Vec<Piece>,
}

/// A convex shape, or a part of a concave one.
pub(crate) struct Piece {
    form: Form,
    pub place: Affine3A,
    reach: f32,
    pub shape: Gd<Resource>,
}

enum Form {
    Ball(Ball),
    Cuboid(Cuboid),
    Capsule(Capsule),
    Cylinder(Cylinder),
    Hull(Vec<Vector>),
    /// All that is not further than the distance along the normal.
    HalfSpace(Vec3A, f32),
}

impl Body {
    pub fn new(areas: Vec<Area>) -> Self {
        let union = |of: fn(&Area) -> u32| areas.iter().map(of).fold(0, |all, it| all | it);
        let pieces = || areas.iter().flat_map(|it| &it.pieces);
        let is_ball = |it: &Piece| {
            matches!(it.form, Form::Ball(_))
                && it.place.translation == Vec3A::ZERO
                && Scale::of(&it.place).is_even
        };
        let reaches =
            pieces().map(|it| it.place.translation.length() + it.reach * Scale::of(&it.place).most);
        Self {
            layers: union(|it| it.layers),
            solid_layers: union(|it| if it.is_monitorable { it.layers } else { 0 }),
            mask: union(|it| it.mask),
            reach: reaches.fold(0.0, f32::max),
            is_ball: areas.len() == 1 && pieces().count() == 1 && pieces().all(is_ball),
            areas,
        }
    }

    /// Whether any of its areas at `place` overlaps one of `other` that is in its mask.
    pub fn detects(&self, place: &Affine3A, other: &Self, other_place: &Affine3A) -> bool {
        self.areas.iter().any(|own| {
            let targets = other
                .areas
                .iter()
                .filter(|it| it.is_monitorable && it.layers & own.mask != 0);
            targets.flat_map(|it| &it.pieces).any(|target| {
                let target = Placed(target, *other_place * target.place);
                (own.pieces.iter()).any(|it| Placed(it, *place * it.place).overlaps(target))
            })
        })
    }
}

impl Piece {
    /// `None` for a shape that a baked scene cannot have.
    pub fn primitive(shape: &Gd<Resource>, place: Affine3A) -> Option<Self> {
        let ball = |radius| Form::Ball(Ball::new(radius));
        let cuboid = |size: Vec3| Form::Cuboid(Cuboid::new(vector(size / 2.0)));
        let capsule =
            |height: f32, radius| Form::Capsule(Capsule::new_y(height / 2.0 - radius, radius));
        let form = match_class! { shape.clone(),
            it @ CircleShape2D => ball(it.get_radius()),
            it @ RectangleShape2D => cuboid(it.get_size().into_bevy().extend(it.get_size().x.min(it.get_size().y))),
            it @ CapsuleShape2D => capsule(it.get_height(), it.get_radius()),
            it @ SphereShape3D => ball(it.get_radius()),
            it @ BoxShape3D => cuboid(it.get_size().into_bevy()),
            it @ CapsuleShape3D => capsule(it.get_height(), it.get_radius()),
            _ => return None,
        };
        Some(Self::new(form, place, shape))
    }

    /// `None` for a height map, and for a concave shape unless it `is_needed`.
    pub fn all_of(shape: &Gd<Resource>, place: Affine3A, is_needed: bool) -> Option<Vec<Self>> {
        if let Some(primitive) = Self::primitive(shape, place) {
            return Some(vec![primitive]);
        }
        let flat = |points: &[Vector2]| {
            Form::Hull(
                points
                    .iter()
                    .map(|it| Vector::new(it.x, it.y, 0.0))
                    .collect(),
            )
        };
        let solid = |points: &[Vector3]| {
            Form::Hull(points.iter().map(|it| vector(it.into_bevy())).collect())
        };
        let forms = match_class! { shape.clone(),
            it @ ConvexPolygonShape2D => vec![flat(it.get_points().as_slice())],
            it @ SegmentShape2D => vec![flat(&[it.get_a(), it.get_b()])],
            // Areas do not find rays.
            _ @ SeparationRayShape2D => Vec::new(),
            it @ WorldBoundaryShape2D => vec![Form::HalfSpace(it.get_normal().into_bevy().extend(0.0).into(), it.get_distance())],
            it @ ConcavePolygonShape2D => is_needed.then(|| it.get_segments())?.as_slice().chunks(2).map(flat).collect(),
            it @ ConvexPolygonShape3D => vec![solid(it.get_points().as_slice())],
            it @ CylinderShape3D => vec![Form::Cylinder(Cylinder::new(it.get_height() / 2.0, it.get_radius()))],
            _ @ SeparationRayShape3D => Vec::new(),
            it @ WorldBoundaryShape3D => vec![Form::HalfSpace(it.get_plane().normal.into_bevy().into(), it.get_plane().d)],
            it @ ConcavePolygonShape3D => is_needed.then(|| it.get_faces())?.as_slice().chunks(3).map(solid).collect(),
            _ => return None,
        };
        let forms = forms
            .into_iter()
            .filter(|it| !matches!(it, Form::Hull(points) if points.is_empty()));
        Some(forms.map(|form| Self::new(form, place, shape)).collect())
    }

    fn new(form: Form, place: Affine3A, shape: &Gd<Resource>) -> Self {
        let reach = match &form {
            Form::Ball(it) => it.radius,
            Form::Cuboid(it) => it.half_extents.length(),
            Form::Capsule(it) => it.half_height() + it.radius,
            Form::Cylinder(it) => it.half_height.hypot(it.radius),
            Form::Hull(points) => points.iter().map(|it| it.length()).fold(0.0, f32::max),
            Form::HalfSpace(..) => f32::INFINITY,
        };
        Self {
            form,
            place,
            reach,
            shape: shape.clone(),
        }
    }
}

/// How a matrix changes lengths.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    /// No length grows by more. It is zero if the matrix flattens things, as games do to switch a
    /// hitbox off, or is not finite.
    pub most: f32,
    /// Whether a ball stays one.
    pub is_even: bool,
}

impl Scale {
    #[inline]
    pub fn of(matrix: &Affine3A) -> Self {
        let stretch = matrix.matrix3.transpose() * matrix.matrix3;
        let sums = stretch.x_axis.abs() + stretch.y_axis.abs() + stretch.z_axis.abs();
        let (most, least) = (sums.max_element(), stretch.diagonal().min_element());
        let is_usable = least > 0.0 && (sums + matrix.translation).is_finite();
        Self {
            most: if is_usable { most.sqrt() } else { 0.0 },
            is_even: most - least < 1e-4 * most,
        }
    }
}

/// Leaves out what a 2D entity's matrix does along z, and scales z as x.
#[inline]
pub(crate) fn flatten(matrix: Affine3A) -> Affine3A {
    let flat = |axis: Vec3A| axis * Vec3A::new(1.0, 1.0, 0.0);
    let (x, y) = (flat(matrix.x_axis), flat(matrix.y_axis));
    Affine3A {
        matrix3: Mat3A::from_cols(x, y, Vec3A::Z * x.length()),
        translation: flat(matrix.translation),
    }
}

#[derive(Clone, Copy)]
struct Placed<'a>(&'a Piece, Affine3A);

impl Placed<'_> {
    fn overlaps(mut self, mut other: Self) -> bool {
        // Around the origin, floats are finest.
        other.1.translation -= std::mem::take(&mut self.1.translation);
        let (own_scale, other_scale) = (Scale::of(&self.1), Scale::of(&other.1));
        let reach = self.0.reach * own_scale.most + other.0.reach * other_scale.most;
        if own_scale.most * other_scale.most == 0.0 || other.1.translation.length() > reach {
            return false;
        }
        match (&self.0.form, &other.0.form) {
            (Form::Ball(_), Form::Ball(_)) if own_scale.is_even && other_scale.is_even => true,
            (&Form::HalfSpace(normal, distance), _) => {
                self.encloses_part_of(other, normal, distance)
            }
            (_, &Form::HalfSpace(normal, distance)) => {
                other.encloses_part_of(self, normal, distance)
            }
            _ => intersection_test_support_map_support_map(&Pose::IDENTITY, &self, &other),
        }
    }

    fn encloses_part_of(self, other: Self, normal: Vec3A, distance: f32) -> bool {
        let inside = Placed(other.0, self.1.inverse() * other.1);
        inside
            .local_support_point(vector(-normal))
            .dot(vector(normal))
            <= distance
    }
}

/// Unlike the library's own poses, this can be scaled, mirrored and skewed.
impl SupportMap for Placed<'_> {
    fn local_support_point(&self, direction: Vector) -> Vector {
        let direction = vector(self.1.matrix3.transpose() * Vec3A::from(direction.to_array()));
        let point = match &self.0.form {
            Form::Ball(it) => it.local_support_point(direction),
            Form::Cuboid(it) => it.local_support_point(direction),
            Form::Capsule(it) => it.local_support_point(direction),
            Form::Cylinder(it) => it.local_support_point(direction),
            Form::Hull(points) => point_cloud_support_point(direction, points),
            Form::HalfSpace(..) => Vector::ZERO,
        };
        vector(self.1.transform_point3a(point.to_array().into()))
    }
}

/// The library has another version of glam.
fn vector(vector: impl Into<[f32; 3]>) -> Vector {
    Vector::from_array(vector.into())
}
