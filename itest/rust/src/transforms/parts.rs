//! Only what changed is written.

use godot::builtin::EulerOrder;

use godot::builtin::math::ApproxEq;

use super::*;

#[godot_test]
async fn skew_mirroring_and_whole_turns_survive_a_move(test: TestContext) {
    let (mut flat, mut solid) = (test.add(Node2D::new_alloc()), test.add(Node3D::new_alloc()));
    flat.set_skew(0.4);
    flat.set_scale(Vector2::new(-1.0, 1.0));
    flat.set_rotation(20.0);
    solid.set_scale(Vector3::new(-1.0, 1.0, 1.0));
    solid.set_rotation(Vector3::new(0.0, 20.0, 0.0));
    test.frame().await;
    edit(&test, &flat, |it| it.translation = Vec3::splat(5.0));
    edit(&test, &solid, |it| it.translation.x = 5.0);
    test.frames(2).await;
    assert_eq!(
        (flat.get_skew(), flat.get_scale().x, flat.get_rotation()),
        (0.4, -1.0, 20.0)
    );
    assert_eq!((solid.get_scale().x, solid.get_rotation().y), (-1.0, 20.0));
    assert_eq!(
        (flat.get_position().x, transform(&test, &flat).translation.z),
        (5.0, 5.0)
    );

    edit(&test, &flat, |it| it.rotate_z(0.5));
    test.frame().await;
    assert!((flat.get_rotation() - 20.5).abs() < 1e-4 && flat.get_skew() == 0.4);
}

#[godot_test]
async fn rotations_agree_in_every_order_and_at_any_scale(test: TestContext) {
    use EulerOrder::*;
    let right_angle = std::f32::consts::FRAC_PI_2;
    for order in [XYZ, XZY, YXZ, YZX, ZXY, ZYX] {
        for scale in [1.0, 0.01, 1e-12, 0.0, -2.0] {
            let mut node = test.add(Node3D::new_alloc());
            node.set_rotation_order(order);
            node.set_scale(Vector3::splat(scale));
            test.frame().await;
            for rotation in [
                Quat::from_euler(EulerRot::XYZ, 0.3, 1.1, 2.7),
                Quat::from_euler(EulerRot::YXZ, 1.0, right_angle, 0.5),
            ] {
                edit(&test, &node, |it| it.rotation = rotation);
                test.frame().await;
                let in_godot = Basis::from_euler(order, node.get_rotation());
                assert!(
                    in_godot.approx_eq(&Basis::from_quaternion(rotation.into_godot())),
                    "{order:?} {scale}"
                );
                assert_eq!(node.get_scale(), Vector3::splat(scale));
            }
            node.set_rotation(Vector3::new(0.4, 0.5, 0.6));
            node.set_scale(Vector3::ONE);
            test.frame().await;
            assert!(
                transform(&test, &node)
                    .to_godot_3d()
                    .approx_eq(&node.get_transform()),
                "{order:?} {scale}"
            );
        }
    }
}

#[godot_test]
async fn a_collapsed_basis_is_read_without_errors(test: TestContext) {
    let mut node = test.add(Node3D::new_alloc());
    test.frame().await;
    node.set_basis(Basis::from_scale(Vector3::ZERO));
    test.frame().await;
    let read = transform(&test, &node);
    assert!(read.is_finite() && read.scale == Vec3::ZERO, "{read:?}");
}

#[godot_test]
async fn what_is_not_finite_is_reported_once_and_the_rest_goes_through(test: TestContext) {
    let node = test.add(named(Node2D::new_alloc(), "Lost"));
    test.frame().await;
    for y in 1..=3_u8 {
        edit(&test, &node, |it| {
            it.translation = Vec3::new(f32::NAN, y.into(), 0.0);
            (it.rotation, it.scale.x) = (Quat::from_array([0.0; 4]), f32::INFINITY);
        });
        test.frame().await;
    }
    test.expect_log(&["ERROR", "Node2D `/root/Test/Lost`", "not finite"]);
    assert_eq!(
        node.get_transform(),
        Transform2D::IDENTITY.translated(Vector2::new(0.0, 3.0))
    );
    edit(&test, &node, |it| *it = Transform::from_xyz(1.0, 1.0, 0.0));
    test.frame().await;
    assert_eq!(node.get_position(), Vector2::ONE);
}

#[godot_test]
async fn what_a_node_cannot_show_gives_a_warning(test: TestContext) {
    start(&test, |_| {});
    let (sprite, plain) = (test.add(named(at(0.0), "Flat")), test.add(node("Plain")));
    test.frame().await;
    for _ in 0..2 {
        edit(&test, &sprite, |it| it.rotate_y(1.0));
        test.frame().await;
    }
    test.expect_log(&["WARNING", "/Flat` is 2D", "scale.x"]);

    test.insert(&plain, Transform::IDENTITY);
    test.insert(&plain, (Transform::from_xyz(1.0, 0.0, 0.0), Teleport));
    test.frame().await;
    test.expect_log(&["WARNING", "does not move", "/Plain`"]);
    assert!(test.component::<Teleport>(&plain).is_none());
}
