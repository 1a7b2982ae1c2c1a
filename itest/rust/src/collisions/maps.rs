//! Tile maps and grid maps, which are many bodies under one node.

use godot::classes::{GridMap, TileMapLayer};

use super::*;

fn tile_map(test: &TestContext) -> Gd<TileMapLayer> {
    let script = "
        var tiles := TileSet.new()
        tiles.add_physics_layer()
        var atlas := TileSetAtlasSource.new()
        atlas.texture = ImageTexture.create_from_image(Image.create(16, 16, false, Image.FORMAT_L8))
        tiles.add_source(atlas, 0)
        atlas.create_tile(Vector2i.ZERO)
        var tile := atlas.get_tile_data(Vector2i.ZERO, 0)
        tile.add_collision_polygon(0)
        tile.set_collision_polygon_points(0, 0, [Vector2(-8, -8), Vector2(8, -8), Vector2(8, 8), Vector2(-8, 8)])
        var map := TileMapLayer.new()
        map.tile_set = tiles
        for x in 40:
            map.set_cell(Vector2i(x, 0), 0, Vector2i.ZERO)
        return map";
    test.add(named(test.run_script(script, &[]).to(), "map"))
}

fn grid_map(test: &TestContext) -> Gd<GridMap> {
    let script = "
        var cube := BoxShape3D.new()
        cube.size = Vector3(2, 2, 2)
        var map := GridMap.new()
        map.mesh_library = MeshLibrary.new()
        map.mesh_library.create_item(0)
        map.mesh_library.set_item_shapes(0, [cube, Transform3D.IDENTITY])
        for x in 40:
            map.set_cell_item(Vector3i(x, 0, 0), 0)
        return map";
    test.add(named(test.run_script(script, &[]).to(), "map"))
}

#[godot_test]
async fn an_area_touches_a_tile_map_once_while_it_crosses_and_tiles_change(test: TestContext) {
    let trace = start(&test, |_| {});
    let (mut map, mut zone) = (
        tile_map(&test),
        detector(&test, disc::<Area2D>("zone", 0.0)),
    );
    for stride in 0..10 {
        zone.set_position(Vector2::new(60.0 * stride as real, -5.0));
        test.frame().await;
    }
    assert_eq!(settled(&test, &trace).await, ["+zone map"]);

    map.erase_cell(Vector2i::new(38, 0));
    assert_eq!(settled(&test, &trace).await, [""; 0]);
    test.once(Update, {
        let mut map = map.clone();
        move |_| map.erase_cell(Vector2i::new(37, 0))
    });
    assert_eq!(settled(&test, &trace).await, [""; 0]);
    (32..36).for_each(|x| map.erase_cell(Vector2i::new(x, 0)));
    assert_eq!(settled(&test, &trace).await, ["-zone map"]);
    (map.set_cell_ex(Vector2i::new(33, 0)).source_id(0))
        .atlas_coords(Vector2i::ZERO)
        .done();
    assert_eq!(settled(&test, &trace).await, ["+zone map"]);
    map.free();
    assert_eq!(settled(&test, &trace).await, ["-zone map"]);
}

#[godot_test]
async fn a_rigid_body_lands_on_a_tile_map_and_sleeps_there(test: TestContext) {
    let trace = start(&test, |_| {});
    let map = tile_map(&test);
    let mut body = detector(&test, disc::<RigidBody2D>("ball", 0.0));
    body.set_position(Vector2::new(100.0, -12.0));
    test.frames(90).await;
    assert!(body.is_sleeping());
    assert_eq!(trace.take(), ["+ball map"]);
    map.free();
    assert_eq!(settled(&test, &trace).await, ["-ball map"]);
}

#[godot_test]
async fn an_area_touches_a_grid_map_once_while_it_crosses_and_cells_change(test: TestContext) {
    let trace = start(&test, |_| {});
    let (mut map, mut zone) = (
        grid_map(&test),
        detector(&test, ball::<Area3D>("zone", 50.0)),
    );
    for stride in 0..10 {
        zone.set_position(Vector3::new(1.0 + 8.0 * stride as real, 2.2, 1.0));
        test.frame().await;
    }
    assert_eq!(settled(&test, &trace).await, ["+zone map"]);

    test.once(Update, {
        let mut map = map.clone();
        move |_| map.set_cell_item(Vector3i::new(33, 0, 0), -1)
    });
    assert_eq!(settled(&test, &trace).await, [""; 0]);
    map.set_cell_item(Vector3i::new(36, 0, 0), -1);
    assert_eq!(settled(&test, &trace).await, ["-zone map"]);
    map.set_cell_item(Vector3i::new(36, 0, 0), 0);
    assert_eq!(settled(&test, &trace).await, ["+zone map"]);
    map.free();
    assert_eq!(settled(&test, &trace).await, ["-zone map"]);
}

#[godot_test]
async fn a_rigid_body_lands_on_a_grid_map_and_sleeps_there(test: TestContext) {
    let trace = start(&test, |_| {});
    let map = grid_map(&test);
    let mut body = detector(&test, ball::<RigidBody3D>("ball", 0.0));
    body.set_position(Vector3::new(5.0, 2.55, 1.0));
    test.frames(90).await;
    assert!(body.is_sleeping());
    assert_eq!(trace.take(), ["+ball map"]);
    map.free();
    assert_eq!(settled(&test, &trace).await, ["-ball map"]);
}
