## The bullets of `bench/game/crowds.rs` in plain GDScript, with an area for each bullet and target.
extends Node

const FIELD := 4000.0

var starts := 0
var _step := 0
var _areas: Array[Area2D] = []
var _areas_3d: Array[Area3D] = []
var _velocities := PackedVector2Array()


func populate(targets: int) -> void:
	@warning_ignore("integer_division")
	for i in targets + targets / 5:
		var is_bullet := i >= targets
		var area: Node = load("res://kind_%d.tscn" % int(is_bullet)).instantiate()
		var place := Vector2((i * i * 7919 + i * 131) % 3989, (i * i * 104_729 + i * 17) % 3967)
		if area is Area2D:
			area.position = place
			_areas.append(area)
		else:
			area.position = Vector3(place.x, place.y, 0)
			_areas_3d.append(area)
		_velocities.append(Vector2.from_angle(i) * (10.0 if is_bullet else 1.0))
		if is_bullet:
			area.area_entered.connect(_on_hit)
		add_child(area)


func _physics_process(_delta: float) -> void:
	_step += 1
	for i in _areas.size():
		var area := _areas[i]
		area.position = (area.position + _velocities[i]).posmod(FIELD)
	for i in _areas_3d.size():
		var area := _areas_3d[i]
		var velocity := _velocities[i]
		area.position = (area.position + Vector3(velocity.x, velocity.y, 0)).posmod(FIELD)


func _on_hit(_target: Node) -> void:
	if _step >= 10 and _step < 50:
		starts += 1
