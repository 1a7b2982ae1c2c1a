## The game of `bench/game/game_loop.rs` in plain GDScript. It is one loop over typed arrays, which is
## faster than a script on each agent.
extends Node

const LIFE := 100
const GOAL := Vector2(5000, 3000)
const AGENT := preload("res://agent.tscn")

var deaths := 0
var _obstacles := PackedVector2Array()
var _agents: Array[Node2D] = []
var _healths := PackedInt64Array()
var _velocities := PackedVector2Array()


func populate(size: int, obstacles: int) -> void:
	for i in obstacles:
		_obstacles.append(Vector2(150.5 + i * 60, 0.5 + i * 70))
	_agents.resize(size)
	_healths.resize(size)
	_velocities.resize(size)
	for slot in size:
		_spawn(slot, (LIFE >> 1) + slot % LIFE)


func _physics_process(_delta: float) -> void:
	for slot in _agents.size():
		var agent := _agents[slot]
		var place := agent.position
		var wanted := place.direction_to(GOAL) * 4.0
		for obstacle in _obstacles:
			var away := place - obstacle
			wanted += away * (20.0 / (away.length_squared() + 100.0))
		var velocity := _velocities[slot].lerp(wanted, 0.125)
		_velocities[slot] = velocity
		agent.position = place + velocity
		_healths[slot] -= 1
		if _healths[slot] == 0:
			deaths += 1
			agent.queue_free()
			_spawn(slot, LIFE)


func _spawn(slot: int, health: int) -> void:
	var agent: Node2D = AGENT.instantiate()
	@warning_ignore("integer_division")
	agent.position = Vector2(slot % 100, slot / 100 % 100)
	add_child(agent)
	_agents[slot] = agent
	_healths[slot] = health
	_velocities[slot] = Vector2.ZERO
