## The game of `game_loop.gd` with no nodes: the script fills a MultiMesh's buffer itself.
extends MultiMeshInstance2D

const LIFE := 100
const GOAL := Vector2(5000, 3000)

var deaths := 0
var _obstacles := PackedVector2Array()
var _places := PackedVector2Array()
var _healths := PackedInt64Array()
var _velocities := PackedVector2Array()
var _buffer := PackedFloat32Array()


func populate(size: int, obstacles: int) -> void:
	for i in obstacles:
		_obstacles.append(Vector2(150.5 + i * 60, 0.5 + i * 70))
	_places.resize(size)
	_healths.resize(size)
	_velocities.resize(size)
	for slot in size:
		_spawn(slot, (LIFE >> 1) + slot % LIFE)
		_buffer.append_array([1, 0, 0, 0, 0, 1, 0, 0])
	multimesh = MultiMesh.new()
	multimesh.mesh = QuadMesh.new()
	multimesh.instance_count = size


func _physics_process(_delta: float) -> void:
	for slot in _places.size():
		var place := _places[slot]
		var wanted := place.direction_to(GOAL) * 4.0
		for obstacle in _obstacles:
			var away := place - obstacle
			wanted += away * (20.0 / (away.length_squared() + 100.0))
		var velocity := _velocities[slot].lerp(wanted, 0.125)
		_velocities[slot] = velocity
		place += velocity
		_places[slot] = place
		_healths[slot] -= 1
		if _healths[slot] == 0:
			deaths += 1
			_spawn(slot, LIFE)
			place = _places[slot]
		_buffer[slot * 8 + 3] = place.x
		_buffer[slot * 8 + 7] = place.y
	multimesh.buffer = _buffer


func _spawn(slot: int, health: int) -> void:
	@warning_ignore("integer_division")
	_places[slot] = Vector2(slot % 100, slot / 100 % 100)
	_healths[slot] = health
	_velocities[slot] = Vector2.ZERO
